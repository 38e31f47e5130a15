"""A move of the model as a request to the service. Tags come from the model, so a wrong one is refused."""

import uuid
from dataclasses import dataclass, field
from datetime import timedelta

from tests.model.spec.policies import INVOICE, PAYSLIP, definition, given, sek
from tests.model.spec.state import SECOND_OPERATOR_ABOVE
from tests.support.company import Company, Person, ok

REASON = {"reason": "For a good reason."}
SCOPES = ("read", "submit", "decide", "admin", "audit", "integrate", "override")


@dataclass
class Request:
    path: str
    body: dict | None = None
    etag: str | None = None
    # The status of a success.
    status: int = 200
    method: str = "POST"
    # Who sends it when the move has no actor.
    sender: str = "admin"
    acr: str | None = "mfa"
    key: str = field(default_factory=lambda: str(uuid.uuid4()))


def _tag(kind, subject, stale):
    """A stale tag is the one before, where there was one."""
    return f'"{kind}:{abs(subject.tag - 1) if stale else subject.tag}"'


def _member(member):
    clearances = ["PAYROLL"] * member.cleared
    entry = {"ref": member.ref, "subject": member.ref, "displayName": member.ref.title()}
    person = {"employeeRef": f"E-{member.ref}"} if member.human else {"kind": "SERVICE"}
    return entry | person | {"roles": sorted(member.roles), "clearances": clearances}


def _grant(member, limit):
    return {"ref": f"{member.ref}-limit", "memberRef": member.ref, "maximumAmount": sek(limit), "status": "ACTIVE"}


def content_json(name, employee, content):
    common = {"legalEntityRef": "entity-se", "grossAmount": f"{content.amount}.00", "currency": "SEK"}
    if employee:
        # A period of its own, and below a supplier and a number, so that no document is flagged for resembling another.
        year = 2026 + int(name.removeprefix("doc"))
        return common | {"employeeRef": f"E-{employee}", "periodStart": f"{year}-01-01", "periodEnd": f"{year}-01-31"}
    lines = [{"amount": "1.00", "description": content.wording}]
    lines += [{"amount": "1.00", "costCenterRef": content.split}] * bool(content.split)
    return common | {"displayRef": name, "supplierRef": f"of-{name}", "costCenterRef": content.center, "lines": lines}


