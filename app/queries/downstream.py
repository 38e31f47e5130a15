"""What the downstream lists and commands need to know of documents, runs and events."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Integer, Select, Text, Uuid, any_, exists, or_, select

from app.authz.rules.visibility import OVERSEERS, SEEING_RELATIONS
from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.execution.tables import workflow_instances as workflows
from app.intake.tables import document_participants as participants
from app.intake.tables import documents
from app.kernel.actor import Actor
from app.outbox.tables import outbox_events as events
from app.queries.visible import in_reach

APPROVED_EVENT = "attestation.workflow.approved"

# Exactly those who see all of a document in their own right, so no later check has to shorten a page.
_OVERSEEN = or_(
    in_reach("oversees"),
    exists().where(
        mine(participants),
        participants.c.document_id == documents.c.id,
        participants.c.membership_id == param("reader", Uuid),
        participants.c.relation.in_(sorted(relation.value for relation in SEEING_RELATIONS)),
    ),
) & or_(documents.c.clearance.is_(None), documents.c.clearance == any_(param("clearances", ARRAY(Text))))
_approving = (mine(workflows), workflows.c.state == "APPROVED")
_APPROVING = Sql(
    select(workflows.c.id, workflows.c.document_id).where(
        *_approving, workflows.c.document_id == any_(param("ids", ARRAY(Uuid)))
    )
)
_RUN_OF_EVENT = Sql(
    select(workflows.c.id, events.c.event_type).where(
        mine(events, "id", "document_id"), mine(workflows), workflows.c.id == events.c.aggregate_id
    )
)
_CASE_ENDED = Sql(
    select(events.c.id).where(
        mine(events, "document_id"),
        events.c.event_type.in_([f"attestation.workflow.remediation-{end}" for end in ("closed", "recovered")]),
        events.c.payload["remediationCase"]["id"].astext == param("case_id", Text),
    )
)
_approval_event = select(events.c.id).where(
    mine(events), events.c.aggregate_id == workflows.c.id, events.c.event_type == APPROVED_EVENT
)
_APPROVALS = select(
    workflows.c.document_id,
    workflows.c.document_version_id,
    workflows.c.completed_at.label("approved_at"),
    _approval_event.limit(1).scalar_subquery().label("event_id"),
).where(*_approving)
_APPROVAL = Sql(_APPROVALS.where(mine(workflows, "document_id")))
_UNACKNOWLEDGED = Sql(
    _APPROVALS.where(mine(documents), documents.c.id == workflows.c.document_id, _OVERSEEN)
    .where(documents.c.state == "APPROVED", documents.c.downstream_state == "NOT_STARTED")
    .where(documents.c.document_type == any_(param("types", ARRAY(Text))), documents.c.id > param("after", Uuid))
    .where(workflows.c.completed_at <= param("until", Moment), documents.c.erased_at.is_(None))
    .order_by(documents.c.id)
    .limit(param("limit", Integer))
)


@dataclass(frozen=True, slots=True)
class Approval:
    document_id: UUID
    document_version_id: UUID
    approved_at: datetime
    # What an acknowledgement names.
    event_id: UUID


def is_overseen(document_id: ColumnElement[Any]) -> ColumnElement[bool]:
    """Its parameters come from `overseer`."""
    return exists().where(mine(documents), documents.c.id == document_id, _OVERSEEN)


def midway() -> Select[Any]:
    """Standing approvals whose "<type> <downstream state>" is among `stages`. Its other parameters are `overseer`'s."""
    stage = documents.c.document_type + " " + documents.c.downstream_state
    return (
        _APPROVALS.add_columns(workflows.c.id.label("workflow_id"))
        .where(mine(documents), documents.c.id == workflows.c.document_id, _OVERSEEN, documents.c.erased_at.is_(None))
        # In the words of the index, which leaves out all that is paid.
        .where(documents.c.state == "APPROVED", documents.c.downstream_state != "NOT_STARTED")
        .where(documents.c.payment_state != "PAID", stage == any_(param("stages", ARRAY(Text))))
    )


def overseer(actor: Actor) -> dict[str, Any]:
    return {
        "reader": actor.membership_id,
        "clearances": sorted(actor.clearances),
        "oversees_all": actor.holds(*OVERSEERS),
        "oversees_entities": [entity for role, entity in actor.roles if role in OVERSEERS and entity],
    }


def is_superseded(workflow_id: ColumnElement[Any]) -> ColumnElement[bool]:
    return exists().where(mine(workflows), workflows.c.id == workflow_id, workflows.c.state == "SUPERSEDED")


def approving_runs(tx: Tx, document_ids: list[UUID]) -> dict[UUID, UUID]:
    """The documents whose approval stands, by the run that gave it."""
    return {row.id: row.document_id for row in tx.rows(_APPROVING, ids=document_ids)}


def run_of_event(tx: Tx, document_id: UUID, event_id: UUID) -> tuple[UUID, str] | None:
    """The workflow that one of the document's events belongs to, and the event's type."""
    row = tx.first(_RUN_OF_EVENT, id=event_id, document_id=document_id)
    return (row.id, row.event_type) if row else None


def case_has_ended(tx: Tx, document_id: UUID, case_id: UUID) -> bool:
    """Whether a remediation case has been announced as closed or recovered."""
    return tx.first(_CASE_ENDED, document_id=document_id, case_id=str(case_id)) is not None


def approval_of(tx: Tx, document_id: UUID) -> Approval | None:
    row = tx.first(_APPROVAL, document_id=document_id)
    return from_row(Approval, row) if row else None


def unacknowledged(
    tx: Tx, actor: Actor, types: list[str], until: datetime, after: UUID | None, limit: int
) -> list[Approval]:
    """Approvals given by `until` that no other system has taken any further, oldest document first."""
    rows = tx.rows(
        _UNACKNOWLEDGED, types=types, until=until, after=after or UUID(int=0), limit=limit, **overseer(actor)
    )
    return [from_row(Approval, row) for row in rows]
