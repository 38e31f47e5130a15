"""The exchanges that outside programs are written against. Answers may carry more fields than these."""

import re
import uuid

from tests.support.company import ok
from tests.support.policies import invoice_of

INSTANT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


def holds(answer, **expected):
    assert {name: answer[name] for name in expected} == expected


def test_submit(shared):
    draft = shared.erp.drafts(invoice_of("21875.50 SEK"))
    headers = {"Accept": "application/json, application/problem+json", "X-Request-ID": "req-01K12FJQ7Q8Z1M6Q5XJFG8EZB2"}

    response = shared.erp.post(
        f"{draft.path}/submit",
        {"documentVersionId": draft.read()["draftVersionId"]},
        etag='"document:0"',
        headers=headers,
    )

    holds(
        ok(response, 201),
        workflowId=draft.workflow_id,
        documentId=draft.id,
        documentVersionNo=1,
        state="IN_REVIEW",
        activeStep={"key": "substance", "position": 1},
        version=0,
    )
    holds(response.headers, location=f"/v1/tenants/{shared.slug}/workflows/{draft.workflow_id}", etag='"workflow:0"')
    assert response.headers["content-type"] == "application/json"
    assert response.headers["x-request-id"] == shared.events(draft)[0]["correlationId"] == headers["X-Request-ID"]
    assert uuid.UUID(draft.workflow_id).version == 7


def test_inbox(acme, clock):
    clock.freeze("2031-03-03T10:15:30.441Z")
    acme.erp.submits(invoice_of("1.00 SEK"))
    clock.advance(hours=1)
    invoice = acme.erp.submits(invoice_of("21875.50 SEK", displayRef="INV-20491"))
    cursor = ok(acme.anna.get("/inbox", state="actionable", limit=1))["nextCursor"]

    response = acme.anna.get("/inbox", state="actionable", limit=1, cursor=cursor)

    page, task = ok(response), invoice.task_of("anna")
    (item,) = page["items"]
    holds(
        item,
        taskId=task["taskId"],
        taskVersion=task["version"],
        etag=f'"task:{task["version"]}"',
        workflowId=invoice.workflow_id,
        purpose="REVIEW",
        assignmentReason="You own cost center cc-410",
        dueAt="2031-03-05T11:15:30.441Z",
    )
    holds(item["document"], type="SUPPLIER_INVOICE", displayRef="INV-20491", grossAmount="21875.50", currency="SEK")
    assert item["allowedActions"][:2] == ["APPROVE", "REJECT"]
    assert page["nextCursor"] is None
    holds(response.headers, **{"cache-control": "private, no-store", "content-type": "application/json"})


def test_approve(shared, task):
    response = shared.anna.tries_to_approve(task, '"workflow:0"', comment="Checked.", actingUnderDelegationId=None)

    (decision,) = shared.rows("workflow_decisions", "task_snapshot_id = %s", task["taskId"])
    holds(
        ok(response),
        decisionId=str(decision.id),
        taskState="APPROVED",
        taskVersion=task["version"] + 1,
        workflowState="IN_REVIEW",
        workflowVersion=1,
        nextStep={"key": "budget", "position": 2},
    )
    holds(response.headers, etag='"workflow:1"', **{"content-type": "application/json"})


def test_reject(shared, task):
    response = shared.anna.tries_to_reject(task, '"workflow:0"', reasonCode="CODING_INCORRECT", comment="No project.")

    (decision,) = shared.rows("workflow_decisions", "task_snapshot_id = %s", task["taskId"])
    answer = ok(response)
    holds(answer, decisionId=str(decision.id), taskState="REJECTED", workflowState="REJECTED", workflowVersion=1)
    assert answer["resubmission"]["requiresNewDocumentVersion"] is True
    assert (response.headers["etag"], decision.reason_code) == ('"workflow:1"', "CODING_INCORRECT")


def test_history(shared, invoice, task):
    ok(shared.anna.tries_to_approve(task))

    response = shared.anna.get(f"/workflows/{invoice.workflow_id}/history", limit=100)

    answer = ok(response)
    holds(answer, workflowId=invoice.workflow_id, documentVersionNo=1, nextCursor=None)
    assert re.fullmatch("sha256:[0-9a-f]{64}", answer["snapshotHash"])
    assert response.headers["cache-control"] == "private, no-store"
    numbers = [event["sequence"] for event in answer["events"]]
    assert numbers == sorted(set(numbers))
    (approval,) = (event for event in answer["events"] if event["type"] == "TASK_APPROVED")
    assert re.fullmatch(INSTANT, approval["occurredAt"])
    assert approval["actor"]["displayName"] == "Anna"
    holds(approval["facts"], stepKey="substance", actingUnderDelegation=False)


def test_a_stale_version(shared, invoice, task):
    ok(shared.anna.tries_to_approve(task))

    response = shared.bo.tries_to_approve(invoice.task_of("bo"), '"workflow:0"')

    problem = ok(response, 412)
    holds(response.headers, etag='"workflow:1"', **{"content-type": "application/problem+json"})
    holds(problem, status=412, code="stale-version", currentVersion=1)
    assert problem["instance"] == f"urn:request:{response.headers['x-request-id']}"
    assert problem["type"].endswith("stale-version")
    assert problem["title"] != problem["detail"]
