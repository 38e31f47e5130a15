from functools import partial

from tests.support import paying
from tests.support.company import Document, ok, pointers, refusal
from tests.support.invoices import ubl_invoice
from tests.support.lifecycle import corrects, on_document
from tests.support.paying import (
    OTHER_ACCOUNT,
    approved,
    approved_proposal,
    faults,
    line,
    proposal_of,
    releases,
    releases_all,
    releases_file,
    remaining,
    transfer,
    voids,
)
from tests.support.payments import pain001, payment
from tests.support.policies import step, template
from tests.support.races import document_lock, race


def test_a_line_is_held_against_its_own_account_and_amount_and_uses_up_its_invoice(acme):
    invoice = approved(acme, payeeAccounts=[paying.IBAN, OTHER_ACCOUNT])
    proposal = approved_proposal(acme, line(invoice, "600.00"))
    pay = partial(releases, acme.erp, proposal, lineNo=1)

    assert refusal(pay("600.01 SEK")) == (409, "amount-exceeds-approval")
    assert refusal(pay("600.00 SEK", OTHER_ACCOUNT)) == (409, "payee-mismatch")
    assert pointers(pay(lineNo=None)) == pointers(pay(lineNo=2)) == {"/lineNo"}
    release = ok(pay("600.00 SEK"), 201)

    assert refusal(releases(acme.erp, invoice, "400.01 SEK")) == (409, "amount-exceeds-approval")
    assert ok(acme.erp.get(f"{invoice.path}/releases"))["items"] == [release]
    told = {"id": release["releaseId"], "documentId": proposal.id, "lineNo": 1, "paidDocumentId": invoice.id}
    for each in (invoice, proposal):
        assert acme.events(each)[-1]["release"] == told
        assert refusal(on_document(acme.erp, each, "amend")) == (409, "release-stands")
    ok(paying.acknowledges(acme.erp, proposal, "PAID"), 201)
    assert refusal(voids(acme.erp, release)) == (409, "already-paid")


def test_all_lines_are_released_or_none_and_every_line_at_fault_is_named(acme):
    good, held, amended, spent = (approved(acme) for _ in range(4))
    credit = approved(acme, isCredit=True)
    proposal = approved_proposal(acme, line(credit, "-1000.00"), *map(line, (good, held, amended, spent)))
    ok(on_document(acme.wanda, held, "hold"))
    ok(on_document(acme.erp, amended, "amend"))
    ok(releases(acme.erp, spent, "0.01 SEK"), 201)

    refused = releases_all(acme.erp, proposal)

    assert refusal(refused) == (409, "on-hold")
    assert faults(refused) == [
        ("/content/lines/2", "on-hold"),
        ("/content/lines/3", "not-approved"),
        ("/content/lines/4", "amount-exceeds-approval"),
    ]
    assert remaining(good) == ["1000.00"]
    assert faults(releases_all(acme.erp, proposal, lines=[transfer(lineNo=2), transfer(lineNo=1)])) == [
        ("/lines/1", "amount-exceeds-approval")
    ]
    assert pointers(releases_all(acme.erp, proposal, lines=[transfer(lineNo=2)] * 2)) == {"/lines"}
    ok(releases_all(acme.erp, proposal, lines=[transfer(lineNo=2), transfer("999.99 SEK", lineNo=5)]), 201)
    assert [remaining(each) for each in (good, spent, proposal)] == [["0.00"], ["0.00"], ["2000.01"]]


def test_two_lines_for_one_invoice_count_together_and_are_voided_together(acme):
    invoice = approved(acme)
    proposal = approved_proposal(acme, line(invoice, "600.00"), line(invoice, "400.00"))
    direct = ok(releases(acme.erp, invoice, "0.01 SEK"), 201)

    assert faults(releases_all(acme.erp, proposal)) == [("/content/lines/1", "amount-exceeds-approval")]
    ok(voids(acme.erp, direct))
    ok(releases_all(acme.erp, proposal, "file-1"), 201)
    void = partial(acme.erp.post, f"{proposal.path}/releases/void")

    assert pointers(void({"paymentRef": "file-2", "reason": "Refused."})) == {"/paymentRef"}
    assert [each["state"] for each in ok(void({"paymentRef": "file-1", "reason": "Refused."}))["items"]] == [
        "VOIDED"
    ] * 2
    assert (remaining(invoice), proposal.read()["paymentState"]) == (["1000.00"], "VOIDED")
    assert refusal(void({"paymentRef": "file-1", "reason": "Refused."})) == (409, "already-voided")


