from typing import Annotated
from uuid import UUID

from fastapi import Query, Response
from pydantic import Field, StrictBool

from app.api.call import Call, CurrentCall, reply
from app.api.paging import Page, Paging, Parameters
from app.api.routing import DocumentId, Nothing, Routes, VersionNo
from app.api.views import documents as views
from app.api.views.attachments import AttachmentView, attachment_views
from app.api.views.documents import ContentJson, DocumentView, RefusalView, VersionView
from app.api.views.operations import operation_view
from app.api.views.workflows import Submitted, submitted
from app.attachments import errors as attachment_errors
from app.attachments.service import records
from app.authz.errors import ClearanceRequired, HumansOnly
from app.authz.model import Sight
from app.commands.receive import Arrival, receive
from app.compiler.errors import CannotRoute
from app.db.idempotency import Reply
from app.db.operations import Operation
from app.db.tx import Tx
from app.execution.errors import Erased, NotUnroutable
from app.execution.model import Run
from app.execution.service import sight, when_clean
from app.execution.service import submit as submission
from app.intake import errors
from app.intake.model import Document, NewDocument
from app.intake.rules.differences import Difference, differences
from app.intake.service import access, drafts
from app.kernel.actor import Actor, Scope
from app.kernel.model import Model, Ref
from app.kernel.refusal import Refusal
from app.queries.unroutable import unroutable

routes = Routes("Documents")

TAG = ("document",)
ROUTING_REFUSALS = (
    *CannotRoute.__subclasses__(),
    attachment_errors.AttachmentPending,
    attachment_errors.AttachmentInfected,
    attachment_errors.AttachmentUnscannable,
)


class CreateDocument(Model):
    document_type: Ref
    external_system: Ref = "api"
    external_ref: Ref | None = None
    """Unique within the system. Sending the same content under it again gives the same document."""
    content: ContentJson
    owner_ref: Ref | None = None
    """By default the caller."""
    on_behalf_of_ref: Ref | None = None
    """From an integration: the person it submits for."""
    submit: StrictBool = False


class SaveDraft(Model):
    content: ContentJson


class SubmitDocument(Model):
    document_version_id: UUID
    """The document's `draftVersionId`."""
    when_clean: StrictBool = False
    """If files are still being scanned, answer 202 with an operation, and submit the draft once they are clean."""


class DifferenceParameters(Parameters):
    since: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    """The version to compare with. By default the one before."""


class Differences(Model):
    from_version_no: int
    to_version_no: int
    changes: list[Difference]
    added_attachments: list[AttachmentView]
    removed_attachments: list[AttachmentView]


class Unroutable(Model):
    document_id: UUID
    document_type: str
    external_ref: str
    display_ref: str | None
    legal_entity_ref: str
    draft_version_id: UUID
    refusal: RefusalView | None
    etag: str


def _arrived(call: Call, tx: Tx, actor: Actor, arrival: Arrival) -> Reply:
    received, run = arrival.received, arrival.run
    document = run.document if run else received.document
    if run and received.draft:
        view = views.document_view(tx, actor, document, received.draft.content, None, run)
    else:
        view = views.stored_document(tx, actor, document, received.draft)
    status, location = 201 if received.created else 200, call.link(f"/documents/{document.id}")
    return reply(view, status, tag=document.tag, location=location, document_id=document.id)


def _started(call: Call, outcome: Run | Refusal | Operation) -> Reply | Refusal:
    if isinstance(outcome, Refusal):
        return outcome
    if isinstance(outcome, Operation):
        return reply(operation_view(outcome), 202, location=call.link(f"/operations/{outcome.id}"))
    workflow = outcome.workflow
    location = call.link(f"/workflows/{workflow.id}")
    return reply(submitted(outcome), 201, tag=workflow.tag, location=location, document_id=workflow.document_id)


@routes.command(
    "POST",
    "/documents",
    Scope.SUBMIT,
    status=201,
    response=DocumentView,
    refusals=[errors.ExternalRefTaken, ClearanceRequired, *ROUTING_REFUSALS],
)
def create_document(call: CurrentCall, body: CreateDocument) -> Response:
    """Create a draft, and with `submit` also submit it. A document that was sent before is returned with 200.

    A routing refusal keeps the draft and gives its `documentId`; sending the request again submits that draft.
    """
    # Without a reference of the sender's, the key is what makes a retry after a refusal find the same draft.
    external_ref = body.external_ref or call.attempt.digest(call.caller.identity).hex()[:32]
    new = NewDocument(
        body.document_type, body.external_system, external_ref, body.content, body.owner_ref, body.on_behalf_of_ref
    )

    def act(tx: Tx, actor: Actor) -> Reply | Refusal:
        arrival = receive(tx, actor, new, submit=body.submit)
        return arrival if isinstance(arrival, CannotRoute) else _arrived(call, tx, actor, arrival)

    return call.write(act)


