"""Reaching, adding, removing and rescanning files for a member. A file is seen by whoever sees what it belongs to."""

from uuid import UUID

from app.attachments.errors import NoScanner, NotYourComment
from app.attachments.model import Attachment, StoredFile
from app.attachments.service import records
from app.attachments.service.storing import Storage
from app.authz.model import Sight
from app.db.tx import Tx
from app.execution.errors import Erased
from app.execution.model import Run
from app.execution.rules.comments import readable
from app.execution.rules.standing import require
from app.execution.service import sight
from app.intake.errors import NotYourDocument
from app.intake.model import Document, Draft, Seen
from app.intake.rules import rights
from app.intake.service import attachments as files
from app.intake.service import lifecycle
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.refusal import NotFound, Refusal
from app.queries import comments


def visible(tx: Tx, actor: Actor, seen: Seen, attachment_id: UUID) -> Attachment:
    document = seen.document
    file = records.find(tx, document.id, attachment_id)
    if file is None:
        raise NotFound
    if file.comment_id:
        heading = comments.heading(tx, file.comment_id)
        shown = heading is not None and heading.visibility in readable(document, actor, seen.sight)
    else:
        # An earlier version of a payslip may have been someone else's.
        shown = seen.sight is Sight.FULL or file.is_in(document.current_version_no)
    if not shown:
        raise NotFound
    return file


def read(tx: Tx, actor: Actor, document_id: UUID, attachment_id: UUID, what: str) -> Attachment:
    return visible(tx, actor, sight.read_document(tx, actor, document_id, what), attachment_id)


def lock(tx: Tx, actor: Actor, document_id: UUID) -> Seen:
    (seen,) = sight.of_documents(tx, actor, [sight.lock_document(tx, actor, document_id)])
    return seen


def add_to_draft(tx: Tx, actor: Actor, document: Document, stored: StoredFile) -> tuple[Document, Draft, Attachment]:
    """After a rejection this opens the next version, as an edit does."""
    require(rights.against_editing(actor, document))
    draft = _draft(tx, document)
    (file,) = files.attach(tx, actor, document, [stored])
    return files.touch(tx, document), draft, file


def remove_from_draft(tx: Tx, actor: Actor, seen: Seen, attachment_id: UUID, tag: Tag) -> tuple[Document, Draft]:
    document, file = seen.document, visible(tx, actor, seen, attachment_id)
    require(rights.against_editing(actor, document))
    if not file.is_in(document.current_version_no + 1):
        raise NotFound
    tag.require(document.tag)
    draft = _draft(tx, document)
    files.detach(tx, actor, document, [file])
    return files.touch(tx, document), Draft(draft.version_id, draft.content)


def readable_comment(tx: Tx, actor: Actor, run: Run, comment_id: UUID) -> comments.Heading:
    heading = comments.heading(tx, comment_id)
    may_read = readable(run.document, actor, sight.of_run(tx, actor, run))
    if heading is None or heading.workflow_instance_id != run.workflow.id or heading.visibility not in may_read:
        raise NotFound
    return heading


def against_adding(actor: Actor, comment: comments.Heading) -> Refusal | None:
    return None if comment.author_membership_id == actor.membership_id else NotYourComment()


def add_to_comment(tx: Tx, actor: Actor, run: Run, comment: comments.Heading, stored: StoredFile) -> Attachment:
    """Supplementary evidence: the sealed version, its hash and every tag stay as they are."""
    require(against_adding(actor, comment))
    files.require_room(tx, [stored])
    file = records.add_to_comment(tx, stored, run.document.id, run.workflow.id, comment.id, actor.membership_id)
    files.note(tx, actor, "COMMENT_FILE_ATTACHED", file, visibility=comment.visibility)
    return file


def rescan(tx: Tx, actor: Actor, storage: Storage, document: Document, file: Attachment) -> None:
    if not (rights.keeps(actor, document) or file.uploaded_by_membership_id == actor.membership_id):
        raise NotYourDocument("Only the file's sender, the document's owner or creator, or a workflow-admin can ask.")
    if not storage.scanned:
        raise NoScanner
    records.request_scan(tx, file)
    files.note(tx, actor, "SCAN_REQUESTED", file)


def _draft(tx: Tx, document: Document) -> Draft:
    draft = lifecycle.open_next_draft(tx, document)
    if draft is None:
        raise Erased
    return draft
