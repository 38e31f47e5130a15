from uuid import UUID

from app.api.views.common import Person, person
from app.attachments.model import Attachment, ScanState
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.canonical import labelled
from app.kernel.model import Instant, Model


class AttachmentView(Model):
    attachment_id: UUID
    document_id: UUID
    comment_id: UUID | None
    """Set for a supplementary file, which no version's hash covers."""
    filename: str | None
    """As its sender gave it: text, never a path. Null once erased."""
    media_type: str
    """Detected from the content."""
    declared_media_type: str | None
    size_bytes: int
    sha256: str
    scan_state: ScanState
    scan_finding: str | None
    """What the scanner found, or what kept it from seeing the whole file."""
    scan_delay: str | None
    """Why the last try at a scan gave no verdict. It is tried again."""
    scan_engine_version: str | None
    scanned_at: Instant | None
    uploaded_by: Person
    created_at: Instant


class Uploaded(AttachmentView):
    draft_version_id: UUID
    etag: str
    """The document's new tag."""


class Link(Model):
    url: str
    """Needs no token. It works for as long as you may see the file, until it expires."""
    preview_url: str | None
    """The first page as a PNG, for PDFs and images. End it with another number for another page."""
    expires_at: Instant


def attachment_view(tx: Tx, file: Attachment) -> AttachmentView:
    return AttachmentView(
        attachment_id=file.id,
        document_id=file.document_id,
        comment_id=file.comment_id,
        filename=file.filename,
        media_type=file.detected_media_type,
        declared_media_type=file.declared_media_type,
        size_bytes=file.size_bytes,
        sha256=labelled(file.sha256),
        scan_state=ScanState(file.scan_state),
        scan_finding=file.scan_finding,
        scan_delay=file.scan_delay,
        scan_engine_version=file.scan_engine_version,
        scanned_at=file.scanned_at,
        uploaded_by=person(directory.roster(tx), file.uploaded_by_membership_id),
        created_at=file.created_at,
    )


def attachment_views(tx: Tx, files: list[Attachment]) -> list[AttachmentView]:
    return [attachment_view(tx, file) for file in files]