@routes.query("/documents/{documentId}", Scope.READ, response=DocumentView)
def get_document(call: CurrentCall, document_id: DocumentId) -> Response:
    def query(tx: Tx, actor: Actor) -> Reply:
        seen = sight.read_document(tx, actor, document_id)
        draft = access.draft_of(tx, document_id) if seen.sight is Sight.FULL else None
        return reply(views.stored_document(tx, actor, seen.document, draft), tag=seen.document.tag)

    return call.read(query)


@routes.query("/documents/{documentId}/versions/{versionNo}", Scope.READ, response=VersionView)
def get_document_version(call: CurrentCall, document_id: DocumentId, version_no: VersionNo) -> Response:
    """A sealed version, with all that its hash covers."""
    return call.read(
        lambda tx, actor: views.version_view(
            tx, document_id, access.version(tx, sight.read_document(tx, actor, document_id, "VERSION"), version_no)
        )
    )


@routes.query(
    "/documents/{documentId}/versions/{versionNo}/differences", Scope.READ, response=Differences, refusals=[Erased]
)
def get_document_differences(
    call: CurrentCall,
    document_id: DocumentId,
    version_no: VersionNo,
    parameters: Annotated[DifferenceParameters, Query()],
) -> Response:
    """What differs between two sealed versions, field by field."""

    def query(tx: Tx, actor: Actor) -> Differences:
        seen, since = (
            sight.read_document(tx, actor, document_id, "DIFFERENCES"),
            parameters.since or max(version_no - 1, 1),
        )
        before, after = (access.version(tx, seen, number).content for number in (since, version_no))
        if before is None or after is None:
            raise Erased
        old, new = (records.of_version(tx, document_id, number) for number in (since, version_no))
        return Differences(
            from_version_no=since,
            to_version_no=version_no,
            changes=differences(before, after),
            added_attachments=attachment_views(tx, [file for file in new if file not in old]),
            removed_attachments=attachment_views(tx, [file for file in old if file not in new]),
        )

    return call.read(query)


@routes.command(
    "PUT",
    "/documents/{documentId}/draft",
    Scope.SUBMIT,
    if_match=TAG,
    response=DocumentView,
    refusals=[errors.NotYourDocument, errors.NotEditable, errors.FinallyRejected, ClearanceRequired],
)
def save_draft(call: CurrentCall, document_id: DocumentId, body: SaveDraft) -> Response:
    """Replace the draft's content. After a rejection or withdrawal this opens the next version."""

    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        saved = drafts.edit(tx, actor, document, call.tag, body.content)
        view = views.stored_document(tx, actor, saved.document, saved.draft)
        return reply(view, tag=saved.document.tag, document_id=document_id)

    return call.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)


@routes.command(
    "POST",
    "/documents/{documentId}/submit",
    Scope.SUBMIT,
    status=201,
    if_match=TAG,
    response=Submitted,
    refusals=[
        errors.AlreadySubmitted,
        errors.NotTheDraft,
        errors.FinallyRejected,
        ClearanceRequired,
        *ROUTING_REFUSALS,
    ],
)
def submit_document(call: CurrentCall, document_id: DocumentId, body: SubmitDocument) -> Response:
    """Seal the draft, compile its plan and start the workflow. The server chooses the template.

    With `whenClean`, files that await their scan give 202 and an operation in place of a refusal.
    """
    submit = when_clean.submit_when_clean if body.when_clean else submission.submit
    return call.write_on(
        lambda tx, actor: sight.lock_document(tx, actor, document_id),
        lambda tx, actor, document: _started(call, submit(tx, actor, document, call.tag, body.document_version_id)),
    )


@routes.query("/unroutable-documents", Scope.READ, response=Page[Unroutable])
def list_unroutable_documents(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """The drafts you can see whose last submission could not be routed, each with the reason."""

    def query(tx: Tx, actor: Actor) -> Page[Unroutable]:
        pager = call.pager(tx, actor, paging)
        found, cursor = pager.cut(unroutable(tx, actor, pager.after_id, pager.limit + 1), lambda pair: pair[0].id)
        items = [
            Unroutable(
                document_id=document.id,
                document_type=document.document_type,
                external_ref=document.external_ref,
                display_ref=draft.content.display_ref,
                legal_entity_ref=document.legal_entity_ref,
                draft_version_id=draft.version_id,
                refusal=views.refusal_view(draft.refusal) if draft.refusal else None,
                etag=str(document.tag),
            )
            for document, draft in found
        ]
        return Page[Unroutable](items=items, next_cursor=cursor)

    return call.read(query)


@routes.command(
    "POST",
    "/documents/{documentId}/retry",
    Scope.SUBMIT,
    Scope.ADMIN,
    status=201,
    if_match=TAG,
    response=Submitted,
    refusals=[NotUnroutable, HumansOnly, *ROUTING_REFUSALS],
)
def retry_submission(call: CurrentCall, document_id: DocumentId, body: Nothing) -> Response:
    """Try a refused submission again, as its submitter or as a `workflow-admin`. The submitter stays the same."""
    return call.write_on(
        lambda tx, actor: sight.lock_document(tx, actor, document_id),
        lambda tx, actor, document: _started(call, submission.retry(tx, actor, document, call.tag)),
    )
