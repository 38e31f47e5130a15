"""Retention policies and legal holds."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy import Boolean, Integer, Uuid, or_, select

from app.db import contents
from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.kernel.ids import derived_id
from app.records.retention.model import Hold, HoldWords, Policy
from app.records.retention.tables import legal_holds as holds
from app.records.retention.tables import retention_policies as policies

_ALL = param("ended_too", Boolean)
_POLICIES = Sql(
    select(policies)
    .where(mine(policies), or_(_ALL, policies.c.retired_at.is_(None)))
    .order_by(policies.c.document_type, policies.c.id)
)
_HOLD = Sql(select(holds).where(mine(holds, "id")))
_HOLDS = Sql(
    select(holds)
    .where(mine(holds), or_(_ALL, holds.c.released_at.is_(None)), holds.c.id < param("before", Uuid))
    .order_by(holds.c.id.desc())
    .limit(param("limit", Integer))
)
_ON_SUPPLIERS = Sql(select(holds).where(mine(holds), holds.c.released_at.is_(None), holds.c.supplier_ref.is_not(None)))
NEWEST = UUID(int=2**128 - 1)


def all_policies(tx: Tx, *, retired_too: bool = False) -> list[Policy]:
    return [from_row(Policy, row) for row in tx.rows(_POLICIES, ended_too=retired_too)]


def add_policy(tx: Tx, policy: Policy) -> None:
    tx.insert(policies, asdict(policy))


def retire(tx: Tx, policy_id: UUID) -> None:
    tx.update(policies, id=policy_id, retired_at=tx.now)


def find_hold(tx: Tx, hold_id: UUID) -> Hold | None:
    row = tx.first(_HOLD, id=hold_id)
    return from_row(Hold, row) if row else None


def holds_before(tx: Tx, before: UUID | None, limit: int, *, released_too: bool) -> list[Hold]:
    return [
        from_row(Hold, row) for row in tx.rows(_HOLDS, before=before or NEWEST, limit=limit, ended_too=released_too)
    ]


def holds_on_suppliers(tx: Tx) -> list[Hold]:
    return [from_row(Hold, row) for row in tx.rows(_ON_SUPPLIERS)]


def add_hold(tx: Tx, hold: Hold, name: str, reason: str) -> bytes:
    """Gives the digest of its words."""
    tx.insert(holds, asdict(hold))
    words = contents.salted({"name": name, "body": reason})
    return contents.put(tx, hold.id, contents.Kind.REASON, hold.document_id, words)


def release(tx: Tx, hold: Hold, reason: str) -> bytes:
    tx.update(holds, id=hold.id, released_at=hold.released_at, released_by_membership_id=hold.released_by_membership_id)
    words = contents.salted({"body": reason})
    return contents.put(tx, _release_id(hold), contents.Kind.REASON, hold.document_id, words)


def words_of(tx: Tx, found: list[Hold]) -> dict[UUID, HoldWords]:
    bodies = contents.ask(tx, (each for hold in found for each in (hold.id, _release_id(hold)))).get()

    def words(hold: Hold) -> HoldWords:
        placed, released = bodies.get(hold.id, {}), bodies.get(_release_id(hold), {})
        return HoldWords(placed.get("name"), placed.get("body"), released.get("body"))

    return {hold.id: words(hold) for hold in found}


def _release_id(hold: Hold) -> UUID:
    return derived_id(hold.id, "release")
