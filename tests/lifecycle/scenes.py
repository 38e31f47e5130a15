"""The people of the authorization matrix, and for each command a situation in which it can succeed."""

import itertools
import json
from dataclasses import dataclass, field
from datetime import timedelta

from app.kernel.actor import Role
from tests.support import lifecycle, paying, retention
from tests.support.books import Export
from tests.support.company import Company, Document, ok
from tests.support.deliveries import idle_webhook
from tests.support.invoices import ubl_invoice
from tests.support.payments import pain001, payment
from tests.support.policies import claim_of, invoice_of, money, owner, payslip_of, step, template
from tests.support.resources import unused_name
from tests.support.route_table import ALL_SCOPES, sample

# By column. Everyone has the PAYROLL clearance and every scope but `platform`, so only roles and relations differ.
ROLES = {
    "none": [],
    "serv": list(Role),
    "tadm": [Role.TENANT_ADMIN],
    "edit": [Role.POLICY_EDITOR],
    "publ": [Role.POLICY_PUBLISHER],
    "subm": [Role.SUBMITTER],
    "revw": [Role.REVIEWER],
    "wadm": [Role.WORKFLOW_ADMIN],
    "audt": [Role.AUDITOR],
    "intg": [Role.INTEGRATION],
    "recm": [Role.RECORDS_MANAGER],
    "ovrd": [Role.OVERRIDE_OPERATOR],
    "ownr": [Role.SUBMITTER],
    "hold": [Role.REVIEWER],
    "dele": [Role.REVIEWER],
    "invs": [Role.REVIEWER],
    "empl": [],
}
_CENTER = "cc-matrix"
_numbers = itertools.count(10)


class Stage(Company):
    def __init__(self, deployment):
        super().__init__(deployment)
        self.syncs(
            members=[
                {"ref": ref, "subject": ref, "displayName": ref, "employeeRef": f"E-{ref}", "roles": roles}
                | {"clearances": ["PAYROLL"], "kind": "SERVICE" if ref == "serv" else "HUMAN"}
                for ref, roles in ROLES.items()
            ],
            costCenters=[{"ref": _CENTER, "name": "Matrix", "ownerRef": "hold"}],
            authority=[{"ref": ref, "memberRef": ref, "maximumAmount": money("100.00 SEK")} for ref in ROLES],
        )
        only = step("only", owner(), correctableFields=["projectRef"])
        types, cap = ["EXPENSE_CLAIM", "SUPPLIER_INVOICE", "PAYMENT_PROPOSAL"], {"maximumAmount": money("100.00 SEK")}
        self.publishes(template(only, key="purchases", types=types, bulk=cap))
        self.publishes(template(step("only", "hold"), key="pay", types=["PAYSLIP"], employeeAcknowledgement=True))
        self.ids = super().membership_ids()
        self.otto = lifecycle.operator(self)
        ok(lifecycle.delegates(self.hold, self.dele), 201)
        scopes = tuple(scope for scope in ALL_SCOPES if scope != "platform")
        self.tokens = {ref: deployment.issuer.mint(ref, scopes, "mfa") for ref in ROLES}

    def membership_ids(self):
        return self.ids


@dataclass
class Scene:
    """What a request needs: path parameters, the tag of each kind, and the document they belong to."""

    stage: Stage
    ids: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    document: Document | None = None


def _of(stage, document, **ids):
    read = document.read()
    scene = Scene(stage, {"documentId": document.id, **ids}, {"document": read["etag"]}, document)
    scene.ids["documentVersionId"] = read["draftVersionId"]
    if read["workflow"]:
        run = ok(stage.ownr.get(f"/workflows/{read['workflow']['workflowId']}"))
        scene.ids |= {"workflowId": run["workflowId"], "taskId": run["tasks"][0]["taskId"]}
        scene.ids |= {"investigationId": run["investigation"]["investigationId"]} if run["investigation"] else {}
        scene.tags["workflow"] = run["etag"]
    return scene


def _claim(center=_CENTER):
    return claim_of("100.00 SEK", employee="empl", costCenterRef=center)


def _asked(stage, body):
    document = stage.ownr.submits(body)
    ok(lifecycle.asks(stage.hold, document, stage.invs), 201)
    return document


def _resumed(stage, body):
    """With its question behind it, so that the investigator has a part in it."""
    document = _asked(stage, body)
    ok(lifecycle.on_investigation(stage.hold, document, "withdraw", reason="No need."))
    return document


def _approved(stage, body):
    document = _resumed(stage, body)
    ok(stage.hold.tries_to_approve(document.task_of("hold")))
    return document


def anything(stage):
    names = dict.fromkeys(("ref", "roleKey", "groupRef", "documentType"), unused_name())
    return Scene(stage, names)


def webhook(stage):
    made = idle_webhook(stage.erp)
    return Scene(stage, {"webhookId": made["webhookId"]}, {"webhook": made["etag"]})


