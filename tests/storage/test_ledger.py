"""The audit chain, checked from its rows alone, before and after erasure."""

import hashlib
from datetime import UTC

import pytest
import rfc8785
from psycopg import errors

from tests.support.company import Document, ok
from tests.support.policies import invoice_of, payslip_of
from tests.support.stored import acme_with_payroll, content_of, tables_holding

MARKER, AMOUNT = "quokka", "27182.81"


def hash_of(entry):
    ids = {
        "tenantId": entry.tenant_id,
        "id": entry.id,
        "subjectId": entry.subject_id,
        "actorMembershipId": entry.actor_membership_id,
        "targetId": entry.target_id,
        "documentId": entry.document_id,
        "workflowId": entry.workflow_instance_id,
    }
    covered = {name: value and str(value) for name, value in ids.items()} | {
        "schemaVersion": "audit-entry/1",
        "subjectType": entry.subject_type,
        "chainNo": entry.chain_no,
        "action": entry.action,
        "targetType": entry.target_type,
        "requestId": entry.request_id,
        "channel": entry.channel,
        "occurredAt": entry.occurred_at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z",
        "factsSha256": entry.facts_sha256.hex(),
        "previousHash": entry.previous_hash and entry.previous_hash.hex(),
    }
    return hashlib.sha256(rfc8785.dumps(covered)).digest()


def faults_in(company):
    bodies = {row.id: row.body for row in company.rows("contents")}
    heads, faults = {}, set()
    for entry in company.rows("audit_events", "true order by chain_no"):
        length, head = heads.get(chain := (entry.subject_type, entry.subject_id), (0, None))
        if (entry.chain_no, entry.previous_hash) != (length + 1, head):
            faults.add("link")
        if hash_of(entry) != entry.event_hash:
            faults.add("hash")
        if bodies[entry.id] is not None and hashlib.sha256(bodies[entry.id]).digest() != entry.facts_sha256:
            faults.add("facts")
        heads[chain] = entry.chain_no, entry.event_hash
    assert {kind for kind, _ in heads} >= {"DOCUMENT", "CONFIGURATION"}
    return faults


def test_every_chain_verifies(busy):
    assert faults_in(busy) == set()


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        ("update audit_events set occurred_at = occurred_at - interval '1 day' where id = %s", "hash"),
        ("delete from audit_events where id = %s", "link"),
        ("update contents set body = '{}' where id = %s", "facts"),
    ],
)
def test_tampering_shows(acme, deployment, tampering, fault):
    acme.anna.approves(acme.erp.submits(invoice_of("100.00 SEK")))
    (entry,) = acme.rows("audit_events", "action = 'TASK_APPROVED'")

    with deployment.connect() as connection:
        connection.execute("set session_replication_role = replica")
        connection.execute(tampering, [entry.id])

    assert faults_in(acme) == {fault}


def test_an_entry_records_who_where_and_what_changed(acme):
    draft = acme.erp.drafts(invoice_of("100.00 SEK"))

    edit = draft.tries_to_edit(acme.wanda, grossAmount="200.00")

    (entry,) = acme.rows("audit_events", "action = 'DRAFT_SAVED'")
    told = content_of(acme, entry.id)
    assert (str(entry.actor_membership_id), entry.request_id) == (acme.wanda.id, edit.headers["x-request-id"])
    assert (entry.channel, told["address"]) == ("API", "127.0.0.1")
    (change,) = told["facts"]["changes"]
    assert (change["field"], change["before"], change["after"]) == ("grossAmount", "100.00", "200.00")


def test_the_chain_covers_a_decisions_grounds_and_comment(busy):
    (decision,) = busy.rows("workflow_decisions", "decision_type = 'REJECT'")
    (comment,) = busy.rows("workflow_comments", "id = %s", decision.comment_id)
    (entry,) = busy.rows("audit_events", "action = 'TASK_REJECTED'")

    facts = content_of(busy, entry.id)["facts"]

    assert facts["groundsSha256"] == f"sha256:{decision.grounds_sha256.hex()}"
    assert facts["commentSha256"] == f"sha256:{comment.body_sha256.hex()}"


def erase(company, document):
    with company.deployment.connect("eraser") as connection, connection.transaction():
        connection.execute("select set_config('attestary.tenant', %s, true)", [company.id])
        for statement in (
            "update contents set body = null, erased_at = now()",
            "update document_versions set gross_amount = null, currency = null",
            "delete from document_drafts",
            "delete from document_summaries",
            "delete from document_search_terms",
            "delete from document_purchases",
            "delete from idempotency_keys",
        ):
            connection.execute(f"{statement} where document_id = %s", [document.id])


@pytest.mark.parametrize("restricted", [False, True], ids=["invoice", "payslip"])
def test_erasure_leaves_no_word_of_a_document_and_every_chain_valid(deployment, restricted):
    company = acme_with_payroll(deployment)
    of, approver = (payslip_of, company.hanna) if restricted else (invoice_of, company.anna)
    words = {name: f"{MARKER}-{name}" for name in ("displayRef", "supplierRef", "supplierName", "projectRef")}
    line = {"amount": AMOUNT, "description": MARKER, "accountRef": MARKER}
    body = of(f"{AMOUNT} SEK", **words, lines=[line], payeeAccounts=[MARKER], attributes={MARKER: MARKER})
    created = company.pia.post("/documents", body | {"submit": True}, headers={"User-Agent": MARKER})
    document = Document(company.pia, ok(created, 201)["documentId"])
    assert document.tries_to_edit().status_code == 409
    approver.rejects(document, comment=f"Not the {MARKER}.")
    document.resubmit(projectRef=f"{MARKER}-2")
    approver.rejects(document, comment=f"Still not the {MARKER}.")
    ok(document.tries_to_edit(projectRef=f"{MARKER}-3"))
    kept = company.erp.submits(invoice_of("100.00 SEK"))
    assert tables_holding(company, MARKER) >= {"contents", "document_drafts", "idempotency_keys"}
    entries = company.rows("audit_events", "true order by arrival_no")

    erase(company, document)

    assert tables_holding(company, MARKER) | tables_holding(company, AMOUNT) == set()
    assert (company.rows("audit_events", "true order by arrival_no"), faults_in(company)) == (entries, set())
    assert company.anna.approves(kept)["workflowState"] == "IN_REVIEW"


def test_an_erased_document_causes_no_server_error(acme):
    body = invoice_of("100.00 SEK")
    invoice = acme.erp.submits(body)
    task, run = invoice.task_of("anna"), f"/workflows/{invoice.workflow_id}"
    acme.anna.rejects(invoice)

    erase(acme, invoice)

    answers = [acme.erp.get(path) for path in (invoice.path, f"{invoice.path}/versions/1", run, f"{run}/history")]
    answers += [acme.anna.tries_to_approve(task), acme.erp.post("/documents", body)]
    assert all(answer.status_code in (200, 409, 410) for answer in answers), answers


def test_what_was_erased_cannot_be_written_again(attempt):
    erasing = "update contents set body = null, erased_at = now()"

    outcome = attempt("eraser", erasing, "update contents set body = '{}', erased_at = null")

    assert isinstance(outcome, errors.IntegrityConstraintViolation)
