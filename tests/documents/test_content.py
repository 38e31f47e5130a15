import hashlib

import pytest
import rfc8785

from tests.support.company import ok, pointers, refusal
from tests.support.policies import claim_of, document, invoice_of, step, template
from tests.support.stored import nothing_stored

PERIOD = {"periodStart": "2026-12-01", "periodEnd": "2026-12-31"}
AMOUNT = {"grossAmount": "100.00", "currency": "SEK"}
NEEDED = {
    "SUPPLIER_INVOICE": {"displayRef": "F-1", "supplierRef": "nordkabel", **AMOUNT},
    "RECEIPT": {"employeeRef": "E-sam", **AMOUNT},
    "EXPENSE_CLAIM": {"employeeRef": "E-sam", **AMOUNT},
    "PAYSLIP": {"employeeRef": "E-sam", **PERIOD, **AMOUNT},
    "TIME_REPORT": {"employeeRef": "E-sam", **PERIOD},
    "PAYMENT_PROPOSAL": {"lines": [{"amount": "100.00", "currency": "SEK", "payeeAccount": "SE01"}]},
}
FULL = {
    "legalEntityRef": "entity-se",
    "displayRef": "F-7731/å",
    "supplierRef": "nordkabel",
    "supplierName": "Nordkabel <AB> & 'Söner' 🧾",
    "employeeRef": "E-sam",
    "costCenterRef": "cc-410",
    "projectRef": "p-1",
    "grossAmount": "-18750.5000",
    "payableAmount": "0",
    "taxAmount": "0.0001",
    "currency": "SEK",
    "isCredit": True,
    "issueDate": "2026-12-22",
    "dueDate": "2027-01-29",
    "payrollDate": "2026-12-23",
    **PERIOD,
    "payeeAccounts": ["SE45 5000 0000 0583 9825 7466"],
    "lines": [
        {"amount": "15000.00", "description": "Two\nlines\t\\u0000", "accountRef": "6540", "taxCodeRef": "25"},
        {"amount": "-1", "currency": "EUR", "projectRef": "p-2", "expenseCategoryRef": "it", "costCenterRef": "cc-410"},
    ],
    "attributes": {"order_no": "007", "share": 0.1, "none": None, "€": [1, {"דּ": False, "😀": 1e-7}]},
}


def digest_of(value):
    return f"sha256:{hashlib.sha256(rfc8785.dumps(value)).hexdigest()}"


@pytest.mark.parametrize("kind", NEEDED)
def test_each_type_needs_its_fields_and_no_others(company, kind):
    company.publishes(template(step("only", "hanna"), types=[kind]))

    for name in ("legalEntityRef", *NEEDED[kind]):
        lacking = document(kind, **NEEDED[kind] | {name: None})
        assert pointers(company.pia.post("/documents", lacking)) == {f"/content/{name}"}
    least = company.pia.submits(document(kind, **NEEDED[kind]))

    assert company.hanna.approves(least)["workflowState"] == "APPROVED"


def test_what_the_content_refers_to_must_exist(shared):
    with nothing_stored(shared):
        assert pointers(shared.erp.post("/documents", document("MEMO"))) == {"/documentType"}
        body = claim_of("1.00 SEK", employee="nobody", legalEntityRef="entity-no")
        assert pointers(shared.erp.post("/documents", body)) == {"/content/employeeRef", "/content/legalEntityRef"}


def test_content_is_read_as_it_was_written_and_can_be_sent_back(shared):
    created = shared.erp.post("/documents", document("SUPPLIER_INVOICE", **FULL))
    answer = ok(created, 201)
    path = f"/documents/{answer['documentId']}"

    saved = ok(shared.erp.put(f"{path}/draft", {"content": answer["content"]}, etag=answer["etag"]))
    ok(shared.erp.post(f"{path}/submit", {"documentVersionId": answer["draftVersionId"]}, etag=saved["etag"]), 201)

    assert (answer["state"], created.headers["location"]) == ("DRAFT", f"/v1/tenants/{shared.slug}{path}")
    version = ok(shared.erp.get(f"{path}/versions/1"))
    assert answer["content"] == saved["content"] == ok(shared.erp.get(path))["content"] == version["content"] == FULL
    assert answer["draftVersionId"] == saved["draftVersionId"] == version["documentVersionId"]