def reachable(stage):
    if stage.rows("memberships", "ref = 'none' and email is null"):
        stage.syncs(members=[{"ref": ref, "email": f"{ref}@acme.example"} for ref in ROLES])
    return Scene(stage)


def retained(stage):
    policy, hold = retention.keeps(stage.recm, "RECEIPT", "P7Y"), retention.holds(stage.recm, supplierRef="in-dispute")
    return Scene(stage, {"retentionPolicyId": policy["retentionPolicyId"], "legalHoldId": hold["legalHoldId"]})


def exported(stage):
    return Scene(stage, {"exportId": Export(stage.audt, "ageing").id})


def overdue(stage):
    return Scene(stage, retention.request_for_an_old_draft(stage.recm, stage.ownr))


def builtin(stage):
    return Scene(stage, {"documentType": "RECEIPT"})


def draft(stage):
    return _of(stage, stage.ownr.drafts(_claim()))


def attached(stage):
    document = stage.ownr.drafts(_claim())
    file = ok(stage.ownr.post(f"{document.path}/attachments?filename=note.txt", content=b"A note."), 201)
    return _of(stage, document, attachmentId=file["attachmentId"])


def duplicate(stage):
    same = {"displayRef": unused_name(), "employeeRef": "E-empl", "costCenterRef": _CENTER}
    stage.ownr.submits(invoice_of("100.00 SEK", **same))
    return _of(stage, stage.ownr.drafts(invoice_of("100.00 SEK", **same)))


def unroutable(stage):
    center = {"ref": unused_name(), "name": "Without an owner"}
    stage.syncs(costCenters=[center])
    refused = ok(stage.ownr.tries_to_submit(_claim(center["ref"])), 422)
    stage.syncs(costCenters=[center | {"ownerRef": "hold"}])
    return _of(stage, Document(stage.ownr, refused["documentId"]))


def in_review(stage):
    return _of(stage, _resumed(stage, _claim()))


def commented(stage):
    """By the holder."""
    scene = in_review(stage)
    comment = stage.hold.post(f"/workflows/{scene.ids['workflowId']}/comments", {"body": "See the file."})
    scene.ids["commentId"] = ok(comment, 201)["commentId"]
    return scene


def on_hold(stage):
    document = _resumed(stage, _claim())
    ok(lifecycle.on_document(stage.wanda, document, "hold"))
    return _of(stage, document)


def proved(stage):
    scene = in_review(stage)
    signed_in = {"Authorization": f"Bearer {stage.tokens['ovrd']}"}
    proof = stage.ovrd.post("/step-up-proofs", {"workflowId": scene.ids["workflowId"]}, headers=signed_in)
    scene.ids["stepUpProofId"] = ok(proof, 201)["stepUpProofId"]
    return scene


def asked(stage):
    return _of(stage, _asked(stage, _claim()))


def answered(stage):
    document = _asked(stage, _claim())
    ok(lifecycle.on_investigation(stage.invs, document, "response", response="Yes."))
    return _of(stage, document)


def approved(stage):
    return _of(stage, _approved(stage, _claim()))


def payable(stage):
    document = _approved(stage, claim_of("1000.00 SEK", "empl", costCenterRef=_CENTER, payeeAccounts=[paying.IBAN]))
    return Scene(stage, {"documentId": document.id, **paying.approval_of(document)}, document=document)


def proposed(stage):
    body = paying.proposal_of(paying.line(None), costCenterRef=_CENTER, employeeRef="E-empl")
    return _of(stage, _approved(stage, body))


def released(stage):
    scene = payable(stage)
    scene.ids |= ok(paying.releases(stage.erp, scene.document), 201)
    return scene


def failed(stage):
    return Scene(stage, {"caseId": paying.fails(stage.erp, payable(stage).document)})


def overridden(stage):
    document = _resumed(stage, _claim())
    return _of(stage, document, overrideId=ok(lifecycle.overrides(stage.otto, document))["overrideId"])


def payslip(stage):
    document = _approved(stage, payslip_of("100.00 SEK", employee="empl"))
    waiting = ok(stage.empl.get("/payslip-acknowledgements"))["items"]
    (own,) = (each for each in waiting if each["documentId"] == document.id)
    return Scene(stage, {"acknowledgementId": own["acknowledgementId"]}, {"task": own["etag"]})


def disputed(stage):
    scene = payslip(stage)
    path = f"/payslip-acknowledgements/{scene.ids['acknowledgementId']}/dispute"
    scene.tags["task"] = ok(stage.empl.post(path, {"reason": "Too little."}, etag=scene.tags["task"]))["etag"]
    return scene


def delegated(stage):
    made = ok(lifecycle.delegates(stage.hold, stage.dele, starts_in_days=2 * next(_numbers), days=1), 201)
    return Scene(stage, {"delegationId": made["delegationId"]}, {"delegation": made["etag"]})


def leaver(stage):
    return Scene(stage, {"memberRef": stage.hires(unused_name())[0].ref})


def _definition(key=None):
    return template(step("only", "anna"), key=key or unused_name(), types=["TIME_REPORT"], priority=next(_numbers))


