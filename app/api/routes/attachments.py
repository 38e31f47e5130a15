from collections.abc import Callable
from typing import Annotated, TypeVar
from uuid import UUID

from fastapi import Path, Query, Response
from pydantic import AfterValidator, Field

from app.api.call import Call, CurrentCall, reply
from app.api.paging import Page, Paging, Parameters
from app.api.routing import DocumentId, Routes, WorkflowId
from app.api.views.attachments import AttachmentView, Link, Uploaded, attachment_view, attachment_views
from app.api.views.documents import DocumentView, stored_document
from app.attachments import errors, previews, rules
from app.attachments.model import Attachment, StoredFile
from app.attachments.service import records
from app.authz.errors import ClearanceRequired
from app.authz.model import Sight
from app.commands import attachments
from app.commands import file_links as links
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.model import Run
from app.execution.rules.standing import require
from app.execution.service import sight
from app.formats.errors import EmptyFile
from app.intake.errors import FinallyRejected, NotEditable, NotYourDocument
from app.intake.model import Document, Seen
from app.intake.rules import rights
from app.intake.service import access
from app.kernel.actor import Actor, Scope
from app.kernel.model import Name
from app.kernel.refusal import NotFound, Refusal
from app.queries.comments import Heading

T = TypeVar("T")

routes = Routes("Attachments")

AttachmentId = Annotated[UUID, Path(alias="attachmentId")]
CommentId = Annotated[UUID, Path(alias="commentId")]
ALL = "/documents/{documentId}/attachments"
ONE = ALL + "/{attachmentId}"
_COMMENTERS = (Scope.DECIDE, Scope.SUBMIT, Scope.ADMIN, Scope.AUDIT)
_OF_EDITING = (NotYourDocument, NotEditable, FinallyRejected, ClearanceRequired)
_OF_STORING = (EmptyFile, errors.TooManyAttachments, errors.StorageUnavailable)


class UploadParameters(Parameters):
    filename: Annotated[Name, AfterValidator(rules.shown_name)]
    """Shown to people. It decides neither the file's type nor where it is kept."""


class ListParameters(Paging):
    version_no: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    """A sealed version. By default the draft if there is one, else the current version."""


def _upload(
    call: Call,
    look: Callable[[Tx, Actor], Refusal | None],
    find: Callable[[Tx, Actor], T],
    act: Callable[[Tx, Actor, T, StoredFile], Reply],
) -> Response:
    """`look` takes no locks. It keeps the file of someone who would be refused out of storage."""
    tenant_id, refusal = call.services.gateway.read(call.caller, lambda tx, actor: (tx.tenant_id, look(tx, actor)))
    if refusal:
        # Through the write path all the same: a replay comes first, and the refusal goes on record.
        return call.write_on(find, lambda *_: require(refusal))
    with call.store(tenant_id, [call.upload]) as (stored,):
        return call.write_on(find, lambda tx, actor, target: act(tx, actor, target, stored))


def _seen(tx: Tx, actor: Actor, document_id: UUID) -> Document:
    found = sight.of_documents(tx, actor, access.ask_documents(tx, [document_id]).get().values())
    if not found:
        raise NotFound
    return found[0].document


def _location(call: Call, file: Attachment) -> str:
    return call.link(f"/documents/{file.document_id}/attachments/{file.id}")


@routes.command(
    "POST",
    ALL,
    Scope.SUBMIT,
    status=201,
    takes_file=True,
    streams=True,
    response=Uploaded,
    refusals=[*_OF_EDITING, *_OF_STORING],
)
def upload_attachment(call: CurrentCall, document_id: DocumentId, _: Annotated[UploadParameters, Query()]) -> Response:
    """Add a file to the draft. The file is the body. After a rejection this opens the next version."""

    def act(tx: Tx, actor: Actor, document: Document, stored: StoredFile) -> Reply:
        document, draft, file = attachments.add_to_draft(tx, actor, document, stored)
        view = Uploaded(**dict(attachment_view(tx, file)), draft_version_id=draft.version_id, etag=str(document.tag))
        return reply(view, 201, tag=document.tag, location=_location(call, file), document_id=document_id)

    return _upload(
        call,
        lambda tx, actor: rights.against_editing(actor, _seen(tx, actor, document_id)),
        lambda tx, actor: sight.lock_document(tx, actor, document_id),
        act,
    )


