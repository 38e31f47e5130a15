from functools import partial

import psycopg
import pytest

from tests.support import paying
from tests.support.company import ok, pointers, refusal
from tests.support.lifecycle import happenings, on_document
from tests.support.paying import IBAN, OTHER_ACCOUNT, acknowledges, approved, releases, remaining, voids
from tests.support.policies import invoice_of, money, payslip_of
from tests.support.races import document_lock, race
from tests.support.stored import access_entries, event_types


def test_twenty_releases_of_the_full_amount_at_once_pay_it_once(acme):
    invoice = approved(acme)

    # A pool that lets all twenty wait for the lock.
    with acme.deployment.serve(pool_size=26) as http:
        pay = partial(releases, acme.through(http).erp, invoice)
        answers = race(acme.deployment, document_lock(invoice), *[pay] * 20)

    assert sorted((each.status_code, each.json().get("code")) for each in answers) == [
        (201, None),
        *[(409, "amount-exceeds-approval")] * 19,
    ]
    assert event_types(acme, invoice).count("payment-released") == 1
    assert remaining(invoice) == ["0.00"]


def test_parts_are_released_up_to_the_payable_amount_and_not_one_ore_more(acme):
    invoice = approved(acme, payableAmount="400.00", payeeAccounts=[OTHER_ACCOUNT, IBAN])

    assert refusal(releases(acme.erp, invoice, "400.01 SEK")) == (409, "amount-exceeds-approval")
    answer = releases(acme.erp, invoice, "150.00 SEK", "se45 5000 0000 0583 9825 7466", "part-1")
    assert refusal(releases(acme.erp, invoice, "250.0001 SEK")) == (409, "amount-exceeds-approval")
    ok(releases(acme.erp, invoice, "250.00 SEK", OTHER_ACCOUNT), 201)

    first = ok(answer, 201)
    assert (first["amount"], first["paymentRef"], first["state"]) == (money("150.00 SEK"), "part-1", "RELEASED")
    assert ok(acme.audrey.get(answer.headers["location"].partition(acme.slug)[2])) == first
    page = ok(acme.erp.get(f"{invoice.path}/releases", limit=1))
    rest = ok(acme.erp.get(f"{invoice.path}/releases", limit=1, cursor=page["nextCursor"]))
    assert (page["items"], rest["items"][0]["amount"], rest["nextCursor"]) == ([first], money("250.00 SEK"), None)


@pytest.mark.parametrize(
    ("content", "payment", "code"),
    [
        ({}, {"account": OTHER_ACCOUNT}, "payee-mismatch"),
        ({"payeeAccounts": None}, {}, "payee-mismatch"),
        ({}, {"amount": "1000.01 SEK"}, "amount-exceeds-approval"),
        ({}, {"amount": "1.00 EUR"}, "amount-exceeds-approval"),
        ({"isCredit": True}, {"amount": "1.00 SEK"}, "amount-exceeds-approval"),
        ({"payableAmount": "-225.14"}, {"amount": "1.00 SEK"}, "amount-exceeds-approval"),
    ],
)
def test_what_was_not_approved_is_refused_with_its_code_and_on_record(acme, content, payment, code):
    invoice = approved(acme, **content)

    assert refusal(releases(acme.erp, invoice, **payment)) == (409, code)

    assert invoice.read()["paymentState"] == "NONE"
    assert str(access_entries(acme, acme.erp, "ACCESS_DENIED")[-1].document_id) == invoice.id


def test_a_held_invoice_is_refused_until_the_hold_is_lifted(acme):
    invoice = approved(acme)
    ok(on_document(acme.wanda, invoice, "hold"))

    assert refusal(releases(acme.erp, invoice)) == (409, "on-hold")
    ok(on_document(acme.wanda, invoice, "lift-hold"))
    ok(releases(acme.erp, invoice), 201)


def test_a_file_that_failed_a_later_scan_stops_the_payment(acme):
    invoice = approved(acme)
    acme.deployment.sql("update documents set has_unsafe_file = true where id = %s", invoice.id)

    assert refusal(releases(acme.erp, invoice)) == (409, "unsafe-attachment")


