import pytest

from tests.support.company import Document, ok, refusal
from tests.support.lifecycle import in_bulk, on_document, on_run
from tests.support.policies import above, document, invoice_of, money, step, template
from tests.support.races import race, table_lock
from tests.support.stored import event_types

IBAN = "SE45 5000 0000 0583 9825 7466"


@pytest.fixture
def one_step(company):
    company.publishes(template(step("one", "anna"), step("large", "bo", includeWhen=above("10000.00 SEK"))))
    return company


def flags(submitted):
    return submitted.workflow["flags"]


def stopped(company, body):
    response = company.erp.tries_to_submit(body)
    assert refusal(response) == (409, "possible-duplicate")
    return Document(company.erp, response.json()["documentId"])


def test_scenario_21_a_number_is_a_duplicate_across_new_year_and_a_resubmission_is_not(one_step, clock):
    clock.freeze("2026-12-30T10:00:00Z")
    first = one_step.erp.submits(invoice_of("900.00 SEK", displayRef="F-7731", issueDate="2026-12-30"))
    clock.freeze("2027-01-04T10:00:00Z")

    stopped(one_step, invoice_of("950.00 SEK", displayRef="F-7731", issueDate="2027-01-02"))

    one_step.anna.rejects(first)
    first.resubmit(grossAmount="950.00")
    assert (first.state, flags(first)) == ("IN_REVIEW", [])


@pytest.mark.parametrize(
    ("changes", "is_duplicate"),
    [
        ({"displayRef": "f 007731"}, True),
        ({"supplierRef": "Nord-Kabel"}, True),
        ({"displayRef": "F-77310"}, False),
        ({"supplierRef": "sydkabel"}, False),
        ({"legalEntityRef": "entity-de"}, False),
        ({"isCredit": True}, False),
        ({"grossAmount": "-900.00"}, False),
    ],
)
def test_a_duplicate_has_the_same_entity_supplier_number_and_sign(one_step, changes, is_duplicate):
    one_step.erp.submits(invoice_of("900.00 SEK", displayRef="F-7731"))

    second = one_step.erp.tries_to_submit(invoice_of("900.00 SEK", **{"displayRef": "F-7731"} | changes))

    assert second.status_code == (409 if is_duplicate else 201)


def test_zeros_in_front_of_any_part_of_a_number_make_no_difference(one_step):
    one_step.erp.submits(invoice_of("900.00 SEK", displayRef="2026-007"))

    for same in ("2026/7", "2026007"):
        stopped(one_step, invoice_of("900.00 SEK", displayRef=same))


def test_a_dismissal_ends_when_the_draft_becomes_another_invoice(one_step):
    one_step.erp.submits(invoice_of("900.00 SEK", displayRef="F-1"))
    second = stopped(one_step, invoice_of("5.00 SEK", displayRef="F-1"))
    ok(on_document(one_step.wanda, second, "duplicate-dismissals"), 201)

    ok(second.tries_to_edit(grossAmount="900.00"))

    assert refusal(second.tries_to_submit()) == (409, "possible-duplicate")


def test_a_payment_proposal_with_an_earlier_ones_number_is_flagged(company):
    company.publishes(template(step("one", "anna"), types=["PAYMENT_PROPOSAL"]))

    proposals = [company.erp.submits(document("PAYMENT_PROPOSAL", "9.00 SEK", displayRef="MSG-1")) for _ in range(2)]

    assert list(map(flags, proposals)) == [[], ["POSSIBLE_DUPLICATE"]]


def test_amending_a_suppliers_only_invoice_does_not_make_the_supplier_unknown(one_step):
    invoice = one_step.erp.submits(invoice_of("900.00 SEK", payeeAccounts=[IBAN]))
    one_step.anna.approves(invoice)
    ok(on_document(one_step.erp, invoice, "amend"))

    invoice.resubmit(payeeAccounts=["5050-1055"])

    assert flags(invoice) == ["NEW_PAYEE_ACCOUNT"]


def test_a_draft_or_a_cancelled_document_stops_nothing(one_step):
    one_step.erp.drafts(invoice_of("900.00 SEK", displayRef="F-1"))
    first = one_step.erp.submits(invoice_of("900.00 SEK", displayRef="F-1"))
    ok(on_run(one_step.erp, first, "cancel", reason="Sent by mistake."))

    assert flags(one_step.erp.submits(invoice_of("900.00 SEK", displayRef="F-1"))) == []


