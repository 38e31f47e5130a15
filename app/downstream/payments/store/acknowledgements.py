from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Uuid, any_, func, select

from app.db import contents
from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.downstream.payments.model import Acknowledgement, AcknowledgementOutcome, Report
from app.downstream.payments.tables import downstream_acknowledgements as acknowledgements
from app.kernel.actor import Actor
from app.queries import downstream as queries
from app.queries.downstream import Approval

_COLUMNS = [field.name for field in fields(Acknowledgement) if field.name != "report"]
_ALL = select(*acknowledgements.c[*_COLUMNS]).where(mine(acknowledgements)).order_by(acknowledgements.c.id)
_BY_IDS = Sql(_ALL.where(acknowledgements.c.id == any_(param("ids", ARRAY(Uuid)))))
_OF_DOCUMENT = Sql(
    _ALL.where(mine(acknowledgements, "document_id"), acknowledgements.c.id > param("after", Uuid)).limit(
        param("limit", Integer)
    )
)
_APPLIED = Sql(
    select(acknowledgements.c.state)
    .where(mine(acknowledgements, "document_id", "workflow_instance_id"))
    .where(acknowledgements.c.outcome == AcknowledgementOutcome.APPLIED.value)
    .distinct()
)
_midway = queries.midway().subquery()
_moved_at = (
    select(func.max(acknowledgements.c.received_at))
    .where(mine(acknowledgements), acknowledgements.c.document_id == _midway.c.document_id)
    .where(acknowledgements.c.workflow_instance_id == _midway.c.workflow_id)
    .where(acknowledgements.c.outcome == AcknowledgementOutcome.APPLIED.value)
    .scalar_subquery()
)
_STALLED = Sql(
    select(*_midway.c[*(field.name for field in fields(Approval))], _moved_at.label("moved_at"))
    .where(_midway.c.document_id > param("after", Uuid), _moved_at <= param("until", Moment))
    .order_by(_midway.c.document_id)
    .limit(param("limit", Integer))
)


def add(tx: Tx, acknowledgement: Acknowledgement) -> None:
    body = contents.salted(acknowledgement.report.to_json())
    contents.put(tx, acknowledgement.id, contents.Kind.ACKNOWLEDGEMENT, acknowledgement.document_id, body)
    tx.insert(acknowledgements, {name: getattr(acknowledgement, name) for name in _COLUMNS})


def applied_states(tx: Tx, document_id: UUID, workflow_id: UUID) -> list[str]:
    return [row.state for row in tx.rows(_APPLIED, document_id=document_id, workflow_instance_id=workflow_id)]


def by_ids(tx: Tx, ids: Iterable[UUID]) -> dict[UUID, Acknowledgement]:
    return {each.id: each for each in _read(tx, tx.rows(_BY_IDS, ids=list(ids)))}


def of_document(tx: Tx, document_id: UUID, after: UUID | None, limit: int) -> list[Acknowledgement]:
    return _read(tx, tx.rows(_OF_DOCUMENT, document_id=document_id, after=after or UUID(int=0), limit=limit))


def stalled(
    tx: Tx, actor: Actor, stages: Iterable[tuple[str, str]], until: datetime, after: UUID | None, limit: int
) -> list[tuple[Approval, datetime]]:
    """Approvals that have stood at one of the (type, state) since `until` or longer, each with since when."""
    given = {"stages": [" ".join(each) for each in stages], "after": after or UUID(int=0), "limit": limit}
    rows = tx.rows(_STALLED, until=until, **given, **queries.overseer(actor))
    return [(Approval(*row[:-1]), row.moved_at) for row in rows]


def _read(tx: Tx, rows: list[Row]) -> list[Acknowledgement]:
    bodies = contents.ask(tx, [row.id for row in rows]).get() if rows else {}
    for body in bodies.values():
        del body["salt"]
    return [Acknowledgement(**row._asdict(), report=Report.model_validate(bodies.get(row.id, {}))) for row in rows]
