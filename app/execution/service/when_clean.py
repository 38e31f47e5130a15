"""Submitting a draft once its files have been scanned: an operation that waits, and then acts for its requester."""

from uuid import UUID

from app.attachments import rules as scans
from app.attachments.errors import DraftChanged
from app.audit import service as audit
from app.audit.model import Fact
from app.authz.rules.actors import actor_for
from app.db import jobs, operations
from app.db.operations import Operation
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.errors import SubmitterGone
from app.execution.model import Run
from app.execution.rules.standing import require
from app.execution.service import sight, submit
from app.intake.errors import AlreadySubmitted, WrongState
from app.intake.model import Document, DocumentState, Draft
from app.intake.rules import rights
from app.intake.service import access, attachments, sealing
from app.kernel.actor import Actor, Identity, Scope
from app.kernel.etag import Tag
from app.kernel.refusal import NotFound, Refusal

KIND = "submit-when-clean"


def submit_when_clean(
    tx: Tx, actor: Actor, document: Document, tag: Tag, version_id: UUID
) -> Run | Refusal | Operation:
    """With nothing to wait for, this is a plain submission."""
    files = attachments.of_draft(tx, document)
    if scans.against_waiting(files) is None:
        return submit.submit(tx, actor, document, tag, version_id)
    submit.require_draft(tx, actor, document, version_id)
    tag.require(document.tag)
    require(scans.against_unsafe(files))
    return wait(tx, actor, document, version_id)


def wait(tx: Tx, actor: Actor, document: Document, version_id: UUID) -> Operation:
    """The caller has checked that the actor may submit the draft."""
    request = {"documentId": str(document.id), "versionId": str(version_id), "etag": str(document.tag)}
    operation = operations.start(tx, actor, KIND, request, roles=())
    fact = Fact("SUBMISSION_QUEUED", "DOCUMENT", document.id, {"operationId": str(operation.id)})
    audit.record(tx, audit.of_document(document.id), actor, [fact])
    return operation


def resume(tx: Tx, job: jobs.Job) -> None:
    """It submits once: the job ends in the commit that seals the draft."""
    operation = operations.of_job(tx, job)
    document = access.ask_locked(tx, UUID(operation.request["documentId"])).get()
    assert document is not None, "a document's row is never deleted"
    outcome = _outcome(tx, operation, document)
    if outcome is None:
        jobs.postpone(tx, job, tx.now + scans.pause_after(tx.now - operation.created_at))
    elif isinstance(outcome, Refusal):
        operations.succeed(tx, job, operation, {"outcome": "REFUSED", "code": outcome.code})
    else:
        operations.succeed(tx, job, operation, {"outcome": "SUBMITTED", "workflowId": str(outcome.workflow.id)})


def _outcome(tx: Tx, operation: Operation, document: Document) -> Run | Refusal | None:
    """None while there is a scan to wait for."""
    if document.state in (DocumentState.CANCELLED, DocumentState.DELETED):
        return WrongState()
    draft = access.draft_of(tx, document.id)
    if draft is None or str(draft.version_id) != operation.request["versionId"]:
        return AlreadySubmitted()
    try:
        return _submit(tx, operation, document, draft)
    except Refusal as refusal:
        # Nobody is waiting for this answer, so it goes where refused submissions are looked for.
        sealing.keep_unroutable(tx, None, document, draft, operation.requested_by_membership_id, refusal)
        return refusal


def _submit(tx: Tx, operation: Operation, document: Document, draft: Draft) -> Run | Refusal | None:
    if str(document.tag) != operation.request["etag"]:
        raise DraftChanged
    files = attachments.of_draft(tx, document)
    require(scans.against_unsafe(files))
    if scans.against_waiting(files):
        return None
    actor = _requester(tx, operation, document)
    return submit.route(tx, actor, document, draft, actor.membership_id)


def _requester(tx: Tx, operation: Operation, document: Document) -> Actor:
    """With today's roles and clearances, and not those at the time of asking."""
    roster = directory.roster(tx)
    member = roster.by_id[operation.requested_by_membership_id]
    try:
        actor = actor_for(roster, Identity(member.issuer, member.subject, frozenset({Scope.SUBMIT})), tx.now)
    except NotFound:
        raise SubmitterGone from None
    if not sight.of_documents(tx, actor, [document]) or rights.against_submitting(actor, document, has_draft=True):
        raise SubmitterGone
    return actor