class Wire:
    """A fresh tenant that starts as the model does. It has one method for each of the model's commands."""

    def __init__(self, deployment, world):
        self.world, self.epoch = world, deployment.clock.freeze()
        officials = {"paula": "policy-editor", "petra": "policy-publisher"}
        directory = {
            "settings": {"secondOperatorAbove": sek(SECOND_OPERATOR_ABOVE)},
            "legalEntities": [{"ref": "entity-se", "name": "Acme AB", "currency": "SEK", "timeZone": "UTC"}],
            "members": [
                *map(_member, world.people),
                *({"ref": ref, "subject": ref, "displayName": ref, "roles": [key]} for ref, key in officials.items()),
            ],
            "costCenters": [{"ref": ref, "ownerRef": owner and owner.ref} for ref, owner in world.owners.items()],
            "authority": [_grant(member, member.grant) for member in world.people if member.grant],
        }
        self.company = Company(deployment, directory)
        self.ids = self.company.membership_ids()
        for policy in world.policies.values():
            self.company.publishes(definition(policy))

    def request(self, move):
        return getattr(self, move.name)(**move.arguments)

    def send(self, actor, request, query=""):
        person = Person(self.company, actor.ref if actor else request.sender, SCOPES, request.acr)
        return person.request(request.method, request.path + query, request.body, etag=request.etag, key=request.key)

    def get(self, actor, path, **parameters):
        return Person(self.company, actor.ref, SCOPES, "mfa").get(path, **parameters)

    def _on_document(self, document, path, body, stale, **more):
        return Request(f"/documents/{document.id}{path}", body, _tag("document", document, stale), **more)

    def _on_run(self, run, path, body, stale, status=200):
        return Request(f"/workflows/{run.id}/{path}", body, _tag("workflow", run, stale), status)

    def _on_task(self, task, path, body, tag, stale, status=200):
        return Request(f"/tasks/{task.id}/{path}", body, _tag(tag, task if tag == "task" else task.run, stale), status)

    def _on_case(self, case, path, body, stale):
        return Request(f"/investigations/{case.id}/{path}", body, _tag("workflow", case.run, stale))

    def _on_payslip(self, run, path, body, stale):
        asked = run.acknowledgement
        return Request(f"/payslip-acknowledgements/{asked.id}/{path}", body, _tag("task", asked, stale))

    def create(self, owner, content, submit, employee=None):
        name = f"doc{len(self.world.documents) + 1}"
        body = {"documentType": PAYSLIP if employee else INVOICE, "externalRef": name, "ownerRef": owner.ref}
        body |= {"content": content_json(name, employee, content), "submit": submit}
        return Request("/documents", body, status=201)

    def edit(self, document, content, stale=False):
        body = {"content": content_json(document.name, document.employee, content)}
        return self._on_document(document, "/draft", body, stale, method="PUT")

    def submit(self, document, stale=False):
        read = self.get(self.world.members["walter"], f"/documents/{document.id}").json()
        version_id = read.get("draftVersionId") or read.get("currentVersionId") or str(uuid.uuid4())
        return self._on_document(document, "/submit", {"documentVersionId": version_id}, stale, status=201)

    def delete(self, document, stale=False):
        return self._on_document(document, "", None, stale, method="DELETE", status=204)

    def cancel_document(self, document, stale=False):
        return self._on_document(document, "/cancel", REASON, stale)

    def amend(self, document, stale=False):
        return self._on_document(document, "/amend", REASON, stale)

    def withdraw(self, run, stale=False):
        return self._on_run(run, "withdraw", REASON, stale)

    def cancel(self, run, stale=False):
        return self._on_run(run, "cancel", REASON, stale)

    def migrate(self, run, stale=False):
        return self._on_run(run, "migrate", REASON, stale, 201)

    def comment(self, run, restricted):
        body = {"body": "Noted.", "visibility": "ADMIN_AND_AUDIT" if restricted else "WORKFLOW_PARTICIPANTS"}
        return Request(f"/workflows/{run.id}/comments", body, status=201)

    def approve(self, task, tag, stale=False):
        return self._on_task(task, "approve", {}, tag, stale)

    def reject(self, task, tag, final, stale=False, why="Wrong project."):
        body = {"comment": why, "disposition": "FINAL" if final else "RETURN"}
        return self._on_task(task, "reject", body, tag, stale)

    def correct(self, task, content, tag, stale=False):
        document = task.run.document
        body = REASON | {"content": content_json(document.name, document.employee, content)}
        return self._on_task(task, "corrections", body, tag, stale, 201)

    def reassign(self, task, to, tag, stale=False):
        return self._on_task(task, "reassign", REASON | {"toMembershipId": self.ids[to.ref]}, tag, stale)

    def add_approver(self, run, step, to, stale=False):
        body = REASON | {"membershipId": self.ids[to.ref], "stepKey": step.rule.key}
        return self._on_run(run, "approvers", body, stale, 201)

    def investigate(self, run, to, stale=False):
        body = {"investigatorMembershipId": self.ids[to.ref], "question": "Is this ours?"}
        return self._on_run(run, "investigations", body, stale, 201)

    def respond(self, case, stale=False):
        return self._on_case(case, "response", {"response": "It is."}, stale)

    def resume(self, case, stale=False):
        return self._on_run(case.run, "resume", {"investigationId": case.id}, stale)

    def withdraw_investigation(self, case, stale=False):
        return self._on_case(case, "withdraw", REASON, stale)

    def reassign_investigation(self, case, to, stale=False):
        return self._on_case(case, "reassign", REASON | {"investigatorMembershipId": self.ids[to.ref]}, stale)

    def step_up(self, run, second_factor):
        return Request("/step-up-proofs", {"workflowId": run.id}, status=201, acr="mfa" if second_factor else None)

    def override(self, run, proof, tasks, stale=False):
        body = REASON | {"reasonCode": "OUTAGE", "incidentRef": "INC-1", "stepUpProofId": proof.id}
        body["acknowledgedIncompleteTaskIds"] = [task.id for task in tasks]
        return self._on_run(run, "override-approval", body, stale)

    def review_override(self, run, stale=False):
        body = {"verdict": "JUSTIFIED", "comment": "A real outage."}
        return Request(f"/overrides/{run.override.id}/review", body, _tag("workflow", run, stale))

    def acknowledge(self, run, stale=False):
        return self._on_payslip(run, "acknowledge", {}, stale)

    def dispute(self, run, stale=False):
        return self._on_payslip(run, "dispute", REASON, stale)

    def resolve_dispute(self, run, stale=False):
        return self._on_payslip(run, "resolve", REASON, stale)

    def delegate(self, delegator, to, begins, lasts, kind=None, center=None, limit=None):
        now = self.epoch + timedelta(seconds=self.world.now)
        body = {
            "delegatorMembershipId": self.ids[delegator.ref],
            "delegateMembershipId": self.ids[to.ref],
            "validFrom": (now + timedelta(seconds=begins)).isoformat(),
            "validUntil": (now + timedelta(seconds=max(begins, 0) + lasts)).isoformat(),
            "scope": given(
                documentTypes=kind and [kind], costCenterRefs=center and [center], maximumAmount=limit and sek(limit)
            ),
        }
        return Request("/delegations", REASON | body, status=201)

    def revoke(self, delegation, stale=False):
        return Request(f"/delegations/{delegation.id}", None, _tag("delegation", delegation, stale), 204, "DELETE")

    def bulk_approve(self, items):
        listed = [{"taskId": task.id, "etag": _tag("task", task, stale)} for task, stale in items]
        return Request("/tasks/bulk-approve", {"items": listed})

    def bulk_reject(self, items):
        return Request("/tasks/bulk-reject", self.bulk_approve(items).body | {"comment": "Wrong period."})

    def offboard(self, leaver, successor):
        return Request("/offboardings", REASON | given(memberRef=leaver.ref, successorRef=successor and successor.ref))

    def set_member(self, member, status, roles, cleared):
        entry = {"ref": member.ref, "status": status, "roles": roles, "clearances": ["PAYROLL"] * cleared}
        return Request("/directory/sync", {"members": [entry]})

    def set_owner(self, center, member):
        return Request("/directory/sync", {"costCenters": [{"ref": center, "ownerRef": member.ref}]})

    def set_grant(self, member, limit):
        return Request("/directory/sync", {"authority": [_grant(member, limit)]})

    def publish(self, policy):
        draft = ok(self.company.paula.post("/templates", {"definition": definition(policy), "changeNote": "New."}), 201)
        path = f"/templates/{draft['templateKey']}/versions/{draft['versionNo']}/publish"
        return Request(path, {}, draft["etag"], sender="petra")