def test_a_superseded_approval_releases_nothing_and_the_next_one_only_its_own(acme):
    invoice = approved(acme)
    ok(on_document(acme.erp, invoice, "amend"))

    assert refusal(releases(acme.erp, invoice)) == (409, "not-approved")
    invoice.resubmit(grossAmount="900.00", payeeAccounts=[OTHER_ACCOUNT])
    assert refusal(releases(acme.erp, invoice, "900.00 SEK", OTHER_ACCOUNT)) == (409, "not-approved")
    paying.approve(acme, invoice)
    assert refusal(releases(acme.erp, invoice, "900.00 SEK")) == (409, "payee-mismatch")
    assert refusal(releases(acme.erp, invoice, account=OTHER_ACCOUNT)) == (409, "amount-exceeds-approval")
    ok(releases(acme.erp, invoice, "900.00 SEK", OTHER_ACCOUNT), 201)


def test_a_reference_is_used_once_even_after_a_void_and_a_retry_is_replayed(acme):
    invoice = approved(acme)
    pay = partial(releases, acme.erp, invoice, "10.00 SEK", ref="same")
    first = ok(pay(key=invoice.id), 201)

    assert ok(pay(key=invoice.id), 201) == first
    assert (refusal(again := pay()), again.json()["releaseId"]) == ((409, "payment-ref-taken"), first["releaseId"])
    ok(voids(acme.erp, first))
    assert refusal(pay()) == (409, "payment-ref-taken")
    assert refusal(voids(acme.erp, first)) == (409, "already-voided")


def test_a_release_is_positive_and_only_a_proposal_has_lines(acme):
    invoice = approved(acme)

    for amount in ("0.00 SEK", "-1.00 SEK", "NaN SEK"):
        assert pointers(releases(acme.erp, invoice, amount)) == {"/amount/value"}
    assert pointers(releases(acme.erp, invoice, lineNo=1)) == {"/lineNo"}
    assert paying.faults(paying.releases_all(acme.erp, invoice)) == [("", "not-a-proposal")]


def amending(invoice):
    """What the command answers, which the document's actions must have foretold."""
    read, answer = invoice.read(), on_document(invoice.reader, invoice, "amend")
    foretold = {each["action"]: each["code"] for each in read["unavailableActions"]}.get("AMEND")
    assert (foretold, "AMEND" in read["allowedActions"]) == (answer.json().get("code"), answer.is_success)
    return foretold


def test_an_invoice_is_amended_only_once_its_last_release_is_voided(acme):
    invoice = approved(acme)
    first, second = (ok(releases(acme.erp, invoice, "500.00 SEK"), 201) for _ in range(2))

    assert ok(voids(acme.erp, first, "Wrong date."))["state"] == "VOIDED"
    assert (amending(invoice), remaining(invoice)) == ("release-stands", ["500.00"])
    ok(voids(acme.erp, second))
    assert happenings(invoice, "RELEASE_VOIDED")[0]["facts"]["comment"] == "Wrong date."
    assert amending(invoice) is None


@pytest.mark.parametrize("state", ["PAID", "ARCHIVED"])
def test_once_paid_nothing_is_voided_amended_or_released(acme, state):
    invoice = approved(acme)
    release = ok(releases(acme.erp, invoice, "600.00 SEK"), 201)
    ok(acknowledges(acme.erp, invoice, state), 201)
    ok(acknowledges(acme.erp, invoice, "FAILED"), 201)

    assert refusal(voids(acme.erp, release)) == (409, "already-paid")
    assert refusal(releases(acme.erp, invoice, "400.00 SEK")) == (409, "already-paid")
    assert amending(invoice) == "already-paid"


