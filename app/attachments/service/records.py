"""Which files a document has. The caller holds the document's lock for every change, and has checked its rights."""

from collections import defaultdict
from dataclasses import replace
from uuid import UUID

from app.attachments import rules, store
from app.attachments.errors import StorageUnavailable, TooManyAttachments
from app.attachments.model import Attachment, ScanState, StoredFile, Verdict
from app.attachments.service import storing
from app.db import jobs
from app.db.tx import Later, Tx
from app.kernel.clock import rfc3339

SCAN = "scan-attachment"
# For a file that was taken unscanned. It waits unclaimed until a worker has a scanner, and never delays a new file.
BELATED_SCAN = "scan-attachment-belatedly"


def prepare(tx: Tx, document_id: UUID, *, new: bool = False) -> None:
    """Ask for the document's files along with the command's other reads."""
    if (Attachment, document_id) not in tx.memo:
        tx.memo[Attachment, document_id] = Later(list) if new else store.ask_of_versions(tx, document_id)


def of_version(tx: Tx, document_id: UUID, version_no: int) -> list[Attachment]:
    """With what this transaction has changed. The draft counts as the version after the current one."""
    return [file for file in _of_versions(tx, document_id) if file.is_in(version_no)]


def of_comments(tx: Tx, comment_ids: list[UUID]) -> dict[UUID | None, list[Attachment]]:
    found = defaultdict(list)
    for file in store.of_comments(tx, comment_ids) if comment_ids else ():
        found[file.comment_id].append(file)
    return found


def find(tx: Tx, document_id: UUID, attachment_id: UUID) -> Attachment | None:
    return next((file for file in store.by_ids(tx, [attachment_id]) if file.document_id == document_id), None)


def stored_bytes(tx: Tx) -> int:
    """Of all the tenant's files. One that is removed or erased loses its row."""
    return store.stored_bytes(tx)


def add_to_draft(tx: Tx, stored: StoredFile, document_id: UUID, version_no: int, uploader_id: UUID) -> Attachment:
    file = replace(_new(tx, stored, document_id, uploader_id), first_version_no=version_no)
    _add(tx, file, beside=of_version(tx, document_id, version_no))
    _of_versions(tx, document_id).append(file)
    return file


def add_to_comment(
    tx: Tx, stored: StoredFile, document_id: UUID, workflow_id: UUID, comment_id: UUID, uploader_id: UUID
) -> Attachment:
    file = replace(_new(tx, stored, document_id, uploader_id), workflow_instance_id=workflow_id, comment_id=comment_id)
    _add(tx, file, beside=store.of_comments(tx, [comment_id]))
    return file


def remove_from_draft(tx: Tx, file: Attachment, version_no: int) -> None:
    """A file that an earlier version has sealed stays as that version's evidence. Any other is gone, bytes and all."""
    if file.first_version_no != version_no:
        _save(tx, file, replace(file, removed_in_version_no=version_no))
        return
    _of_versions(tx, file.document_id).remove(file)
    store.drop(tx, file.id)
    storing.discard_later(tx, file.object_key)


def request_scan(tx: Tx, file: Attachment, kind: str = SCAN) -> None:
    """The state stays until there is a new verdict, so asking neither frees a file nor holds one up."""
    about = {"documentId": str(file.document_id), "attachmentId": str(file.id), "since": rfc3339(tx.now)}
    jobs.enqueue(tx, kind, about)


def save_verdict(tx: Tx, file: Attachment, verdict: Verdict) -> Attachment:
    scanned = replace(
        file,
        scan_state=verdict.state,
        scan_finding=verdict.finding,
        scan_delay=None,
        scan_engine_version=verdict.engine_version,
        scanned_at=tx.now,
    )
    _save(tx, file, scanned)
    return scanned


def save_delay(tx: Tx, file: Attachment, cause: str, *, damaged: bool) -> None:
    unjudged = file.scan_state in (ScanState.PENDING, ScanState.ERROR)
    state = (ScanState.ERROR if damaged else ScanState.PENDING) if unjudged else file.scan_state
    _save(tx, file, replace(file, scan_state=state, scan_delay=cause))


def _of_versions(tx: Tx, document_id: UUID) -> list[Attachment]:
    prepare(tx, document_id)
    files: list[Attachment] = tx.memo[Attachment, document_id].get()
    return files


def _save(tx: Tx, before: Attachment, after: Attachment) -> None:
    store.save(tx, before, after)
    if before.comment_id is None:
        files = _of_versions(tx, before.document_id)
        files[files.index(before)] = after


def _new(tx: Tx, stored: StoredFile, document_id: UUID, uploader_id: UUID) -> Attachment:
    if tx.now >= stored.attach_by:
        raise StorageUnavailable("Storing the file took too long. Send it again.", headers={"Retry-After": "5"})
    return Attachment(
        id=stored.id,
        document_id=document_id,
        object_key=stored.object_key,
        filename=stored.filename,
        declared_media_type=stored.declared_media_type,
        detected_media_type=stored.detected_media_type,
        size_bytes=stored.size_bytes,
        sha256=stored.sha256,
        scan_state=stored.scan_state,
        uploaded_by_membership_id=uploader_id,
        created_at=tx.now,
        file_key=stored.file_key,
    )


def _add(tx: Tx, file: Attachment, beside: list[Attachment]) -> None:
    if len(beside) >= rules.MOST_FILES:
        raise TooManyAttachments
    store.add(tx, file)
    storing.keep(tx, file.object_key)
    request_scan(tx, file, SCAN if file.scan_state == ScanState.PENDING else BELATED_SCAN)
