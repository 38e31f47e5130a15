from typing import Literal
from uuid import UUID

from app.api.views.actions import Unavailable, allowed, unavailable
from app.downstream.payments.model import Acknowledgement, AcknowledgementOutcome, CaseState, Cause, Release
from app.downstream.payments.service.reading import ShownCase
from app.intake.model import Document
from app.intake.rules.search import Summary
from app.kernel.model import Instant, Model
from app.kernel.money import Total


class ReleaseView(Model):
    release_id: UUID
    state: Literal["RELEASED", "VOIDED"]
    document_id: UUID
    document_version_id: UUID
    line_no: int | None
    paid_document_id: UUID
    """Whose balance it uses: the document that the line refers to, or else `documentId`."""
    amount: Total | None
    """Null once erased, like the account and the reference."""
    payee_account: str | None
    payment_ref: str | None
    released_at: Instant
    released_by_membership_id: UUID
    voided_at: Instant | None
    voided_by_membership_id: UUID | None


class AcknowledgementRecord(Model):
    downstream_acknowledgement_id: UUID
    document_id: UUID
    document_version_id: UUID
    event_id: UUID
    state: str
    applied: bool
    outcome: AcknowledgementOutcome
    """Why it was not applied, unless it was."""
    downstream_ref: str | None
    error_code: str | None
    message: str | None
    received_at: Instant
    sent_by_membership_id: UUID


class DownstreamDocument(Summary):
    id: UUID
    document_type: str
    external_system: str
    external_ref: str
    legal_entity_ref: str
    downstream_state: str
    on_hold: bool


class RemediationCaseView(Model):
    case_id: UUID
    state: CaseState
    cause: Cause
    document: DownstreamDocument
    workflow_id: UUID
    acknowledgement: AcknowledgementRecord
    """The latest one that reported the trouble."""
    retry_count: int
    opened_at: Instant
    updated_at: Instant
    allowed_actions: list[str]
    unavailable_actions: list[Unavailable]


def release_view(release: Release) -> ReleaseView:
    payment = release.payment
    return ReleaseView(
        release_id=release.id,
        state="VOIDED" if release.voided_at else "RELEASED",
        document_id=release.document_id,
        document_version_id=release.document_version_id,
        line_no=release.line_no,
        paid_document_id=release.paid_document_id,
        amount=Total(value=payment.amount, currency=payment.currency) if payment else None,
        payee_account=payment.payee_account if payment else None,
        payment_ref=(payment.payment_ref or None) if payment else None,
        released_at=release.released_at,
        released_by_membership_id=release.released_by_membership_id,
        voided_at=release.voided_at,
        voided_by_membership_id=release.voided_by_membership_id,
    )


def acknowledgement_record(received: Acknowledgement) -> AcknowledgementRecord:
    return AcknowledgementRecord(
        downstream_acknowledgement_id=received.id,
        document_id=received.document_id,
        document_version_id=received.document_version_id,
        event_id=received.event_id,
        state=received.state,
        applied=received.outcome == AcknowledgementOutcome.APPLIED,
        outcome=AcknowledgementOutcome(received.outcome),
        received_at=received.received_at,
        sent_by_membership_id=received.sent_by_membership_id,
        **dict(received.report),
    )


def downstream_document(document: Document, summary: Summary) -> DownstreamDocument:
    own = DownstreamDocument.model_fields.keys() - Summary.model_fields.keys()
    return DownstreamDocument(**dict(summary), **{name: getattr(document, name) for name in own})


def case_view(shown: ShownCase) -> RemediationCaseView:
    case = shown.case
    return RemediationCaseView(
        case_id=case.id,
        state=CaseState(case.state),
        cause=Cause(case.cause),
        document=downstream_document(shown.document, shown.summary),
        workflow_id=case.workflow_instance_id,
        acknowledgement=acknowledgement_record(shown.acknowledgement),
        retry_count=case.retry_count,
        opened_at=case.opened_at,
        updated_at=case.updated_at,
        allowed_actions=allowed(shown.actions),
        unavailable_actions=unavailable(shown.actions),
    )
