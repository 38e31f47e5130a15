"""Submitting a draft: seal it, compile its plan, and start the run.

A routing refusal is returned and not raised, because the draft and the reason are to be committed.
"""

from uuid import UUID

from app.attachments import rules as scans
from app.attachments.service import records
from app.authz.errors import HumansOnly
from app.authz.model import Parties
from app.compiler.errors import CannotRoute
from app.compiler.model import Snapshot, Submission
from app.compiler.rules.plan import compile_plan
from app.db.tx import Tx
from app.execution.errors import NotUnroutable, PossibleDuplicate, UnpayableLines
from app.execution.model import Run
from app.execution.rules.standing import require
from app.execution.rules.start import start
from app.execution.service import runs
from app.intake import errors as intake_errors
from app.intake.model import Document, Draft
from app.intake.rules import rights as documents
from app.intake.service import access, attachments, payables, screening, sealing
from app.intake.service.sealing import Sealing
from app.kernel.actor import Actor, Role
from app.kernel.canonical import new_salt
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.telemetry import watches
from app.policy.service import current as policies


def submit(tx: Tx, actor: Actor, document: Document, tag: Tag, version_id: UUID) -> Run | CannotRoute:
    records.prepare(tx, document.id)
    draft = require_draft(tx, actor, document, version_id)
    require(scans.against_waiting(attachments.of_draft(tx, document)))
    tag.require(document.tag)
    return route(tx, actor, document, draft, actor.membership_id)


def require_draft(tx: Tx, actor: Actor, document: Document, version_id: UUID) -> Draft:
    draft = access.draft_of(tx, document.id)
    if refusal := documents.against_submitting(actor, document, has_draft=draft is not None):
        raise refusal
    if draft is None or draft.version_id != version_id:
        raise intake_errors.AlreadySubmitted if version_id == document.current_version_id else intake_errors.NotTheDraft
    return draft


def retry(tx: Tx, actor: Actor, document: Document, tag: Tag) -> Run | CannotRoute:
    """Try a refused submission again once its cause is gone. Its submitter stays who it was."""
    draft = access.draft_of(tx, document.id)
    submitter = draft.refusal.submitter_id if draft and draft.refusal else None
    if submitter == actor.membership_id:
        actor.require(*documents.SUBMITTERS, Role.WORKFLOW_ADMIN, entity=document.legal_entity_ref)
    else:
        actor.require(Role.WORKFLOW_ADMIN, entity=document.legal_entity_ref)
        if not actor.is_human:
            raise HumansOnly
    if draft is None or submitter is None:
        raise NotUnroutable
    tag.require(document.tag)
    return route(tx, actor, document, draft, submitter)


def route(tx: Tx, actor: Actor, document: Document, draft: Draft, submitter_id: UUID) -> Run | CannotRoute:
    """The caller has checked that this may be done."""
    prior = runs.latest(tx, document)
    ready = sealing.prepare(tx, document, draft, submitter_id)
    try:
        with watches.compilation():
            snapshot = plan(tx, actor, ready, submitter_id)
    except CannotRoute as refusal:
        sealing.keep_unroutable(tx, actor, document, draft, submitter_id, refusal)
        refusal.facts |= {
            "documentId": str(document.id),
            "draftVersionId": str(draft.version_id),
            "etag": str(document.tag),
        }
        return refusal
    run = start(document, sealing.seal(tx, actor, ready), snapshot, prior, submitter_id, runs.world(tx))
    runs.save(tx, actor, run)
    return run


def preview(tx: Tx, actor: Actor, document: Document, draft: Draft) -> Snapshot:
    """The plan that the draft would get if the actor submitted it now. It stages nothing."""
    return plan(tx, actor, sealing.rehearse(tx, document, draft, actor.membership_id), actor.membership_id)


def plan(tx: Tx, actor: Actor, ready: Sealing, submitter_id: UUID) -> Snapshot:
    flags = _screen(tx, actor, ready)
    document, version, world = ready.document, ready.version, runs.world(tx)
    submission = Submission(
        tenant_id=tx.tenant_id,
        workflow_id=new_id(),
        document_id=document.id,
        version_id=version.id,
        version_no=version.version_no,
        content_sha256=version.content_sha256,
        kind=ready.kind,
        content=ready.content,
        clearance=document.clearance,
        concerns=document.employee_membership_id or document.on_behalf_of_membership_id or submitter_id,
        parties=Parties.of(document.participants),
        now=world.now,
        salt=new_salt(),
        attachment_count=len(records.of_version(tx, document.id, version.version_no)),
        flags=flags,
    )
    return compile_plan(policies.policy(tx), submission, world.roster, world.rates_on)


def _screen(tx: Tx, actor: Actor, ready: Sealing) -> tuple[str, ...]:
    """The document's flags, unless what they found stops it altogether."""
    found = screening.screen(tx, ready.document, ready.content)
    if found.duplicates:
        raise PossibleDuplicate
    if faults := payables.submission_faults(tx, actor, ready.before, ready.document, ready.content):
        raise UnpayableLines(errors=faults)
    return found.flags