def test_the_file_that_goes_to_the_bank_is_the_one_that_was_approved(acme):
    small, large, euro = payment("100.00"), payment("900.00"), payment("5.00", "EUR", OTHER_ACCOUNT)
    acme.syncs(exchangeRates=[{"date": f"{acme.deployment.clock():%F}", "from": "EUR", "to": "SEK", "rate": "11"}])
    imported = acme.erp.post("/documents/import?legalEntityRef=entity-se", content=pain001([small, large, euro]))
    proposal = Document(acme.erp, ok(imported, 201)["documentId"])
    send = lambda *payments: releases_file(acme.erp, proposal, pain001(list(payments)))  # noqa: E731
    assert refusal(send(small, large, euro)) == (409, "not-approved")
    ok(proposal.tries_to_submit(), 201)
    paying.approve(acme, proposal)

    assert faults(send(small, payment("900.00", account="999-9999"))) == [("/payments/1", "payee-mismatch")]
    assert faults(send(small, payment("900.01"), euro)) == [("/payments/1", "amount-exceeds-approval")]
    assert faults(send(small, large, small)) == [("/payments/2", "payee-mismatch")]
    assert faults(send(payment("5.00", "SEK", OTHER_ACCOUNT))) == [("/payments/0", "amount-exceeds-approval")]
    assert pointers(send(payment("0.00"))) == {"/payments/0/amount"}
    assert refusal(releases_file(acme.erp, proposal, ubl_invoice())) == (422, "invalid-payment-file")

    released = ok(send(euro, payment("99.00"), payment("899.00")), 201)["items"]
    assert [each["lineNo"] for each in released] == [3, 1, 2]
    assert refusal(send(small, large, euro)) == (409, "amount-exceeds-approval")


def test_a_second_file_takes_the_twin_line_that_the_first_one_left(acme):
    proposal, file = approved_proposal(acme, line(None), line(None)), pain001([payment("1000.00")])

    assert [ok(releases_file(acme.erp, proposal, file), 201)["items"][0]["lineNo"] for _ in range(2)] == [1, 2]
    assert refusal(releases_file(acme.erp, proposal, file)) == (409, "amount-exceeds-approval")


def test_a_file_and_a_direct_release_at_once_pay_an_invoice_once(acme):
    first, second = approved(acme), approved(acme)
    proposal = approved_proposal(acme, line(second), line(first))

    answers = race(
        acme.deployment,
        document_lock(second),
        partial(releases, acme.erp, second),
        partial(releases_all, acme.erp, proposal),
        in_order=True,
    )

    assert (answers[0].status_code, refusal(answers[1])) == (201, (409, "amount-exceeds-approval"))
    assert (remaining(first), remaining(second)) == (["1000.00"], ["0.00"])


def test_of_two_proposals_that_name_one_invoice_in_full_only_one_is_approved(acme):
    invoice = approved(acme)
    tasks = [acme.erp.submits(proposal_of(line(invoice))).task_of("hanna") for _ in range(2)]

    answers = race(
        acme.deployment, document_lock(invoice), *(partial(acme.hanna.tries_to_approve, task) for task in tasks)
    )

    assert sorted((each.status_code, each.json().get("code")) for each in answers) == [
        (200, None),
        (409, "proposal-outdated"),
    ]


def is_free(acme, invoice, amount):
    answer = acme.erp.tries_to_submit(proposal_of(line(invoice, amount)))
    assert answer.is_success or faults(answer) == [("/content/lines/0/amount", "amount-exceeds-approval")]
    return answer.is_success


