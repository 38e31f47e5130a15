"""The directory as it stands."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, Table, Text, Uuid, any_, delete, select

from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx, Values
from app.directory import tables
from app.directory.model.entries import SECTIONS, Entry, Grant, Member, TenantSettings
from app.directory.model.roster import Roster
from app.directory.store.tenants import as_tenant
from app.directory.tables import membership_groups, membership_roles, memberships, principals
from app.kernel.ids import new_id

_PLAIN: dict[str, Table] = {
    "calendars": tables.calendars,
    "legalEntities": tables.legal_entities,
    "costCenters": tables.cost_centers,
    "authority": tables.authority_grants,
}


def _all_of(table: Table) -> Sql:
    columns = (column for column in table.c if column.name != "tenant_id")
    return Sql(select(*columns).where(mine(table)).order_by(*table.primary_key))


def _clear(table: Table) -> Sql:
    return Sql(delete(table).where(mine(table), table.c.membership_id == any_(param("ids", ARRAY(Uuid)))))


_LOAD = {section: _all_of(table) for section, table in _PLAIN.items()}
_ROLES, _GROUPS = _all_of(membership_roles), _all_of(membership_groups)
_CLEAR_ROLES, _CLEAR_GROUPS = _clear(membership_roles), _clear(membership_groups)
_MEMBER_COLUMNS = [column.name for column in memberships.c if column.name in Member.model_fields]
_MEMBERS = Sql(
    select(memberships, principals.c.issuer, principals.c.subject, principals.c.disabled_at)
    .join(principals, principals.c.id == memberships.c.principal_id)
    .where(mine(memberships))
)
_PRINCIPALS = Sql(
    select(principals).where(
        principals.c.issuer == any_(param("issuers", ARRAY(Text))),
        principals.c.subject == any_(param("subjects", ARRAY(Text))),
    )
)


def load(tx: Tx, tenant_row: Row) -> Roster:
    plain = {section: tx.ask(statement) for section, statement in _LOAD.items()}
    role_rows, group_rows, member_rows = tx.ask(_ROLES), tx.ask(_GROUPS), tx.ask(_MEMBERS)
    roles, groups = defaultdict(list), defaultdict(list)
    for row in role_rows.get():
        grant = row._asdict()
        del grant["position"]
        roles[grant.pop("membership_id")].append(grant)
    for row in group_rows.get():
        groups[row.membership_id].append(row.group_ref)
    sections: dict[str, dict[str, Any]] = {
        section: {row.ref: _entry(section, row._asdict()) for row in rows.get()} for section, rows in plain.items()
    }
    sections["members"] = {
        row.ref: Member(
            **{name: getattr(row, name) for name in (*_MEMBER_COLUMNS, "issuer", "subject")},
            membership_id=row.id,
            roles=tuple(roles[row.id]),
            groups=tuple(groups[row.id]),
        )
        for row in member_rows.get()
    }
    disabled = frozenset(row.id for row in member_rows.get() if row.disabled_at)
    return Roster(as_tenant(tenant_row), TenantSettings.model_validate(tenant_row.settings), sections, disabled)


def _entry(section: str, values: dict[str, Any]) -> Entry:
    if section == "authority":
        values["maximum_amount"] = {"value": values["maximum_amount"], "currency": values.pop("currency")}
    return SECTIONS[section].model_validate(values)


def _row(entry: Entry) -> Values:
    if isinstance(entry, Grant):
        return dict(entry) | {"maximum_amount": entry.maximum_amount.value, "currency": entry.maximum_amount.currency}
    return dict(entry)


def save(tx: Tx, section: str, entries: Sequence[Any]) -> None:
    if section in _PLAIN:
        tx.upsert(_PLAIN[section], *map(_row, entries))
    elif entries:
        _save_members(tx, entries)


def _save_members(tx: Tx, members: Sequence[Member]) -> None:
    principal_ids = _principal_ids(tx, members)
    tx.upsert(
        memberships,
        *(
            {name: getattr(member, name) for name in _MEMBER_COLUMNS}
            | {"id": member.membership_id, "principal_id": principal_ids[member.issuer, member.subject]}
            for member in members
        ),
    )
    ids = [member.membership_id for member in members]
    tx.stage(_CLEAR_ROLES, ids=ids)
    tx.stage(_CLEAR_GROUPS, ids=ids)
    tx.insert(
        membership_roles,
        *(
            {"membership_id": member.membership_id, "position": position, **dict(grant)}
            for member in members
            for position, grant in enumerate(member.roles)
        ),
    )
    tx.insert(
        membership_groups,
        *({"membership_id": member.membership_id, "group_ref": group} for member in members for group in member.groups),
    )


def _principal_ids(tx: Tx, members: Sequence[Member]) -> dict[tuple[str, str], UUID]:
    # Tenants share principals. In sorted order, two tenants that add the same people cannot deadlock.
    identities = sorted({(member.issuer, member.subject) for member in members})
    tx.insert(
        principals,
        *(
            {"id": new_id(), "issuer": issuer, "subject": subject, "created_at": tx.now}
            for issuer, subject in identities
        ),
        on_conflict="on conflict (issuer, subject) do nothing",
    )
    tx.flush()
    issuers, subjects = list({issuer for issuer, _ in identities}), [subject for _, subject in identities]
    return {(row.issuer, row.subject): row.id for row in tx.rows(_PRINCIPALS, issuers=issuers, subjects=subjects)}
