"""The unfinished documents in which a member still has something to do."""

from uuid import UUID

from sqlalchemy import Select, Table, Uuid, select, union

from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.execution.tables import workflow_instances as workflows
from app.execution.tables import workflow_investigations as investigations
from app.execution.tables import workflow_task_snapshots as tasks
from app.intake.tables import document_participants as participants
from app.intake.tables import documents

_MEMBER = param("member", Uuid)


def _through(table: Table, column: str, state: str) -> Select[UUID]:
    of_member = (mine(table), table.c[column] == _MEMBER, table.c.state == state)
    return select(workflows.c.document_id).where(
        *of_member, mine(workflows), workflows.c.id == table.c.workflow_instance_id
    )


_HELD = Sql(
    union(
        _through(tasks, "assigned_membership_id", "ACTIONABLE"),
        _through(tasks, "assigned_membership_id", "PENDING"),
        _through(investigations, "investigator_membership_id", "OPEN"),
        _through(investigations, "opened_by_membership_id", "ANSWERED"),
        select(participants.c.document_id)
        .join_from(participants, documents)
        .where(mine(participants), participants.c.membership_id == _MEMBER, participants.c.relation == "OWNER")
        .where(documents.c.owner_membership_id == _MEMBER, ~documents.c.finally_rejected)
        .where(documents.c.state.in_(["DRAFT", "IN_REVIEW", "PAUSED", "REJECTED"])),
    )
)


def documents_held_by(tx: Tx, member_id: UUID) -> list[UUID]:
    return sorted(row.document_id for row in tx.rows(_HELD, member=member_id))
