"""A run's history: its audit entries, with only what its readers may see."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, Integer, select

from app.audit.model import SubjectType
from app.audit.tables import audit_events as events
from app.authz.model import Sight
from app.db import contents
from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.execution.model import Run
from app.kernel.canonical import Json

# Whatever else an entry holds, such as addresses, subjects and digests, is for auditors.
_SHOWN = frozenset(
    {
        *("stepKey", "taskId", "tasks", "assignee", "required", "dueAt", "lateOnArrival"),
        *("decisionId", "actingUnderDelegation", "reason", "reasonCode", "disposition", "mode", "outcomeAttributes"),
        *("documentVersionNo", "templateKey", "templateVersion", "selectionMode", "ruleKey", "priorWorkflowId"),
    }
)
_OF_RUN = Sql(
    select(events.c.id, events.c.chain_no, events.c.action, events.c.occurred_at, events.c.actor_membership_id)
    .where(mine(events, "subject_id", "workflow_instance_id"), events.c.subject_type == SubjectType.DOCUMENT.value)
    .where(events.c.chain_no > param("after", BigInteger))
    .order_by(events.c.chain_no)
    .limit(param("limit", Integer))
)


@dataclass(frozen=True, slots=True)
class Happening:
    sequence: int
    type: str
    occurred_at: datetime
    actor_id: UUID | None
    # As it was at the time.
    actor_name: str | None
    facts: Json


def of_run(tx: Tx, run: Run, sight: Sight, after: int, limit: int) -> list[Happening]:
    rows = tx.rows(_OF_RUN, subject_id=run.document.id, workflow_instance_id=run.workflow.id, after=after, limit=limit)
    bodies = contents.ask(tx, [row.id for row in rows]).get()
    comment_ids = {entry: UUID(found) for entry, body in bodies.items() if (found := body["facts"].get("commentId"))}
    comments = contents.ask(tx, comment_ids.values()).get() if comment_ids and sight is Sight.FULL else {}
    happenings = []
    for row in rows:
        body = bodies.get(row.id, {})
        facts = {name: value for name, value in body.get("facts", {}).items() if name in _SHOWN and value is not None}
        if row.id in comment_ids and (comment := comments.get(comment_ids[row.id])):
            facts["comment"] = comment["body"]
        name = (body.get("actor") or {}).get("displayName")
        happenings.append(Happening(row.chain_no, row.action, row.occurred_at, row.actor_membership_id, name, facts))
    return happenings
