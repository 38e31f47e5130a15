"""The ten exchanges that outside programs are written against, as one story. Answers may carry more fields."""

from tests.support.company import ok
from tests.support.lifecycle import operator
from tests.support.policies import invoice_of, money, standard_template

JSON = {"content-type": "application/json"}
PRIVATE = JSON | {"cache-control": "private, no-store"}
SUBSTANCE = {"key": "substance", "position": 1}


def part_of(found, shape):
    """What `found` has under the names that `shape` has, at every depth."""
    if isinstance(shape, dict):
        return {name: part_of(found[name], inner) for name, inner in shape.items()}
    return found


def answered(response, status, headers, /, **fields):
    body = ok(response, status)
    assert part_of(response.headers, headers) == headers
    assert part_of(body, fields) == fields
    return body


def tagged(version, kind="workflow"):
    return JSON | {"etag": f'"{kind}:{version}"'}


def test_the_ten_exchanges(company, clock):
    clock.freeze("2031-03-03T10:15:30.441Z")
    policy = standard_template()
    policy["steps"][0]["purpose"] = "VERIFY_SUBSTANCE_AND_CODING"
    company.publishes(policy | {"notifications": {"reminders": ["PT24H", "PT48H"]}})
    company.changes("filip", status="SUSPENDED")
    erp, anna, olle, tenant = company.erp, company.anna, company.olle, f"/v1/tenants/{company.slug}"

    def stored(table, condition="true", *params):
        (row,) = company.rows(table, condition, *params)
        return str(row.id)

    # Submit
    invoice = erp.drafts(invoice_of("21875.50 SEK", displayRef="INV-30512"))
    response = erp.post(
        f"{invoice.path}/submit",
        {"documentVersionId": invoice.read()["draftVersionId"]},
        etag='"document:0"',
        headers={"Accept": "application/json, application/problem+json", "X-Request-ID": "req-first"},
    )
    workflow_id = stored("workflow_instances")
    run = f"/workflows/{workflow_id}"
    answered(
        response,
        201,
        tagged(0) | {"location": tenant + run, "x-request-id": "req-first"},
        workflowId=workflow_id,
        documentId=invoice.id,
        documentVersionNo=1,
        state="IN_REVIEW",
        activeStep=SUBSTANCE,
        version=0,
    )
    clock.advance(hours=1)
    other = erp.submits(invoice_of("100.00 SEK"))

    # Inbox
    task_id = invoice.task_of("anna")["taskId"]
    page = answered(anna.get("/inbox", state="actionable", limit=1), 200, PRIVATE)
    item = {
        "taskId": task_id,
        "taskVersion": 0,
        "workflowId": workflow_id,
        "document": {
            "type": "SUPPLIER_INVOICE",
            "displayRef": "INV-30512",
            "grossAmount": "21875.50",
            "currency": "SEK",
        },
        "purpose": "VERIFY_SUBSTANCE_AND_CODING",
        "assignmentReason": "You own cost center cc-410",
        "dueAt": "2031-03-05T10:15:30.441Z",
        "allowedActions": ["APPROVE", "REJECT", "INVESTIGATE"],
    }
    assert [part_of(each, item) for each in page["items"]] == [item]
    response = anna.get("/inbox", state="actionable", limit=1, cursor=page["nextCursor"])
    (second,) = answered(response, 200, PRIVATE, nextCursor=None)["items"]

    # Reject
    response = anna.post(
        f"/tasks/{second['taskId']}/reject",
        {"reasonCode": "CODING_INCORRECT", "comment": "Line 1 has no project."},
        etag='"workflow:0"',
    )
    answered(
        response,
        200,
        tagged(1),
        decisionId=stored("workflow_decisions", "workflow_instance_id = %s", other.workflow_id),
        taskState="REJECTED",
        workflowState="REJECTED",
        workflowVersion=1,
        resubmission={"requiresNewDocumentVersion": True},
    )

    # Investigate
    response = anna.post(
        f"{run}/investigations",
        {"investigatorMembershipId": olle.id, "question": "Did the cable arrive?"},
        etag='"workflow:0"',
    )
    case_id = stored("workflow_investigations")
    answered(response, 201, tagged(1), investigationId=case_id, workflowState="PAUSED", pausedStep=SUBSTANCE)

    # Respond
    answered(
        olle.post(f"/investigations/{case_id}/response", {"response": "Last Friday."}, etag='"workflow:1"'),
        200,
        tagged(2),
        investigationId=case_id,
        investigationState="ANSWERED",
        responseCommentId=stored("workflow_comments", "comment_type = 'INVESTIGATION_RESPONSE'"),
        workflowState="PAUSED",
        workflowVersion=2,
    )

    # Resume
    answered(
        anna.post(f"{run}/resume", {"investigationId": case_id}, etag='"workflow:2"'),
        200,
        tagged(3),
        workflowState="IN_REVIEW",
        investigationState="RESUMED",
        workflowVersion=3,
        activeStep=SUBSTANCE,
        remindersRecalculated=True,
    )

    # Approve
    response = anna.post(
        f"/tasks/{task_id}/approve", {"comment": "All there.", "actingUnderDelegationId": None}, etag='"workflow:3"'
    )
    answered(
        response,
        200,
        tagged(4),
        decisionId=stored("workflow_decisions", "task_snapshot_id = %s", task_id),
        taskState="APPROVED",
        taskVersion=4,
        workflowState="IN_REVIEW",
        workflowVersion=4,
        nextStep={"key": "budget", "position": 2},
    )

    # Delegate
    scope = {
        "documentTypes": ["SUPPLIER_INVOICE"],
        "costCenterRefs": ["cc-410"],
        "maximumAmount": money("30000.00 SEK"),
    }
    response = anna.post(
        "/delegations",
        {
            "delegatorMembershipId": anna.id,
            "delegateMembershipId": company.carl.id,
            "validFrom": "2031-03-10T00:00:00Z",
            "validUntil": "2031-03-22T00:00:00Z",
            "scope": scope,
            "reason": "Winter holiday",
        },
    )
    delegation_id = stored("delegations")
    answered(
        response,
        201,
        tagged(0, "delegation") | {"location": f"{tenant}/delegations/{delegation_id}"},
        delegationId=delegation_id,
        status="SCHEDULED",
        version=0,
    )

    # Override
    company.bo.approves(invoice)
    otto = operator(company)
    response = otto.post(
        f"{run}/override-approval",
        {
            "reasonCode": "PAYMENT_DEADLINE_INCIDENT",
            "reason": "Finance cannot sign in, and the bank closes at noon.",
            "incidentRef": "INC-2031-004",
            "stepUpProofId": ok(otto.post("/step-up-proofs", {"workflowId": workflow_id}), 201)["stepUpProofId"],
            "acknowledgedIncompleteTaskIds": [invoice.task_of("fia")["taskId"]],
        },
        etag='"workflow:5"',
    )
    answered(
        response,
        200,
        tagged(6),
        decisionId=stored("workflow_decisions", "decision_type = 'OVERRIDE_APPROVE'"),
        workflowState="APPROVED",
        approvalMode="EMERGENCY_OVERRIDE",
        bypassedTaskCount=1,
        reviewRequired=True,
    )

    # History
    (row,) = company.rows("workflow_instances", "id = %s", workflow_id)
    history = answered(
        anna.get(f"{run}/history", limit=100),
        200,
        PRIVATE,
        workflowId=workflow_id,
        documentVersionNo=1,
        snapshotHash=f"sha256:{row.snapshot_sha256.hex()}",
        nextCursor=None,
    )
    (entry,) = company.rows("audit_events", "action = 'TASK_APPROVED' and target_id = %s", task_id)
    approval = {
        "sequence": entry.chain_no,
        "type": "TASK_APPROVED",
        "occurredAt": "2031-03-03T11:15:30.441Z",
        "actor": {"displayName": "Anna"},
        "facts": {"stepKey": "substance", "actingUnderDelegation": False},
    }
    assert part_of(next(each for each in history["events"] if each["type"] == "TASK_APPROVED"), approval) == approval
