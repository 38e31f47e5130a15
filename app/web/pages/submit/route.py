"""The last look before submitting: who will be asked, or why nobody can be."""

from dataclasses import dataclass
from uuid import UUID

from starlette.responses import Response

from app.attachments import rules as scans
from app.attachments.model import Attachment
from app.authz.model import Sight
from app.compiler.errors import CannotRoute
from app.compiler.model import Snapshot
from app.db.idempotency import Reply
from app.db.operations import Operation
from app.db.tx import Tx
from app.execution.service import sight, submit, when_clean
from app.intake.model import Document, Draft
from app.intake.rules import rights
from app.intake.service import access, attachments
from app.kernel.actor import Actor, Role
from app.kernel.refusal import Invalid, Refusal
from app.policy.service import current as policies
from app.web import words
from app.web.errors import MalformedForm
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.submit import choices
from app.web.routing import Pages

pages = Pages(roles=[*rights.SUBMITTERS, Role.WORKFLOW_ADMIN])

_POLICY = N_("This is a gap in the approval policy, not in your document. An administrator has to close it.")
# What it means to the person who submits, and whether an administrator can help.
_ADVICE = {
    "no-matching-rule": (N_("No approval rule covers this document. Check its company and coding."), True),
    "no-eligible-approver": (N_("Nobody may approve one of the steps. Check the cost centre and the amount."), True),
    "no-exchange-rate": (N_("There is no recent exchange rate for this currency. An administrator can add one."), True),
    "possible-duplicate": (
        N_("Another document has this supplier and number. If this is no copy, have it cleared."),
        True,
    ),
    "missing-fact": (N_("The policy needs a fact that is not filled in."), False),
    "attachment-required": (N_("The policy needs a file with this document."), False),
    "attachment-infected": (N_("A file holds malware. Remove it."), False),
    "attachment-unscannable": (N_("A file cannot be checked for malware. Remove it."), False),
    "validation-failed": (N_("Some of the facts no longer hold. Open the document and correct them."), False),
    "unpayable-lines": (N_("Some of the lines cannot be paid."), False),
}


@dataclass(frozen=True, slots=True)
class Obstacle:
    advice: str
    details: list[str]
    for_administrators: bool


@dataclass(frozen=True, slots=True)
class Outlook:
    document: Document
    draft: Draft
    kind_name: str
    files: list[Attachment]
    plan: Snapshot | None
    obstacle: Obstacle | None
    may_submit: bool


@pages.get("/submit/{document_id:uuid}/route")
def route(page: Page, document_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> Outlook | None:
        seen = sight.read_document(tx, actor, document_id)
        document, draft = seen.document, access.draft_of(tx, document_id)
        if draft is None or seen.sight is not Sight.FULL or rights.against_editing(actor, document):
            return None
        files = attachments.of_draft(tx, document)
        try:
            outcome = scans.against_unsafe(files) or submit.preview(tx, actor, document, draft)
        except (CannotRoute, Invalid) as refusal:
            outcome = refusal
        plan, obstacle = (None, _obstacle(outcome)) if isinstance(outcome, Refusal) else (outcome, None)
        name = choices.name_of(policies.policy(tx).types[document.document_type])
        may_submit = not rights.against_submitting(actor, document, has_draft=True)
        return Outlook(document, draft, name, files, plan, obstacle, may_submit)

    if (outlook := page.read(query)) is None:
        return page.redirect(f"/submit/{document_id}")
    return page.render("submit/route.html", outlook=outlook, scanning=bool(scans.against_waiting(outlook.files)))


@pages.post("/submit/{document_id:uuid}/route", again=route)
def submit_draft(page: Page, document_id: UUID) -> Response:
    """Asking for help is a submission too: its refusal is what puts the draft in the administrators' list."""
    try:
        version_id = UUID(page.form.get("versionId"))
    except ValueError:
        raise MalformedForm from None

    def act(tx: Tx, actor: Actor, document: Document) -> Reply | Refusal:
        outcome = when_clean.submit_when_clean(tx, actor, document, page.form.tag, version_id)
        if isinstance(outcome, Refusal):
            if "_forHelp" not in page.form:
                return outcome
            notice = _("The administrators now see it among the documents that cannot be routed.")
            return page.done(f"/submit/{document_id}/route", notice, document_id=document_id)
        if isinstance(outcome, Operation):
            notice = _("It will be submitted as soon as its files have been checked for malware.")
        else:
            notice = _("Submitted.") if outcome.workflow.is_live else _("Submitted, and approved automatically.")
        return page.done(f"/documents/{document_id}", notice, document_id=document_id)

    return page.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)


def _obstacle(refusal: Refusal) -> Obstacle:
    if refusal.facts.get("precondition"):
        labels = refusal.facts.get("labels")
        return Obstacle(words.labelled(labels if isinstance(labels, dict) else None, refusal.detail), [], False)
    advice, for_administrators = _ADVICE.get(refusal.code, (_POLICY, True))
    details = [error.message for error in refusal.errors[:20]] or [refusal.detail] * (refusal.detail != refusal.message)
    return Obstacle(_(advice), details, for_administrators)
