from collections.abc import Iterable
from dataclasses import asdict
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Text, Uuid, any_, case, select

from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.downstream.payments.model import UNRESOLVED, Case, CaseState, Cause
from app.downstream.payments.tables import remediation_cases as cases
from app.kernel.actor import Actor
from app.queries import downstream as queries

_is_unresolved = cases.c.state.in_([state.value for state in UNRESOLVED])
_amended = _is_unresolved & (cases.c.cause == Cause.FAILED.value) & queries.is_superseded(cases.c.workflow_instance_id)
_state = case((_amended, CaseState.AMENDED.value), else_=cases.c.state)
_ALL = (
    select(*(column for column in cases.c if column.name != "state"), _state.label("state"))
    .where(mine(cases))
    .order_by(cases.c.id)
)
_BY_ID = Sql(_ALL.where(mine(cases, "id")))
_UNRESOLVED = Sql(_ALL.where(mine(cases, "document_id"), _is_unresolved, ~_amended))
_PAGE = Sql(
    _ALL.where(cases.c.state == any_(param("stored", ARRAY(Text))), _state == any_(param("states", ARRAY(Text))))
    .where(cases.c.id > param("after", Uuid), queries.is_overseen(cases.c.document_id))
    .limit(param("limit", Integer))
)


def find(tx: Tx, case_id: UUID) -> Case | None:
    row = tx.first(_BY_ID, id=case_id)
    return from_row(Case, row) if row else None


def unresolved(tx: Tx, document_id: UUID) -> list[Case]:
    return [from_row(Case, row) for row in tx.rows(_UNRESOLVED, document_id=document_id)]


def page(tx: Tx, actor: Actor, states: Iterable[CaseState], after: UUID | None, limit: int) -> list[Case]:
    wanted = [state.value for state in states]
    stored = wanted + [state.value for state in UNRESOLVED if CaseState.AMENDED in wanted]
    place = {"after": after or UUID(int=0), "limit": limit}
    rows = tx.rows(_PAGE, states=wanted, stored=stored, **place, **queries.overseer(actor))
    return [from_row(Case, row) for row in rows]


def save(tx: Tx, changed: Case) -> None:
    tx.upsert(cases, asdict(changed))
