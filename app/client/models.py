"""The answers. States are plain strings, and members that a later server adds are kept in `model_extra`."""

from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="allow", frozen=True
    )


class Money(Model):
    value: Decimal
    currency: str


class Notice(Model):
    code: str
    message: str


class Run(Model):
    workflow_id: UUID
    state: str
    etag: str


class Document(Model):
    document_id: UUID
    document_type: str
    external_ref: str
    state: str
    downstream_state: str
    content: dict[str, Any] | None
    draft_version_id: UUID | None
    current_version_id: UUID | None
    current_version_no: int
    workflow: Run | None
    allowed_actions: list[str]
    etag: str
    warnings: list[Notice] = []


class Task(Model):
    task_id: UUID
    step_key: str
    state: str
    member_ref: str
    etag: str


class Workflow(Run):
    document_id: UUID
    document_version_id: UUID
    tasks: list[Task]
    snapshot_hash: str


class Brief(Model):
    id: UUID
    type: str
    display_ref: str | None
    gross_amount: Decimal | None
    currency: str | None
    flags: list[str]


class InboxItem(Model):
    task_id: UUID
    workflow_id: UUID
    document: Brief
    step_key: str
    assignment_reason: str
    due_at: datetime | None
    allowed_actions: list[str]
    etag: str


class Decision(Model):
    decision_id: UUID
    workflow_id: UUID
    workflow_state: str
    etag: str


class Release(Model):
    release_id: UUID
    state: str
    document_id: UUID
    line_no: int | None
    amount: Money | None
    payee_account: str | None
    payment_ref: str | None


class Releases(Model):
    items: list[Release]


class Acknowledgement(Model):
    applied: bool
    outcome: str
    downstream_state: str
    remediation_case_id: UUID | None


class EventDocument(Model):
    id: UUID
    version_id: UUID
    type: str
    external_system: str
    external_ref: str
    event_sequence: int


class Event(Model):
    """An envelope, from the feed, Kafka or a webhook. The members of its type are in `model_extra`."""

    event_id: UUID
    event_type: str
    event_version: int
    occurred_at: datetime
    tenant_id: UUID
    document: EventDocument
    stream_epoch: int
    position: int | None = None


class Feed(Model):
    items: list[Event]
    next: int
    stream_epoch: int


class Page(Model):
    items: list[dict[str, Any]]
    next_cursor: str | None