def test_the_hashes_of_a_version_and_a_snapshot_can_be_recomputed(shared):
    invoice = shared.erp.submits(document("SUPPLIER_INVOICE", **FULL | {"displayRef": "F-hashed"}))

    version, run = ok(shared.erp.get(f"{invoice.path}/versions/1")), invoice.workflow

    assert version["sealed"]["content"] == version["content"]
    assert digest_of(version["sealed"]) == version["contentSha256"] == run["snapshot"]["document"]["contentSha256"]
    own_hash = run["snapshot"].pop("snapshotSha256")
    assert digest_of(run["snapshot"]) == run["snapshotHash"]
    assert run["snapshotHash"].endswith(own_hash)
    (row,) = shared.rows("workflow_instances", "document_id = %s", invoice.id)
    assert run["snapshotHash"] == f"sha256:{row.snapshot_sha256.hex()}"


def test_equal_content_has_unequal_hashes_so_that_it_cannot_be_guessed(shared):
    invoice = shared.erp.submits(invoice_of("100.00 SEK"))
    shared.anna.rejects(invoice)
    invoice.resubmit()

    first, second = (ok(shared.erp.get(f"{invoice.path}/versions/{number}")) for number in (1, 2))

    assert first["content"] == second["content"]
    assert first["contentSha256"] != second["contentSha256"]


def test_a_submitted_version_is_neither_edited_nor_submitted_again(shared):
    invoice = shared.erp.submits(invoice_of("100.00 SEK"))

    assert refusal(invoice.tries_to_edit(grossAmount="1.00")) == (409, "not-editable")
    assert refusal(invoice.tries_to_submit()) == (409, "already-submitted")
    shared.anna.approves(invoice)
    shared.fia.approves(invoice)
    assert refusal(invoice.tries_to_edit(grossAmount="1.00")) == (409, "not-editable")


def test_a_submission_names_this_documents_draft(shared):
    one, other = (shared.erp.drafts(invoice_of("100.00 SEK")) for _ in range(2))

    wrong = shared.erp.post(
        f"{one.path}/submit", {"documentVersionId": other.read()["draftVersionId"]}, etag='"document:0"'
    )

    assert (refusal(wrong), one.state, other.state) == ((409, "not-the-draft"), "DRAFT", "DRAFT")


def test_only_the_owner_the_creator_and_a_workflow_admin_edit(shared):
    draft = shared.erp.drafts(invoice_of("100.00 SEK") | {"ownerRef": "olle"})

    statuses = {
        ref: draft.tries_to_edit(getattr(shared, ref)).status_code for ref in ("olle", "erp", "wanda", "audrey")
    }

    assert statuses == {"olle": 200, "erp": 200, "wanda": 200, "audrey": 403}
    assert refusal(draft.tries_to_submit(shared.olle)) == (403, "missing-role")


def test_only_an_integration_submits_on_someones_behalf(shared):
    body = invoice_of("100.00 SEK") | {"onBehalfOfRef": "anna"}

    assert refusal(shared.sam.post("/documents", body)) == (403, "missing-role")
    assert refusal(shared.erp.tries_to_submit(body)) == (422, "no-eligible-approver")


def test_a_submitter_of_one_legal_entity_cannot_reach_another(shared):
    (local,) = shared.hires("local", roles=[{"roleKey": "submitter", "legalEntityRef": "entity-de"}])
    draft = local.drafts(invoice_of("100.00 EUR", legalEntityRef="entity-de"))

    assert refusal(local.post("/documents", invoice_of("100.00 SEK"))) == (403, "missing-role")
    assert refusal(draft.tries_to_edit(legalEntityRef="entity-se")) == (403, "missing-role")
