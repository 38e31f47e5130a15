"""Who may change a document, and when."""

from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from app.authz.errors import ClearanceRequired
from app.authz.model import Relation
from app.authz.rules.actors import against_administering
from app.intake import errors
from app.intake.model import Document, DocumentState, PaymentState
from app.kernel.actor import Actor, Role, missing_role
from app.kernel.refusal import NotFound, Refusal

SUBMITTERS = (Role.SUBMITTER, Role.INTEGRATION)
_SETTLED = ("PAID", "PAYROLL_FINALIZED", "ARCHIVED")


def keeps(actor: Actor, document: Document) -> bool:
    """Whether the actor may edit, withdraw, amend or cancel the document."""
    own = actor.membership_id in (document.owner_membership_id, document.created_by_membership_id)
    return own or actor.holds(Role.WORKFLOW_ADMIN, entity=document.legal_entity_ref)


def is_settled(document: Document) -> bool:
    return document.payment_state == PaymentState.PAID or document.downstream_state in _SETTLED


def against_creating(actor: Actor) -> Refusal | None:
    return None if actor.holds_anywhere(*SUBMITTERS) else missing_role(*SUBMITTERS)


def against_editing(actor: Actor, document: Document) -> Refusal | None:
    if not keeps(actor, document):
        return errors.NotYourDocument()
    if document.finally_rejected:
        return errors.FinallyRejected()
    if document.state not in (DocumentState.DRAFT, DocumentState.REJECTED):
        return errors.NotEditable()
    return against_clearance(actor, document.clearance)


def against_submitting(actor: Actor, document: Document, *, has_draft: bool) -> Refusal | None:
    if not actor.holds(*SUBMITTERS, entity=document.legal_entity_ref):
        return missing_role(*SUBMITTERS)
    if document.finally_rejected:
        return errors.FinallyRejected()
    if document.state == DocumentState.CANCELLED:
        return errors.WrongState("The document is cancelled. Amend it to submit it again.")
    return against_clearance(actor, document.clearance) if has_draft else errors.AlreadySubmitted()


def against_deleting(actor: Actor, document: Document) -> Refusal | None:
    if document.state == DocumentState.DELETED:
        return NotFound()
    if not keeps(actor, document):
        return errors.NotYourDocument()
    if document.current_version_no:
        return errors.WrongState("Only a draft that was never submitted can be deleted. Cancel the document instead.")
    return against_clearance(actor, document.clearance)


def against_cancelling(actor: Actor, document: Document) -> Refusal | None:
    if not keeps(actor, document):
        return errors.NotYourDocument()
    if document.finally_rejected:
        return errors.FinallyRejected()
    if document.state in (DocumentState.APPROVED, DocumentState.CANCELLED):
        return errors.WrongState(f"The document is {document.state.lower()}. Amend it to change anything.")
    return against_clearance(actor, document.clearance)


def against_amending(actor: Actor, document: Document) -> Refusal | None:
    if not keeps(actor, document):
        return errors.NotYourDocument()
    if document.state not in (DocumentState.APPROVED, DocumentState.CANCELLED):
        return errors.WrongState("Only an approved or cancelled document can be amended. Withdraw or edit this one.")
    if is_settled(document):
        return errors.AlreadyPaid()
    if document.payment_state == PaymentState.RELEASED:
        return errors.ReleaseStands()
    return against_clearance(actor, document.clearance)


def against_holding(actor: Actor, document: Document, *, on: bool) -> Refusal | None:
    refusal = against_administering(actor, document.legal_entity_ref, document.relations(actor.membership_id))
    return refusal or (errors.HoldUnchanged() if document.on_hold == on else None)


def against_clearance(actor: Actor, clearance: str | None) -> Refusal | None:
    if clearance and clearance not in actor.clearances:
        return ClearanceRequired(f"This document needs the clearance {clearance}. Ask a tenant administrator for it.")
    return None


def joined(document: Document, parts: Iterable[tuple[UUID | None, Relation]]) -> Document:
    """The document with these parts added. A part is never taken away."""
    participants = dict(document.participants)
    for member_id, relation in parts:
        if member_id:
            participants[member_id] = participants.get(member_id, frozenset()) | {relation}
    return replace(document, participants=participants)
