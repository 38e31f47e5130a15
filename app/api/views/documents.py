from typing import Annotated
from uuid import UUID

from pydantic_core import from_json

from app.api.call import shaped_like
from app.api.views.actions import Unavailable, allowed, unavailable
from app.api.views.attachments import AttachmentView, attachment_views
from app.api.views.workflows import WorkflowSummary, summary
from app.attachments.service import records
from app.db.tx import Tx
from app.execution.model import Run
from app.execution.rules import actions
from app.execution.service import runs
from app.intake.model import Document, DocumentState, Draft, PaymentState, RoutingRefusal, Version
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.canonical import Json, labelled
from app.kernel.model import Instant, Model
from app.policy.model.content import Content

ContentJson = Annotated[Json, shaped_like(Content)]


class RefusalView(Model):
    code: str
    detail: str
    step_key: str | None
    template_key: str | None
    refused_at: Instant


class Notice(Model):
    code: str
    message: str


class DocumentView(Model):
    document_id: UUID
    document_type: str
    external_system: str
    external_ref: str
    case_number: str | None
    state: DocumentState
    finally_rejected: bool
    on_hold: bool
    downstream_state: str
    payment_state: PaymentState
    restricted: bool
    owner_ref: str
    created_by_ref: str
    on_behalf_of_ref: str | None
    content: ContentJson | None
    """The draft's if there is one, else the current version's. It can be sent back as it is."""
    attachments: list[AttachmentView]
    """Of the same version as `content`."""
    draft_version_id: UUID | None
    current_version_id: UUID | None
    current_version_no: int
    routing_refusal: RefusalView | None
    """Why the draft's last submission was refused."""
    workflow: WorkflowSummary | None
    """The latest run."""
    can_edit: bool
    allowed_actions: list[str]
    unavailable_actions: list[Unavailable]
    created_at: Instant
    updated_at: Instant
    erased_at: Instant | None
    """If set, this is a tombstone: its content and files are gone, and `externalRef` is a stand-in."""
    version: int
    etag: str


class ImportedDocument(DocumentView):
    warnings: list[Notice]
    """What looked odd in the file, such as totals that do not add up."""


class VersionView(Model):
    document_version_id: UUID
    version_no: int
    sealed_at: Instant
    content: ContentJson | None
    attachments: list[AttachmentView]
    content_sha256: str
    """The SHA-256 of the RFC 8785 form of `sealed`."""
    sealed: Json | None


def refusal_view(refusal: RoutingRefusal) -> RefusalView:
    return RefusalView(
        code=refusal.code,
        detail=refusal.detail,
        step_key=refusal.facts.get("stepKey"),
        template_key=refusal.facts.get("templateKey"),
        refused_at=refusal.refused_at,
    )


def stored_document(
    tx: Tx, actor: Actor, document: Document, draft: Draft | None, last: Run | None = None
) -> DocumentView:
    """`last` is the latest run, where the command at hand has changed it."""
    records.prepare(tx, document.id)
    shown = draft or access.current_version(tx, document)
    return document_view(
        tx, actor, document, shown.content if shown else None, draft, last or runs.latest(tx, document)
    )


def document_view(
    tx: Tx, actor: Actor, document: Document, content: Content | None, draft: Draft | None, run: Run | None
) -> DocumentView:
    world = runs.world(tx)
    members, on_behalf_of = world.roster.by_id, document.on_behalf_of_membership_id
    possible = actions.on_document(document, actor, has_draft=draft is not None)
    files = records.of_version(tx, document.id, document.current_version_no + (draft is not None))
    return DocumentView(
        document_id=document.id,
        document_type=document.document_type,
        external_system=document.external_system,
        external_ref=document.external_ref,
        case_number=document.case_number,
        state=DocumentState(document.state),
        finally_rejected=document.finally_rejected,
        on_hold=document.on_hold,
        downstream_state=document.downstream_state,
        payment_state=PaymentState(document.payment_state),
        restricted=document.clearance is not None,
        owner_ref=members[document.owner_membership_id].ref,
        created_by_ref=members[document.created_by_membership_id].ref,
        on_behalf_of_ref=members[on_behalf_of].ref if on_behalf_of else None,
        content=content.to_json() if content else None,
        attachments=attachment_views(tx, files),
        draft_version_id=draft.version_id if draft else None,
        current_version_id=document.current_version_id,
        current_version_no=document.current_version_no,
        routing_refusal=refusal_view(draft.refusal) if draft and draft.refusal else None,
        workflow=summary(run, actor, world) if run else None,
        can_edit=possible["EDIT"] is None,
        allowed_actions=allowed(possible),
        unavailable_actions=unavailable(possible),
        created_at=document.created_at,
        updated_at=document.updated_at,
        erased_at=document.erased_at,
        version=document.version,
        etag=str(document.tag),
    )


def version_view(tx: Tx, document_id: UUID, version: Version) -> VersionView:
    return VersionView(
        document_version_id=version.id,
        version_no=version.version_no,
        sealed_at=version.sealed_at,
        content=version.content.to_json() if version.content else None,
        attachments=attachment_views(tx, records.of_version(tx, document_id, version.version_no)),
        content_sha256=labelled(version.content_sha256),
        sealed=from_json(version.sealed) if version.sealed else None,
    )
