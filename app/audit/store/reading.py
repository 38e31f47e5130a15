"""Entries in the form that their hashes cover."""

from uuid import UUID

from sqlalchemy import ARRAY, BigInteger, Integer, Text, Uuid, any_, select, tuple_

from app.audit import rules
from app.audit.model import ERASED, Recorded, SubjectType
from app.audit.tables import audit_events as events
from app.db.sql import Sql, mine, param
from app.db.tx import Later, Row, Tx

# Ids come as text, which is what is hashed: making a UUID of each and printing it again would double the cost.
_ALL = select(
    *(column.cast(Text).label(column.name) if isinstance(column.type, Uuid) else column for column in events.c)
).where(mine(events))
_IDS = any_(param("ids", ARRAY(Uuid)))
_OF_DOCUMENT = events.c.subject_type == SubjectType.DOCUMENT.value
_OF_CONFIGURATION = events.c.subject_type == SubjectType.CONFIGURATION.value
_CHAIN_ORDER = (events.c.subject_id, events.c.subject_type, events.c.chain_no)
_CHAINS = Sql(_ALL.where(events.c.subject_id == _IDS, _OF_DOCUMENT).order_by(*_CHAIN_ORDER))
_CHAIN_PAGE = Sql(
    _ALL.where(mine(events, "subject_id", "subject_type"), events.c.chain_no > param("after", BigInteger))
    .order_by(events.c.chain_no)
    .limit(param("limit", Integer))
)
_BY_TARGET = Sql(_ALL.where(_OF_CONFIGURATION, events.c.action == param("action"), events.c.target_id == _IDS))
_BY_ACTION = Sql(_ALL.where(_OF_CONFIGURATION, events.c.action == param("action")))
_BY_POSITIONS = Sql(_ALL.where(events.c.sequence_no == any_(param("positions", ARRAY(BigInteger)))))
_POSITIONS = Sql(select(events.c.id, events.c.sequence_no).where(mine(events), events.c.id == _IDS))
_ERASED = Sql(
    select(events.c.subject_id).where(
        mine(events), events.c.subject_id == _IDS, _OF_DOCUMENT, events.c.action == ERASED
    )
)
_SUBJECT = (events.c.subject_id, events.c.subject_type)
_FOLLOWING = Sql(
    select(*_SUBJECT)
    .where(mine(events), tuple_(*_SUBJECT) > tuple_(param("subject_id", Uuid), param("subject_type", Text)))
    .distinct()
    .order_by(*_SUBJECT)
    .limit(param("limit", Integer))
)


def _recorded(tx: Tx, rows: Later[list[Row]]) -> Later[list[Recorded]]:
    tenant_id = str(tx.tenant_id)
    return rows.map(
        lambda found: [Recorded(rules.covered(tenant_id, row), row.event_hash, row.sequence_no) for row in found]
    )


def ask_of_documents(tx: Tx, ids: list[UUID]) -> Later[list[Recorded]]:
    return _recorded(tx, tx.ask(_CHAINS, ids=ids))


def ask_of_chain(tx: Tx, subject_id: UUID, subject_type: str, after: int, limit: int) -> Later[list[Recorded]]:
    return _recorded(
        tx, tx.ask(_CHAIN_PAGE, subject_id=subject_id, subject_type=subject_type, after=after, limit=limit)
    )


def ask_of_configuration(tx: Tx, action: str, target_ids: list[UUID] | None) -> Later[list[Recorded]]:
    found = (
        tx.ask(_BY_ACTION, action=action) if target_ids is None else tx.ask(_BY_TARGET, action=action, ids=target_ids)
    )
    return _recorded(tx, found)


def ask_at(tx: Tx, positions: list[int]) -> Later[list[Recorded]]:
    return _recorded(tx, tx.ask(_BY_POSITIONS, positions=positions))


def positions_of(tx: Tx, ids: list[UUID]) -> dict[UUID, int | None]:
    return {row.id: row.sequence_no for row in tx.rows(_POSITIONS, ids=ids)}


def erased_among(tx: Tx, document_ids: list[UUID]) -> set[UUID]:
    return {row.subject_id for row in tx.rows(_ERASED, ids=document_ids)}


def chains_after(tx: Tx, after: tuple[UUID, str], limit: int) -> list[tuple[UUID, str]]:
    return [tuple(row) for row in tx.rows(_FOLLOWING, subject_id=after[0], subject_type=after[1], limit=limit)]
