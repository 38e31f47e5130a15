"""Investigations, step-up proofs, overrides and acknowledgements."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Generic, TypeVar
from uuid import UUID

from sqlalchemy import ARRAY, Table, Uuid, any_, select

from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.execution import tables
from app.execution.model import Acknowledgement, Aside, Investigation, Override, Proof
from app.execution.tables import workflow_instances as workflows

A = TypeVar("A", bound=Aside)

_TABLES: dict[type[Aside], Table] = {
    Investigation: tables.workflow_investigations,
    Proof: tables.step_up_proofs,
    Override: tables.workflow_overrides,
    Acknowledgement: tables.payslip_acknowledgements,
}
_BY_ID: dict[type, Sql] = {
    kind: Sql(
        select(table, workflows.c.document_id).where(
            mine(table, "id"), mine(workflows), workflows.c.id == table.c.workflow_instance_id
        )
    )
    for kind, table in _TABLES.items()
}
_cases, _overrides, _acknowledgements = (_TABLES[kind] for kind in (Investigation, Override, Acknowledgement))
_UNDER_WAY = Sql(
    select(_cases).where(
        mine(_cases),
        _cases.c.workflow_instance_id == any_(param("ids", ARRAY(Uuid))),
        _cases.c.state.in_(["OPEN", "ANSWERED"]),
    )
)
_OF_WORKFLOW: dict[type, Sql] = {
    Override: Sql(select(_overrides).where(mine(_overrides, "workflow_instance_id"), _overrides.c.state != "LAPSED")),
    Acknowledgement: Sql(select(_acknowledgements).where(mine(_acknowledgements, "workflow_instance_id"))),
}


@dataclass(frozen=True, slots=True)
class Located(Generic[A]):
    aside: A
    workflow_id: UUID
    document_id: UUID


def locate(tx: Tx, kind: type[A], aside_id: UUID) -> Located[A] | None:
    row = tx.first(_BY_ID[kind], id=aside_id)
    return Located(from_row(kind, row), row.workflow_instance_id, row.document_id) if row else None


def of_workflow(tx: Tx, kind: type[A], workflow_id: UUID) -> A | None:
    row = tx.first(_OF_WORKFLOW[kind], workflow_instance_id=workflow_id)
    return from_row(kind, row) if row else None


def under_way(tx: Tx, workflow_ids: list[UUID]) -> dict[UUID, Investigation]:
    return {row.workflow_instance_id: from_row(Investigation, row) for row in tx.rows(_UNDER_WAY, ids=workflow_ids)}


def save(tx: Tx, workflow_id: UUID, changed: Iterable[Aside]) -> None:
    for aside in changed:
        values = {field.name: getattr(aside, field.name) for field in fields(aside)}
        tx.upsert(_TABLES[type(aside)], {"workflow_instance_id": workflow_id, **values})
