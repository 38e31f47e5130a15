"""The files of a document's draft, and what a scan's verdict does to the document."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from app.attachments import rules
from app.attachments.model import Attachment, StoredFile, Verdict
from app.attachments.service import records
from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.directory.service import quotas
from app.intake.model import Document
from app.intake.store import documents as store
from app.kernel.actor import Actor
from app.kernel.canonical import labelled


def of_draft(tx: Tx, document: Document) -> list[Attachment]:
    """The files that the next version will be sealed with."""
    return records.of_version(tx, document.id, document.current_version_no + 1)


def of_current_version(tx: Tx, document: Document) -> list[Attachment]:
    return records.of_version(tx, document.id, document.current_version_no)


def attach(tx: Tx, actor: Actor, document: Document, files: Sequence[StoredFile]) -> list[Attachment]:
    """Add files to the draft of a document that the caller has locked and may edit, or has just created."""
    require_room(tx, files)
    version_no = document.current_version_no + 1
    added = [records.add_to_draft(tx, file, document.id, version_no, actor.membership_id) for file in files]
    for file in added:
        note(tx, actor, "FILE_ATTACHED", file, versionNo=version_no)
    return added


def require_room(tx: Tx, files: Sequence[StoredFile]) -> None:
    if files:
        quotas.require_room(tx, "storage_bytes", sum(file.size_bytes for file in files), records.stored_bytes)


def detach(tx: Tx, actor: Actor, document: Document, files: Iterable[Attachment]) -> None:
    version_no = document.current_version_no + 1
    for file in files:
        records.remove_from_draft(tx, file, version_no)
        note(tx, actor, "FILE_REMOVED", file, versionNo=version_no)


def touch(tx: Tx, document: Document) -> Document:
    """Move the tag, so that nobody submits a draft whose files they have not seen."""
    touched = replace(document, updated_at=tx.now, version=document.version + 1)
    store.save(tx, document, touched)
    draft = store.ask_drafts(tx, [document.id]).get().get(document.id)
    # As after any edit: the refusal was about a draft that is no more.
    if draft and draft.refusal:
        store.save_draft(tx, document.id, replace(draft, refusal=None))
    return touched


def record_scan(tx: Tx, document: Document, file: Attachment, verdict: Verdict, workflow_id: UUID | None) -> None:
    """No tag moves. The document's row says whether its version is unsafe, so that deciding reads nothing more."""
    scanned = records.save_verdict(tx, file, verdict)
    unsafe = any(map(rules.is_unsafe, of_current_version(tx, document)))
    store.save(tx, document, replace(document, has_unsafe_file=unsafe))
    action = "COMMENT_FILE_SCANNED" if file.comment_id else "FILE_SCANNED"
    facts = {"scanState": verdict.state, "finding": verdict.finding, "engineVersion": verdict.engine_version}
    note(tx, None, action, scanned, workflow_id, **facts)


def note(
    tx: Tx, actor: Actor | None, action: str, file: Attachment, workflow_id: UUID | None = None, /, **facts: object
) -> None:
    about = {"attachmentId": str(file.id), "filename": file.filename, "sha256": labelled(file.sha256), **facts}
    fact = Fact(action, "ATTACHMENT", file.id, about, workflow_id=workflow_id or file.workflow_instance_id)
    audit.record(tx, audit.of_document(file.document_id), actor, [fact])
