"""The commands between submit and outcome, in few words. Each gives the response, refused or not."""

from datetime import timedelta

from app.commands.jobs import document_jobs
from app.workers.supervisor import Workers
from tests.support.company import ok
from tests.support.policies import money


def on_run(person, document, command, etag=None, **body):
    """POST to /workflows/{id}/<command>, with the run's current tag."""
    run = document.read()["workflow"]
    return person.post(f"/workflows/{run['workflowId']}/{command}", body, etag=etag or run["etag"])


def on_document(person, document, command, reason="For a reason."):
    return person.post(f"{document.path}/{command}", {"reason": reason}, etag=document.read()["etag"])


def asks(person, document, investigator, question="Is line 3 for P-18?"):
    return on_run(person, document, "investigations", investigatorMembershipId=investigator.id, question=question)


def on_investigation(person, document, command, **body):
    run = document.workflow
    return person.post(f"/investigations/{run['investigation']['investigationId']}/{command}", body, etag=run["etag"])


def resumes(person, document):
    return on_run(person, document, "resume", investigationId=document.workflow["investigation"]["investigationId"])


def delegates(person, delegate, *, days=7, starts_in_days=None, by=None, **scope):
    now = person.company.deployment.clock()
    body = {
        "delegatorMembershipId": person.id,
        "delegateMembershipId": delegate.id,
        "validFrom": (now + timedelta(days=starts_in_days or -1)).isoformat(),
        "validUntil": (now + timedelta(days=(starts_in_days or 0) + days)).isoformat(),
        "scope": scope,
        "reason": "Planned leave",
    }
    return (by or person).post("/delegations", body)


def revokes(person, delegation):
    return person.request("DELETE", f"/delegations/{delegation['delegationId']}", etag=delegation["etag"])


def reassigns(person, task, to, reason="Away this week."):
    return person.post(
        f"/tasks/{task['taskId']}/reassign", {"toMembershipId": to.id, "reason": reason}, etag=task["etag"]
    )


def adds(person, document, approver, **body):
    return on_run(person, document, "approvers", membershipId=approver.id, reason="Knows the project.", **body)


def corrects(person, document, task=None, **changes):
    task, content = task or person.task_for(document), document.read()["content"] | changes
    return person.post(
        f"/tasks/{task['taskId']}/corrections", {"content": content, "reason": "Miscoded."}, etag=task["etag"]
    )


def grants(company, ref, amount, **limits):
    company.syncs(authority=[{"ref": f"{ref}-limit", "memberRef": ref, "maximumAmount": money(amount), **limits}])


def operator(company, ref="otto", limit="1000000.00 SEK"):
    """A new override operator, who has just signed in with a second factor."""
    (person,) = company.hires(ref, roles=["override-operator"])
    if limit:
        grants(company, ref, limit)
    return person.with_token("read", "override", acr="mfa")


def override_request(person, document):
    """A correct request, with a fresh proof."""
    run = document.workflow
    proof = ok(person.post("/step-up-proofs", {"workflowId": run["workflowId"]}), 201)
    return {
        "reasonCode": "PAYMENT_DEADLINE_INCIDENT",
        "reason": "The bank's cut-off is in ten minutes.",
        "incidentRef": "INC-71",
        "stepUpProofId": proof["stepUpProofId"],
        "acknowledgedIncompleteTaskIds": [
            task["taskId"] for task in run["tasks"] if task["required"] and task["state"] in ("PENDING", "ACTIONABLE")
        ],
    }


def overrides(person, document, **changes):
    return on_run(person, document, "override-approval", **override_request(person, document) | changes)


def in_bulk(person, tasks, command="approve", query="", key=None, **body):
    items = [{"taskId": task["taskId"], "etag": task["etag"]} for task in tasks]
    return person.post(f"/tasks/bulk-{command}{query}", {"items": items, **body}, key=key)


def blocked(person):
    return {item["workflowId"]: item for item in ok(person.get("/workflows", blocked="true", limit=200))["items"]}


def run_timers(deployment):
    """Do every job that is due by the deployment's clock."""
    with deployment.database("worker") as db:
        Workers(db, kafka=None, handlers=document_jobs()).drain()


def happenings(document, *types):
    return [event for event in document.history if event["type"] in types]