@routes.command(
    "POST",
    "/workflows/{workflowId}/comments/{commentId}/attachments",
    *_COMMENTERS,
    status=201,
    takes_file=True,
    streams=True,
    response=AttachmentView,
    refusals=[errors.NotYourComment, *_OF_STORING],
)
def upload_comment_attachment(
    call: CurrentCall, workflow_id: WorkflowId, comment_id: CommentId, _: Annotated[UploadParameters, Query()]
) -> Response:
    """Add a supplementary file to a comment of your own. Whoever reads the comment sees it. No tag or hash moves."""

    def look(tx: Tx, actor: Actor) -> Refusal | None:
        run = sight.read_run(tx, actor, workflow_id, "COMMENTS")[0]
        return attachments.against_adding(actor, attachments.readable_comment(tx, actor, run, comment_id))

    def find(tx: Tx, actor: Actor) -> tuple[Run, Heading]:
        run = sight.lock_run(tx, actor, workflow_id)
        return run, attachments.readable_comment(tx, actor, run, comment_id)

    def act(tx: Tx, actor: Actor, target: tuple[Run, Heading], stored: StoredFile) -> Reply:
        file = attachments.add_to_comment(tx, actor, *target, stored)
        return reply(attachment_view(tx, file), 201, location=_location(call, file), document_id=file.document_id)

    return _upload(call, look, find, act)


@routes.query(ALL, Scope.READ, response=Page[AttachmentView])
def list_attachments(call: CurrentCall, document_id: DocumentId, asked: Annotated[ListParameters, Query()]) -> Response:
    """The files of one version, oldest first. Supplementary files are listed with their comments."""

    def query(tx: Tx, actor: Actor) -> Page[AttachmentView]:
        seen = sight.read_document(tx, actor, document_id, "ATTACHMENTS")
        if asked.version_no:
            version_no = access.version(tx, seen, asked.version_no).version_no
        else:
            has_draft = seen.sight is Sight.FULL and access.draft_of(tx, document_id) is not None
            version_no = seen.document.current_version_no + has_draft
        pager = call.pager(tx, actor, asked)
        after, files = pager.after_moment, records.of_version(tx, document_id, version_no)
        items, cursor = pager.cut(
            [file for file in files if after is None or (file.created_at, file.id) > after],
            lambda file: (file.created_at, file.id),
        )
        return Page[AttachmentView](items=attachment_views(tx, items), next_cursor=cursor)

    return call.read(query)


@routes.query(ONE, Scope.READ, response=AttachmentView)
def get_attachment(call: CurrentCall, document_id: DocumentId, attachment_id: AttachmentId) -> Response:
    """A file of any version or comment, with the state of its scan."""
    return call.read(
        lambda tx, actor: attachment_view(tx, attachments.read(tx, actor, document_id, attachment_id, "ATTACHMENT"))
    )


@routes.command("DELETE", ONE, Scope.SUBMIT, if_match=("document",), response=DocumentView, refusals=_OF_EDITING)
def remove_attachment(call: CurrentCall, document_id: DocumentId, attachment_id: AttachmentId) -> Response:
    """Take a file out of the draft. The versions that were sealed with it keep it."""

    def act(tx: Tx, actor: Actor, seen: Seen) -> Reply:
        document, draft = attachments.remove_from_draft(tx, actor, seen, attachment_id, call.tag)
        return reply(stored_document(tx, actor, document, draft), tag=document.tag, document_id=document_id)

    return call.write_on(lambda tx, actor: attachments.lock(tx, actor, document_id), act)


@routes.command(
    "POST",
    ONE + "/rescan",
    *_COMMENTERS,
    status=202,
    response=AttachmentView,
    refusals=[NotYourDocument, errors.NoScanner],
)
def rescan_attachment(call: CurrentCall, document_id: DocumentId, attachment_id: AttachmentId) -> Response:
    """Scan a file again, with today's signatures. Its state stays until `scannedAt` moves. No tag moves."""

    def find(tx: Tx, actor: Actor) -> tuple[Document, Attachment]:
        seen = attachments.lock(tx, actor, document_id)
        return seen.document, attachments.visible(tx, actor, seen, attachment_id)

    def act(tx: Tx, actor: Actor, target: tuple[Document, Attachment]) -> Reply:
        attachments.rescan(tx, actor, call.services.storage, *target)
        return reply(attachment_view(tx, target[1]), 202, location=_location(call, target[1]), document_id=document_id)

    return call.write_on(find, act)


@routes.query(
    ONE + "/link",
    Scope.READ,
    response=Link,
    refusals=[errors.AttachmentPending, errors.AttachmentInfected, errors.AttachmentUnscannable],
)
def get_attachment_link(call: CurrentCall, document_id: DocumentId, attachment_id: AttachmentId) -> Response:
    """Addresses at which you can download and preview the file for five minutes."""

    def query(tx: Tx, actor: Actor) -> Link:
        file = attachments.read(tx, actor, document_id, attachment_id, "ATTACHMENT_LINK")
        require(rules.against_using([file]))
        ticket = links.Ticket(call.caller.tenant_slug, actor.identity, document_id, file.id, tx.now + links.LIFETIME)
        url = links.address(call.services.secret_key, call.services.files_origin, ticket)
        preview = f"{url}/pages/1" if file.detected_media_type in previews.MEDIA_TYPES else None
        return Link(url=url, preview_url=preview, expires_at=ticket.expires_at)

    return call.read(query)