@pytest.mark.parametrize(
    ("order", "outcomes"), [(1, [(201, None), (409, "release-stands")]), (-1, [(200, None), (409, "not-approved")])]
)
def test_of_a_release_and_an_amendment_the_first_wins(acme, order, outcomes):
    invoice = approved(acme)
    amend = partial(acme.erp.post, f"{invoice.path}/amend", {"reason": "Wrong."}, etag=invoice.read()["etag"])
    both = [partial(releases, acme.erp, invoice), amend][::order]

    answers = race(acme.deployment, document_lock(invoice), *both, in_order=True)

    assert [(each.status_code, each.json().get("code")) for each in answers] == outcomes


def test_a_cancelled_invoice_is_still_a_twin_if_it_ever_had_a_release(acme):
    released, untouched = approved(acme, displayRef="TWIN-1"), approved(acme, displayRef="TWIN-2")
    ok(voids(acme.erp, ok(releases(acme.erp, released), 201)))
    for invoice in (released, untouched):
        ok(on_document(acme.erp, invoice, "amend"))
        ok(on_document(acme.erp, invoice, "cancel"))

    again = acme.erp.tries_to_submit(invoice_of("1000.00 SEK", displayRef="TWIN-1"))

    assert refusal(again) == (409, "possible-duplicate")
    acme.erp.submits(invoice_of("1000.00 SEK", displayRef="TWIN-2"))


def test_a_payslip_leaves_no_plain_amount_and_its_payment_is_hidden_from_the_uncleared(acme):
    payslip = paying.approve(acme, acme.pia.submits(payslip_of("31337.17 SEK", payeeAccounts=[IBAN])))
    ok(acknowledges(acme.payer, payslip, "PAYROLL_FINALIZED"), 201)

    assert refusal(releases(acme.erp, payslip, "31337.17 SEK")) == (404, "not-found")
    release = ok(releases(acme.payer, payslip, "31337.17 SEK", ref="salary-of-sam"), 201)
    assert refusal(releases(acme.payer, payslip, "0.01 SEK")) == (409, "amount-exceeds-approval")

    for reader in (acme.erp, acme.sam):
        for path in (f"/releases/{release['releaseId']}", f"{payslip.path}/releases", f"{payslip.path}/downstream"):
            assert refusal(reader.get(path)) == (404, "not-found")
    (row,) = acme.rows("payment_releases", "document_id = %s", payslip.id)
    for secret in ("31337.17", IBAN, "salary-of-sam"):
        assert secret not in f"{row} {acme.events(payslip)} {acme.sam.get(f'{payslip.path}/history').text}"


COPY = """
    insert into payment_releases
    select (jsonb_populate_record(r, jsonb_build_object(
        'id', gen_random_uuid(), 'payment_ref_sha256', sha256(uuid_send(gen_random_uuid())), 'amount', %s::numeric
    ))).* from payment_releases r where id = %s
"""


def test_the_database_itself_refuses_what_the_rules_do(acme):
    invoice, held = approved(acme), approved(acme)
    proposal = paying.approved_proposal(acme, paying.line(None))
    part, of_held = (ok(releases(acme.erp, each, "600.00 SEK"), 201)["releaseId"] for each in (invoice, held))
    of_line = ok(releases(acme.erp, proposal, "600.00 SEK", lineNo=1), 201)["releaseId"]
    ok(on_document(acme.wanda, held, "hold"))
    breaches = [
        ("payment_releases_within_approval", COPY, "400.01", part),
        ("payment_releases_within_approval", COPY, "400.01", of_line),
        ("payment_releases_approved", COPY, "1.00", of_held),
        ("payment_releases_positive", COPY, "-1.00", part),
        ("only_erased", "update payment_releases set amount = 1 where id = %s", part),
        ("append_only", "delete from payment_releases where id = %s", part),
        ("documents_payment_needs_approval", "update documents set state = 'DRAFT' where id = %s", invoice.id),
    ]

    for constraint, *statement in breaches:
        with pytest.raises(psycopg.IntegrityError) as raised:
            acme.deployment.sql(*statement)
        assert raised.value.diag.constraint_name == constraint
    acme.deployment.sql(COPY, "400.00", part)