def test_a_line_and_its_release_count_once_beside_direct_releases(acme):
    invoice = approved(acme)
    proposal = approved_proposal(acme, line(invoice, "600.00"))
    ok(releases(acme.erp, proposal, "500.00 SEK", lineNo=1), 201)
    ok(releases(acme.erp, invoice, "100.00 SEK"), 201)

    assert (is_free(acme, invoice, "300.01"), is_free(acme, invoice, "300.00")) == (False, True)


def test_an_invoice_is_free_for_another_proposal_once_its_line_will_not_be_paid(acme):
    bounced, left_out, changed, paid, dropped = (approved(acme) for _ in range(5))
    proposal = approved_proposal(acme, *map(line, (bounced, left_out, changed, paid)))
    ok(on_document(acme.erp, approved_proposal(acme, line(dropped)), "amend"))
    released = ok(releases_all(acme.erp, proposal, lines=[transfer(lineNo=1), transfer(lineNo=4)]), 201)["items"]
    ok(voids(acme.erp, released[0]))
    ok(on_document(acme.erp, changed, "amend"))
    changed.resubmit()
    paying.approve(acme, changed)

    assert [is_free(acme, each, "1000.00") for each in (bounced, changed, dropped, left_out)] == [True] * 3 + [False]
    ok(paying.acknowledges(acme.erp, proposal, "PAID"), 201)
    assert [is_free(acme, each, "1000.00") for each in (left_out, paid)] == [True, False]


def test_a_proposal_tells_nothing_of_documents_that_its_sender_or_approver_cannot_see(acme):
    fine, held = approved(acme), approved(acme)
    proposal = acme.erp.submits(proposal_of(line(held)))
    ok(on_document(acme.wanda, held, "hold"))
    probes = (line(fine), line(fine, "1000.01"), line(held), line("019c9f47-0000-7000-8000-000000000001"))

    told = acme.sam.tries_to_submit(proposal_of(*probes)).json()["errors"]

    assert len(told) == len(probes)
    assert len({(each["pointer"].split("/")[4], each["code"], each["message"]) for each in told}) == 1
    (stranger,) = acme.hires("stranger")
    task = proposal.task_of("hanna")
    handover = {"toMembershipId": stranger.id, "reason": "Away."}
    assert faults(acme.hanna.tries_to_approve(task)) == [("/content/lines/0/documentId", "on-hold")]
    ok(acme.hanna.post(f"/tasks/{task['taskId']}/reassign", handover, etag=task["etag"]))
    assert faults(stranger.tries_to_approve(proposal.task_of("stranger"))) == [
        ("/content/lines/0/documentId", "unknown-reference")
    ]


def test_a_corrector_keeps_the_lines_they_cannot_see_and_adds_none(deployment):
    acme = paying.paying_company(deployment)
    only = step("one", "carl", correctableFields=["lines", "projectRef"])
    acme.publishes(template(only, key="proposals", types=["PAYMENT_PROPOSAL"], priority=200))
    named, other = approved(acme), approved(acme)
    proposal = acme.erp.submits(proposal_of(line(named)))

    refused = corrects(acme.carl, proposal, lines=[line(named), line(other)])

    assert faults(refused) == [("/content/lines/1/documentId", "unknown-reference")]
    assert corrects(acme.carl, proposal, lines=[line(named, "900.00")]).is_success


def test_a_salary_file_stays_hidden_behind_an_ordinary_invoice_that_it_pays(acme):
    invoice = approved(acme)
    salaries = paying.approve(acme, acme.payer.submits(proposal_of(line(invoice), isPayroll=True)))
    (release,) = ok(releases_all(acme.payer, salaries, "salaries-12"), 201)["items"]
    assert refusal(releases(acme.erp, invoice, "0.01 SEK")) == (409, "amount-exceeds-approval")
    ok(voids(acme.payer, release, "Sam was overpaid."))

    shown = acme.erp.get(f"{invoice.path}/releases").text + str(invoice.history)

    assert release["releaseId"] in shown
    assert [secret for secret in (salaries.id, "salaries-12", "overpaid") if secret in shown] == []
    assert acme.rows("payment_releases", "document_id = %s", salaries.id)[0].amount is None