def test_an_admin_who_is_no_party_dismisses_a_duplicate_and_it_stays_flagged(one_step):
    first = one_step.erp.submits(invoice_of("900.00 SEK", displayRef="F-1"))
    second = stopped(one_step, invoice_of("900.00 SEK", displayRef="F-1") | {"ownerRef": "sam"})
    one_step.changes("sam", roles=["submitter", "workflow-admin"])

    assert [item["documentId"] for item in ok(one_step.wanda.get("/unroutable-documents"))["items"]] == [second.id]
    assert [item["documentId"] for item in ok(one_step.wanda.get(f"{second.path}/duplicates"))["items"]] == [first.id]
    assert refusal(on_document(one_step.sam, second, "duplicate-dismissals")) == (403, "own-document")
    assert refusal(on_document(one_step.erp, second, "duplicate-dismissals")) == (403, "missing-role")
    ok(on_document(one_step.wanda, second, "duplicate-dismissals", "Two deliveries, one number."), 201)
    assert refusal(on_document(one_step.wanda, second, "duplicate-dismissals")) == (409, "no-duplicate")

    ok(second.tries_to_submit(), 201)
    assert one_step.anna.task_for(second)["document"]["flags"] == ["POSSIBLE_DUPLICATE"]
    one_step.anna.rejects(first)
    first.resubmit()
    stopped(one_step, invoice_of("900.00 SEK", displayRef="F-1"))


def test_a_duplicate_that_one_may_not_see_is_not_named(one_step):
    one_step.erp.submits(invoice_of("900.00 SEK", displayRef="F-1"))
    second = one_step.sam.drafts(invoice_of("900.00 SEK", displayRef="F-1"))

    assert refusal(second.tries_to_submit()) == (409, "possible-duplicate")
    assert ok(one_step.sam.get(f"{second.path}/duplicates"))["items"] == []


def test_of_two_twins_that_are_submitted_at_once_one_is_stopped(one_step):
    twins = [invoice_of("900.00 SEK", displayRef="F-1") for _ in range(2)]

    answers = race(
        one_step.deployment,
        table_lock("document_purchases"),
        *(lambda body=body: one_step.erp.tries_to_submit(body) for body in twins),
    )

    assert sorted(answer.status_code for answer in answers) == [201, 409]
    assert len(one_step.rows("workflow_instances")) == 1


def test_an_account_is_new_if_no_approved_document_of_a_known_supplier_had_it(one_step):
    def with_accounts(*accounts):
        return one_step.erp.submits(invoice_of("900.00 SEK", payeeAccounts=list(accounts)))

    first = with_accounts(IBAN)
    assert flags(first) == flags(with_accounts("5050-1055")) == []
    one_step.anna.approves(first)

    assert flags(with_accounts(IBAN.replace(" ", "").lower())) == []
    changed = with_accounts(IBAN, "5050-1055")
    assert flags(changed) == flags(with_accounts("5050-1055")) == ["NEW_PAYEE_ACCOUNT"]
    one_step.anna.approves(changed)
    assert flags(with_accounts("5050-1055")) == []


def test_invoices_that_together_pass_a_threshold_each_stays_under_are_flagged(one_step):
    def issued(day, amount, **more):
        return flags(one_step.erp.submits(invoice_of(amount, issueDate=f"2026-12-{day}", **more)))

    assert issued(10, "6000.00 SEK") == issued(10, "20000.00 SEK") == issued(11, "4000.00 SEK") == []
    assert issued(12, "900.00 SEK", isCredit=True) == issued(12, "900.00 SEK", supplierRef="other") == []
    assert issued(19, "900.00 SEK") == []
    assert issued(17, "0.01 SEK") == ["SPLIT_PURCHASE"]

    one_step.syncs(settings={"splitPurchaseDays": 0})
    assert issued(17, "0.01 SEK") == []


def test_a_flag_can_route_and_stops_bulk_and_automatic_approval(company):
    cap = {"maximumAmount": money("1000.00 SEK")}
    flagged = {"field": "flags", "operator": "EQ", "value": "ORDER_MISMATCH"}
    company.publishes(template(step("purchasing", "anna", includeWhen=flagged), autoApprove=cap, bulk=cap))

    assert company.erp.submits(invoice_of("900.00 SEK", orderRef="PO-1", payeeAccounts=[IBAN])).state == "APPROVED"
    mismatch = company.erp.submits(invoice_of("900.00 SEK", orderRef="PO-2", orderMismatch=True))

    assert ok(in_bulk(company.anna, [company.anna.task_for(mismatch)]))["outcomes"][0]["code"] == "bulk-not-allowed"
    assert refusal(company.erp.tries_to_submit(invoice_of("900.00 SEK", payeeAccounts=["5050-1055"]))) == (
        422,
        "no-applicable-step",
    )


def test_a_hold_is_shown_and_announced_and_the_approval_goes_on(one_step):
    invoice = one_step.sam.submits(invoice_of("900.00 SEK"))
    assert refusal(on_document(one_step.sam, invoice, "hold")) == (403, "missing-role")

    assert ok(on_document(one_step.wanda, invoice, "hold"))["onHold"] is True

    assert refusal(on_document(one_step.wanda, invoice, "hold")) == (409, "hold-unchanged")
    assert one_step.anna.task_for(invoice)["document"]["onHold"] is True
    assert one_step.anna.approves(invoice)["workflowState"] == "APPROVED"
    assert ok(on_document(one_step.wanda, invoice, "lift-hold"))["onHold"] is False
    assert [name for name in event_types(one_step, invoice) if "hold" in name] == ["hold-placed", "hold-lifted"]