def _of_template(stage, version):
    ids = {name: version[name] for name in ("templateKey", "versionNo")}
    return Scene(stage, ids, {"template": version["etag"]})


def policy_draft(stage):
    return _of_template(stage, stage.drafts_template(_definition()))


def policy_live(stage):
    return _of_template(stage, stage.publishes(_definition()))


def policy_earlier(stage):
    key = stage.publishes(_definition())["templateKey"]
    stage.publishes(_definition(key))
    return _of_template(stage, ok(stage.paula.get(f"/templates/{key}/versions/1")))


def backtest(stage):
    """Started by the policy editor."""
    started = stage.edit.post("/policy/backtests", {"drafts": [policy_draft(stage).ids]})
    return Scene(stage, {"operationId": ok(started, 202)["operationId"]})


def _window(stage):
    start = stage.deployment.clock() + timedelta(days=2 * next(_numbers))
    return {"validFrom": start.isoformat(), "validUntil": (start + timedelta(days=1)).isoformat()}


def _items(scene):
    return {"items": [{"taskId": scene.ids["taskId"], "etag": scene.tags["workflow"]}], "comment": "Checked."}


def _drafting(key=None):
    return {"definition": _definition(key), "changeNote": "For a test."}


# By operation id: the fields that the schema's least body lacks or gets wrong. A field named like an id gets that id.
FIELDS = {
    "create_document": lambda scene: _claim(),
    "save_draft": lambda scene: {"content": _claim()["content"] | {"projectRef": "P-1"}},
    "release_payment": lambda scene: paying.transfer(),
    "acknowledge_document": lambda scene: {"state": "FAILED"},
    "bulk_approve": _items,
    "bulk_reject": _items,
    "correct_document": lambda scene: {"content": _claim()["content"] | {"projectRef": "P-1"}},
    "reassign_task": lambda scene: {"toMembershipId": scene.stage.carl.id},
    "add_approver": lambda scene: {"membershipId": scene.stage.carl.id},
    "open_investigation": lambda scene: {"investigatorMembershipId": scene.stage.olle.id},
    "reassign_investigation": lambda scene: {"investigatorMembershipId": scene.stage.olle.id},
    "create_delegation": lambda scene: (
        {"delegatorMembershipId": scene.stage.hold.id, "delegateMembershipId": scene.stage.carl.id}
        | _window(scene.stage)
    ),
    "override_approval": lambda scene: {"acknowledgedIncompleteTaskIds": [scene.ids["taskId"]]},
    "put_member": lambda scene: {"subject": unused_name(), "displayName": "New"},
    "put_legal_entity": lambda scene: {"name": "New", "currency": "SEK"},
    "put_cost_center": lambda scene: {"name": "New"},
    "put_calendar": lambda scene: {"name": "New"},
    "put_grant": lambda scene: {"memberRef": "carl", "maximumAmount": money("1.00 SEK")},
    "create_template_version": lambda scene: _drafting(),
    "edit_template_version": lambda scene: _drafting(scene.ids["templateKey"]),
    "place_legal_hold": lambda scene: {"supplierRef": "in-dispute"},
    "start_erasure": lambda scene: scene.ids,
    "start_backtest": lambda scene: {"drafts": [scene.ids]},
}
# By operation id: the file, and the query.
FILES = {
    "upload_attachment": lambda: ("A note.", {"filename": "note.txt"}),
    "upload_comment_attachment": lambda: ("A note.", {"filename": "note.txt"}),
    "import_document": lambda: (ubl_invoice(unused_name()), {"legalEntityRef": "entity-se"}),
    "release_file": lambda: (pain001([payment("1000.00")]), {"paymentRef": "pay-1"}),
    "import_members": lambda: ("ref,name\nolle,Olle\n", {"timeZone": "UTC"}),
    "import_cost_centers": lambda: ("ref,name\ncc-410,IT\n", {"timeZone": "UTC"}),
    "import_authority": lambda: ("ref,limit\nhold,100\n", {"timeZone": "UTC"}),
    "import_exchange_rates": lambda: ("Date,SEK\n2026-12-23,11.00\n", {}),
    "import_template": lambda: (json.dumps(_definition()), {"changeNote": "For a test."}),
}


def send(operation, scene, column):
    stage, name, terms = scene.stage, operation.route.operation_id, operation.terms
    headers = {"Authorization": f"Bearer {stage.tokens[column]}", "Idempotency-Key": unused_name()}
    if terms.if_match:
        headers["If-Match"] = scene.tags[terms.if_match[0]]
    options = {}
    if terms.takes_file:
        options["content"], options["params"] = FILES[name]()
    elif operation.body_schema:
        least = {key: scene.ids.get(key, value) for key, value in sample(operation.body_schema).items()}
        options["json"] = least | (FIELDS[name](scene) if name in FIELDS else {})
    path = operation.route.path_format.format_map({"slug": stage.slug, "tenantSlug": stage.slug} | scene.ids)
    return stage.http.request(operation.method, path, headers=headers, **options)
