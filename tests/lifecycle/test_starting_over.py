import pytest

from tests.support.company import Document, ok, refusal
from tests.support.lifecycle import corrects, delegates, happenings, on_document, on_run
from tests.support.policies import invoice_of, owner, role, step, template
from tests.support.stored import event_types

LINES = [{"amount": "4000.00", "accountRef": "6540", "description": "Cabel"}]


@pytest.fixture
def correcting(company):
    fields = ["costCenterRef", "lines.accountRef", "lines.description"]
    finance = step("finance", role("finance-approver"), correctableFields=fields, separation={"denyPriorCoder": True})
    company.publishes(template(step("substance", owner()), finance))
    return company


def at_finance(company):
    invoice = company.sam.submits(invoice_of("4000.00 SEK", lines=LINES))
    company.anna.approves(invoice)
    return invoice


def test_a_material_correction_seals_a_new_version_and_restarts_the_approvals(correcting):
    invoice = at_finance(correcting)
    first = invoice.workflow_id

    answer = ok(corrects(correcting.fia, invoice, costCenterRef="cc-420"), 201)

    run = invoice.workflow
    assert (answer["material"], answer["supersededWorkflowId"], run["priorWorkflowId"]) == (True, first, first)
    assert ok(correcting.sam.get(f"/workflows/{first}"))["state"] == "SUPERSEDED"
    assert invoice.plan == {"substance": ["carl"], "finance": ["filip"]}
    assert [task["memberRef"] for task in run["earlierApprovals"]] == ["anna"]
    assert {str(row.submitted_by_membership_id) for row in correcting.rows("workflow_instances")} == {correcting.sam.id}
    assert ok(correcting.carl.get(f"{invoice.path}/versions/2/differences"))["changes"] == [
        {"pointer": "/costCenterRef", "field": "costCenterRef", "before": "cc-410", "after": "cc-420"}
    ]
    assert event_types(correcting, invoice)[-3:] == ["superseded", "submitted", "step-activated"]


def test_mending_a_lines_wording_keeps_the_version_and_the_approvals(correcting):
    invoice = at_finance(correcting)
    page_left_open = correcting.filip.task_for(invoice)

    answer = ok(corrects(correcting.fia, invoice, lines=[LINES[0] | {"description": "Cable"}]), 201)

    assert (answer["material"], answer["documentVersionNo"], invoice.read()["content"]["lines"]) == (False, 1, LINES)
    assert happenings(invoice, "DOCUMENT_CORRECTED")[0]["facts"]["changes"][0]["after"] == "Cable"
    assert correcting.filip.tries_to_approve(page_left_open).status_code == 412


def test_a_step_corrects_only_its_own_fields_and_an_unroutable_correction_changes_nothing(correcting):
    invoice = at_finance(correcting)
    before = invoice.workflow

    refused = corrects(correcting.fia, invoice, grossAmount="40.00", costCenterRef="cc-420")
    assert refusal(refused) == (403, "field-not-correctable")
    assert [error["pointer"] for error in refused.json()["errors"]] == ["/content/grossAmount"]
    assert refusal(corrects(correcting.fia, invoice, costCenterRef="cc-490")) == (422, "no-eligible-approver")
    assert invoice.workflow == before


def test_a_withdrawn_document_is_a_draft_again(acme):
    invoice = acme.sam.submits(invoice_of("4000.00 SEK"))
    assert refusal(on_run(acme.anna, invoice, "withdraw", reason="Not mine.")) == (403, "not-your-document")

    ok(on_run(acme.sam, invoice, "withdraw", reason="Wrong amount."))

    assert (invoice.state, invoice.workflow["state"], acme.anna.inbox()) == ("DRAFT", "WITHDRAWN", [])
    assert invoice.resubmit(grossAmount="400.00")["documentVersionNo"] == 2


def test_amending_supersedes_the_approval_and_says_so(acme):
    invoice = acme.sam.submits(invoice_of("4000.00 SEK"))
    assert refusal(on_document(acme.sam, invoice, "amend")) == (409, "wrong-document-state")
    acme.anna.approves(invoice)
    acme.fia.approves(invoice)
    assert refusal(invoice.tries_to_edit(grossAmount="5000.00")) == (409, "not-editable")

    assert ok(on_document(acme.sam, invoice, "amend"))["workflow"]["state"] == "SUPERSEDED"

    assert acme.events(invoice)[-1]["reasonCode"] == "AMENDED"
    invoice.resubmit(grossAmount="5000.00")
    assert invoice.waiting_for == ["anna"]


