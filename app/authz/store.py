from dataclasses import fields
from datetime import datetime
from uuid import UUID

from sqlalchemy import Boolean, Integer, Uuid, or_, select

from app.authz.model import Delegation, DelegationScope
from app.authz.tables import delegations
from app.db import contents
from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx

_COLUMNS = [field.name for field in fields(Delegation) if field.name != "scope"]
_ONE = Sql(select(delegations).where(mine(delegations, "id")))
_STANDING = Sql(
    select(delegations)
    .where(mine(delegations), delegations.c.revoked_at.is_(None), delegations.c.valid_until > param("since", Moment))
    .order_by(delegations.c.id)
)
_member = param("member", Uuid)
_PAGE = Sql(
    select(delegations)
    .where(mine(delegations), delegations.c.id < param("before", Uuid))
    .where(
        or_(
            param("everyone", Boolean),
            delegations.c.delegator_membership_id == _member,
            delegations.c.delegate_membership_id == _member,
        )
    )
    .where(
        or_(
            param("ended_too", Boolean),
            delegations.c.revoked_at.is_(None) & (delegations.c.valid_until > param("now", Moment)),
        )
    )
    .order_by(delegations.c.id.desc())
    .limit(param("limit", Integer))
)


def _delegation(row: Row) -> Delegation:
    return Delegation(
        **{name: getattr(row, name) for name in _COLUMNS}, scope=DelegationScope.model_validate(row.scope_json)
    )


def find(tx: Tx, delegation_id: UUID) -> Delegation | None:
    row = tx.first(_ONE, id=delegation_id)
    return _delegation(row) if row else None


def standing_since(tx: Tx, since: datetime) -> list[Delegation]:
    return [_delegation(row) for row in tx.rows(_STANDING, since=since)]


def page(tx: Tx, member_id: UUID | None, before: UUID, limit: int, *, ended_too: bool) -> list[Delegation]:
    rows = tx.rows(
        _PAGE, member=member_id, everyone=member_id is None, ended_too=ended_too, now=tx.now, before=before, limit=limit
    )
    return [_delegation(row) for row in rows]


def add(tx: Tx, delegation: Delegation, reason: str) -> None:
    digest = contents.put(tx, delegation.id, contents.Kind.REASON, None, contents.salted({"body": reason}))
    values = {name: getattr(delegation, name) for name in _COLUMNS}
    tx.insert(delegations, values | {"scope_json": delegation.scope.to_json(), "reason_sha256": digest})


def save_revocation(tx: Tx, delegation: Delegation) -> None:
    tx.update(
        delegations,
        id=delegation.id,
        revoked_at=delegation.revoked_at,
        revoked_by_membership_id=delegation.revoked_by_membership_id,
        version=delegation.version,
    )


def reasons_of(tx: Tx, ids: list[UUID]) -> dict[UUID, str]:
    return {owner: body["body"] for owner, body in contents.ask(tx, ids).get().items()}
