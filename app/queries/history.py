"""A document's history, or one run's: its audit entries, with only what the reader may see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, Integer, Uuid, or_, select

from app.audit.model import SubjectType
from app.audit.tables import audit_events as events
from app.authz.model import Sight
from app.db import contents
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.execution.rules.comments import readable
from app.intake.model import Seen
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.queries import comments
from app.queries.scan import scan

# Whatever else an entry holds, such as addresses, subjects, grants and digests, is for auditors.
_SHOWN = frozenset(
    {
        *(
            "stepKey",
            "taskId",
            "tasks",
            "assignee",
            "previousTaskId",
            "previousAssignee",
            "required",
            "dueAt",
            "lateOnArrival",
        ),
        *(
            "decisionId",
            "actingUnderDelegation",
            "actingFor",
            "reason",
            "reasonCode",
            "disposition",
            "mode",
            "outcomeAttributes",
        ),
        *(
            "documentVersionNo",
            "templateKey",
            "templateVersion",
            "selectionMode",
            "ruleKey",
            "priorWorkflowId",
            "nextWorkflowId",
        ),
        *(
            "versionNo",
            "caseNumber",
            "code",
            "owner",
            "previousOwner",
            "investigationId",
            "action",
            "material",
            "visibility",
        ),
        *("overrideId", "incidentRef", "bypassedTaskIds", "verdict"),
        *("scanState", "finding"),
        *("downstreamState", "outcome", "caseId", "releaseId"),
    }
)
# Free text and earlier content, which an employee who sees only their own payslip does not get.
_FOR_PARTICIPANTS = frozenset({"comment", "changes", "attachmentId", "filename"})
_UNSHOWN_ACTIONS = ("STEP_UP_PROVED", "SCAN_REQUESTED", "COMMENT_FILE_SCANNED")
_OF_COMMENTS = ("COMMENT_ADDED", "COMMENT_FILE_ATTACHED")

_workflow = param("workflow", Uuid)
_ENTRIES = Sql(
    select(*events.c["id", "chain_no", "action", "occurred_at", "actor_membership_id", "workflow_instance_id"])
    .where(mine(events, "subject_id"), events.c.subject_type == SubjectType.DOCUMENT.value)
    .where(events.c.chain_no > param("after", BigInteger), events.c.action.not_in(_UNSHOWN_ACTIONS))
    .where(or_(_workflow.is_(None), events.c.workflow_instance_id == _workflow))
    .order_by(events.c.chain_no)
    .limit(param("limit", Integer))
)


@dataclass(frozen=True, slots=True)
class Happening:
    sequence: int
    type: str
    occurred_at: datetime
    workflow_id: UUID | None
    actor_id: UUID | None
    # As it was at the time.
    actor_name: str | None
    facts: Json


def history(
    tx: Tx, actor: Actor, seen: Seen, workflow_id: UUID | None, after: int | None, limit: int
) -> tuple[list[Happening], int | None]:
    """Without a workflow, across all the document's drafts and runs."""
    may_read = readable(seen.document, actor, seen.sight)
    shown = _SHOWN | _FOR_PARTICIPANTS if seen.sight is Sight.FULL else _SHOWN

    def judge(rows: Sequence[Row]) -> Iterator[Happening | None]:
        bodies = contents.ask(tx, [row.id for row in rows]).get()
        comment_ids = {
            entry: UUID(found) for entry, body in bodies.items() if (found := body["facts"].get("commentId"))
        }
        texts = comments.bodies(tx, comment_ids.values()) if may_read else {}
        for row in rows:
            body = bodies.get(row.id, {})
            facts = {"comment": texts.get(comment_ids.get(row.id)), **body.get("facts", {})}
            facts = {name: value for name, value in facts.items() if name in shown and value is not None}
            name = (body.get("actor") or {}).get("displayName")
            happening = Happening(
                row.chain_no,
                row.action,
                row.occurred_at,
                row.workflow_instance_id,
                row.actor_membership_id,
                name,
                facts,
            )
            yield None if row.action in _OF_COMMENTS and facts.get("visibility") not in may_read else happening

    def fetch(start: int | None, size: int) -> list[Row]:
        return tx.rows(_ENTRIES, subject_id=seen.document.id, workflow=workflow_id, after=start or 0, limit=size)

    return scan(fetch, judge, lambda row: row.chain_no, after, limit)