def test_a_paid_document_cannot_be_amended(acme):
    invoice = acme.sam.submits(invoice_of("4000.00 SEK"))
    acme.anna.approves(invoice)
    acme.fia.approves(invoice)
    acme.deployment.sql("update documents set downstream_state = 'PAID' where id = %s", invoice.id)

    assert refusal(on_document(acme.sam, invoice, "amend")) == (409, "already-paid")


def test_a_rejected_document_or_a_draft_can_be_cancelled_and_amended_back(acme):
    rejected, draft = acme.sam.submits(invoice_of("4000.00 SEK")), acme.sam.drafts(invoice_of("4000.00 SEK"))
    acme.anna.rejects(rejected)

    for document in (rejected, draft):
        assert ok(on_document(acme.sam, document, "cancel"))["state"] == "CANCELLED"
        assert document.tries_to_submit().status_code == 409
        assert ok(on_document(acme.sam, document, "amend"))["state"] == "DRAFT"
        ok(document.tries_to_submit(), 201)


def test_only_a_draft_that_was_never_submitted_can_be_deleted(acme):
    body = invoice_of("4000.00 SEK")
    draft, submitted = acme.sam.drafts(body), acme.sam.submits(invoice_of("4000.00 SEK"))
    etag = draft.read()["etag"]

    assert acme.sam.request("DELETE", submitted.path, etag=submitted.read()["etag"]).status_code == 409
    for _ in range(2):
        ok(acme.sam.request("DELETE", draft.path, etag=etag, key="once"), 204)

    assert (
        acme.sam.request("DELETE", draft.path, etag=etag).status_code == acme.wanda.get(draft.path).status_code == 404
    )
    assert acme.sam.drafts(body).id != draft.id


def test_a_migration_is_previewed_and_recompiles_the_same_version(correcting):
    invoice, wanda = at_finance(correcting), correcting.wanda
    assert ok(wanda.get("/workflows", outdated="true"))["items"] == []
    correcting.publishes(template(step("only", "bo")))

    (listed,) = ok(wanda.get("/workflows", outdated="true"))["items"]
    preview = ok(wanda.get(f"/workflows/{listed['workflowId']}/migration"))
    assert [[each["key"] for each in preview[plan]["steps"]] for plan in ("current", "proposed")] == [
        ["substance", "finance"],
        ["only"],
    ]
    assert preview["approvalsToRepeat"] == [invoice.task_of("anna")["taskId"]]
    assert refusal(on_run(correcting.fia, invoice, "migrate", reason="New policy.")) == (403, "missing-role")

    assert ok(on_run(wanda, invoice, "migrate", reason="New policy."), 201)["documentVersionNo"] == 1

    assert invoice.waiting_for == ["bo"]
    assert [row.state for row in correcting.rows("workflow_instances", "true order by run_no")] == [
        "SUPERSEDED",
        "IN_REVIEW",
    ]


def test_whoever_makes_a_material_correction_counts_as_a_coder_whatever_they_changed(company):
    finance = step(
        "finance", role("finance-approver"), correctableFields=["payeeAccounts"], separation={"denyPriorCoder": True}
    )
    company.publishes(template(finance))
    invoice = company.sam.submits(invoice_of("4000.00 SEK"))

    ok(corrects(company.fia, invoice, payeeAccounts=["SE4550000000058398257466"]), 201)

    assert invoice.waiting_for == ["filip"]


def test_a_cancelled_document_is_no_longer_unroutable_and_cannot_be_retried(acme):
    refused = acme.sam.tries_to_submit(invoice_of("100.00 SEK", costCenterRef="cc-490"))
    invoice = Document(acme.sam, ok(refused, 422)["documentId"])
    ok(on_document(acme.sam, invoice, "cancel"))
    acme.syncs(costCenters=[{"ref": "cc-490", "ownerRef": "carl"}])

    retried = acme.wanda.post(f"{invoice.path}/retry", {}, etag=invoice.read()["etag"])

    assert (retried.status_code, invoice.state) == (409, "CANCELLED")
    assert ok(acme.wanda.get("/unroutable-documents"))["items"] == []


def test_a_delegators_unroutable_documents_do_not_cut_the_delegates_own_list_short(acme):
    for _ in range(2):
        lent = acme.sam.submits(invoice_of("100.00 SEK", costCenterRef="cc-420"))
        acme.carl.rejects(lent)
        ok(lent.tries_to_edit(costCenterRef="cc-490"))
        ok(lent.tries_to_submit(), 422)
    own = ok(acme.anna.tries_to_submit(invoice_of("100.00 SEK", costCenterRef="cc-490")), 422)
    ok(delegates(acme.carl, acme.anna, documentTypes=["RECEIPT"]), 201)

    listed = ok(acme.anna.get("/unroutable-documents", limit=1))["items"]

    assert [item["documentId"] for item in listed] == [own["documentId"]]
