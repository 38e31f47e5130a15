from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator

from app.intake.model import Document
from app.kernel.model import Code, Model, Ref, Text, fault
from app.kernel.money import Amount, Currency
from app.policy.model.content import Content

NOT_STARTED = "NOT_STARTED"
FAILED = "FAILED"


def _positive(value: Decimal) -> Decimal:
    if value <= 0:
        raise fault("not-positive", "A release is for more than zero. To take one back, void it.")
    return value


PositiveAmount = Annotated[Amount, AfterValidator(_positive)]


class Payment(Model):
    """What a payer is about to send."""

    amount: PositiveAmount
    currency: Currency
    payee_account: Ref
    payment_ref: Ref


@dataclass(frozen=True, slots=True)
class Request:
    payment: Payment
    # In a proposal, counted from 1.
    line_no: int | None = None


@dataclass(frozen=True, slots=True)
class Payable:
    """A document with the content of its current version, which is None if it has none or it was erased."""

    document: Document
    content: Content | None


@dataclass(frozen=True, slots=True)
class Release:
    id: UUID
    document_id: UUID
    document_version_id: UUID
    line_no: int | None
    paid_document_id: UUID
    paid_version_id: UUID
    released_at: datetime
    released_by_membership_id: UUID
    # None once erased.
    payment: Payment | None
    voided_at: datetime | None = None
    voided_by_membership_id: UUID | None = None

    @property
    def document_ids(self) -> tuple[UUID, ...]:
        return tuple(dict.fromkeys((self.document_id, self.paid_document_id)))


@dataclass(frozen=True, slots=True)
class Grant:
    """A request that may be paid, and the ceilings it was held against."""

    request: Request
    paid: Document
    approved_amount: Decimal | None
    line_amount: Decimal | None


@dataclass(frozen=True, slots=True)
class Balance:
    currency: str
    approved: Decimal
    released: Decimal

    @property
    def remaining(self) -> Decimal:
        return self.approved - self.released


class AcknowledgementOutcome(StrEnum):
    APPLIED = "APPLIED"
    REPEATED = "REPEATED"
    BACKWARD = "BACKWARD"
    LATE = "LATE"
    NOT_APPROVED = "NOT_APPROVED"
    SETTLED = "SETTLED"


class Report(Model):
    """What another system says in its own words."""

    downstream_ref: Ref | None = None
    error_code: Code | None = None
    message: Text | None = None


@dataclass(frozen=True, slots=True)
class Acknowledgement:
    id: UUID
    document_id: UUID
    document_version_id: UUID
    workflow_instance_id: UUID
    event_id: UUID
    state: str
    outcome: str
    received_at: datetime
    sent_by_membership_id: UUID
    # Empty once erased.
    report: Report


class Cause(StrEnum):
    FAILED = "FAILED"
    PAID_WITHOUT_APPROVAL = "PAID_WITHOUT_APPROVAL"


class CaseState(StrEnum):
    OPEN = "OPEN"
    RETRYING = "RETRYING"
    RECOVERED = "RECOVERED"
    CLOSED = "CLOSED"
    AMENDED = "AMENDED"


UNRESOLVED = (CaseState.OPEN, CaseState.RETRYING)


@dataclass(frozen=True, slots=True)
class Case:
    id: UUID
    document_id: UUID
    workflow_instance_id: UUID
    cause: str
    acknowledgement_id: UUID
    state: str
    retry_count: int
    opened_at: datetime
    updated_at: datetime
