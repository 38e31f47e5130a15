"""What the ids in addresses name. A route with a new path parameter needs a line in RESOURCES."""

import secrets
import uuid
from functools import cached_property, partial

from tests.support import paying, retention
from tests.support.books import Export
from tests.support.company import ok
from tests.support.deliveries import idle_webhook
from tests.support.policies import invoice_of, money, payslip_of, step, template


class Resources:
    """Things of one tenant that belong together, each made when it is first asked for.

    The tenant has the standard template, and the member `omni`, who holds every role and sends the requests.
    """

    def __init__(self, company):
        self.company = company

    @cached_property
    def invoice(self):
        return self.company.erp.submits(invoice_of("100.00 SEK"))

    @cached_property
    def template_key(self):
        return self.company.drafts_template(template(step("only", "anna"), key=unused_name()))["templateKey"]

    @cached_property
    def document_type(self):
        key = unused_name()
        answer = self.company.omni.put(f"/document-types/{key}", {"displayName": "Contract"})
        assert answer.is_success, answer.text
        return key

    @cached_property
    def directory_name(self):
        """The ref of an entry in every section of the directory, and the name of a role and a group."""
        ref = unused_name()
        named = [{"ref": ref, "name": ref}]
        self.company.syncs(
            members=[{"ref": ref, "subject": ref, "displayName": ref, "roles": [ref], "groups": [ref]}],
            legalEntities=[named[0] | {"currency": "SEK"}],
            costCenters=named,
            calendars=named,
            authority=[{"ref": ref, "memberRef": ref, "maximumAmount": money("1.00 SEK")}],
        )
        return ref

    @cached_property
    def webhook(self):
        return idle_webhook(self.company.omni)

    @cached_property
    def backtest(self):
        body = {"drafts": [{"templateKey": self.template_key, "versionNo": 1}]}
        return ok(self.company.omni.post("/policy/backtests", body), 202)

    @cached_property
    def export(self):
        return Export(self.company.omni, "ageing").written()

    @cached_property
    def delegation(self):
        delegator, delegate = self.company.hires(unused_name(), unused_name())
        body = {"delegateMembershipId": delegate.id, "validUntil": "2999-01-01T00:00:00Z", "reason": "Away."}
        return ok(delegator.post("/delegations", body), 201)

    @cached_property
    def investigation(self):
        run = self.invoice.workflow
        body = {"investigatorMembershipId": self.company.omni.id, "question": "Was it delivered?"}
        return ok(self.company.anna.post(f"/workflows/{run['workflowId']}/investigations", body, etag=run["etag"]), 201)

    @cached_property
    def override(self):
        self.company.syncs(authority=[{"ref": "omni", "memberRef": "omni", "maximumAmount": money("100.00 SEK")}])
        run = self.company.erp.submits(invoice_of("100.00 SEK")).workflow
        # A new token, since a step-up has to be recent.
        token = self.company.deployment.issuer.mint("omni", ("override",), "mfa")
        post = partial(self.company.omni.post, headers={"Authorization": f"Bearer {token}"})
        body = {
            "reasonCode": "OUTAGE",
            "reason": "Nobody can sign in.",
            "incidentRef": "INC-1",
            "stepUpProofId": ok(post("/step-up-proofs", {"workflowId": run["workflowId"]}), 201)["stepUpProofId"],
            "acknowledgedIncompleteTaskIds": [task["taskId"] for task in run["tasks"]],
        }
        return ok(post(f"/workflows/{run['workflowId']}/override-approval", body, etag=run["etag"]))

    @cached_property
    def acknowledgement(self):
        asking = template(step("payroll", "hanna"), key="payroll", types=["PAYSLIP"], employeeAcknowledgement=True)
        self.company.publishes(asking)
        self.company.hanna.approves(self.company.pia.submits(payslip_of("100.00 SEK", employee="omni")))
        return ok(self.company.omni.get("/payslip-acknowledgements"))["items"][0]

    @cached_property
    def release(self):
        return ok(paying.releases(self.company.erp, paying.payable_in(self.company)), 201)

    @cached_property
    def remediation_case(self):
        return paying.fails(self.company.erp, paying.payable_in(self.company))

    @cached_property
    def erasure(self):
        omni = self.company.omni
        return ok(omni.post("/erasures", retention.request_for_an_old_draft(omni, self.company.erp)), 202)[
            "operationId"
        ]

    @cached_property
    def comment(self):
        return ok(self.company.omni.post(f"/workflows/{self.invoice.workflow_id}/comments", {"body": "See."}), 201)

    @cached_property
    def attachment(self):
        path = f"/workflows/{self.invoice.workflow_id}/comments/{self.comment['commentId']}/attachments"
        return ok(self.company.omni.post(f"{path}?filename=note.txt", content=b"A note."), 201)


# By path parameter: a value that names something in this tenant and nothing in any other.
RESOURCES = {
    "documentId": lambda own: own.invoice.id,
    "workflowId": lambda own: own.invoice.workflow_id,
    "taskId": lambda own: own.invoice.task_of("anna")["taskId"],
    "templateKey": lambda own: own.template_key,
    "documentType": lambda own: own.document_type,
    "ref": lambda own: own.directory_name,
    "roleKey": lambda own: own.directory_name,
    "groupRef": lambda own: own.directory_name,
    "commentId": lambda own: own.comment["commentId"],
    "attachmentId": lambda own: own.attachment["attachmentId"],
    "operationId": lambda own: own.backtest["operationId"],
    "exportId": lambda own: own.export.id,
    "retentionPolicyId": lambda own: retention.keeps(own.company.omni, "RECEIPT", "P7Y")["retentionPolicyId"],
    "legalHoldId": lambda own: retention.holds(own.company.omni, supplierRef="in-dispute")["legalHoldId"],
    "erasureId": lambda own: own.erasure,
    "delegationId": lambda own: own.delegation["delegationId"],
    "investigationId": lambda own: own.investigation["investigationId"],
    "releaseId": lambda own: own.release["releaseId"],
    "caseId": lambda own: own.remediation_case,
    "webhookId": lambda own: own.webhook["webhookId"],
    "overrideId": lambda own: own.override["overrideId"],
    "acknowledgementId": lambda own: own.acknowledgement["acknowledgementId"],
}

# Path parameters that pick a part of another resource, or are the same in every tenant: a value that exists.
QUALIFIERS = {"tenantSlug": "any-tenant", "versionNo": 1}

# Path parameters whose values exist once they are named, so an unknown one is empty rather than missing.
NEVER_MISSING = {"roleKey", "groupRef"}
# Path parameters whose values the caller chooses, so a PUT to an unknown one creates it.
CHOSEN = {"ref", "documentType", *NEVER_MISSING}


def unused_name():
    """Valid as a ref, a key and a code."""
    return f"X{secrets.token_hex(6).upper()}"


def unknown_like(value):
    try:
        uuid.UUID(str(value))
    except ValueError:
        return unused_name()
    return str(uuid.uuid4())
