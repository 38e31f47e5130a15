"""What the modules' `tables.py` files declare their tables with."""

from typing import Any

from sqlalchemy import (
    CheckConstraint,
    Column,
    DateTime,
    ForeignKeyConstraint,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Uuid,
)
from sqlalchemy.schema import SchemaItem

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "uq": "%(table_name)s_%(constraint_name)s",
        "ck": "%(table_name)s_%(constraint_name)s",
        "fk": "%(table_name)s_%(constraint_name)s_fk",
    }
)

Moment = DateTime(timezone=True)


def tenant_table(name: str, *items: SchemaItem, key: tuple[str, ...] = ("id",)) -> Table:
    """A table whose rows belong to one tenant. Its key starts with the tenant, so a tenant can move as a whole."""
    own_id = [required("id", Uuid)] if key == ("id",) else []
    return Table(name, metadata, required("tenant_id", Uuid), *own_id, *items, PrimaryKeyConstraint("tenant_id", *key))


def required(name: str, type_: Any, *items: SchemaItem, default: str | None = None) -> Column[Any]:
    return Column(name, type_, *items, nullable=False, server_default=default)


def optional(name: str, type_: Any) -> Column[Any]:
    return Column(name, type_, nullable=True)


def digest(name: str) -> tuple[SchemaItem, ...]:
    return required(name, LargeBinary), check(f"{name}_length", f"octet_length({name}) = 32")


def check(name: str, condition: str) -> CheckConstraint:
    return CheckConstraint(condition, name=name)


def one_of(column: str, *values: str) -> CheckConstraint:
    return check(f"{column}_known", f"{column} in ({', '.join(f'{value!r}' for value in values)})")


def refers(name: str, table: str, *, deferred: bool = False, **columns: str) -> ForeignKeyConstraint:
    """A foreign key that includes the tenant, so no row can point into another tenant."""
    return ForeignKeyConstraint(
        ["tenant_id", *columns],
        [f"{table}.{column}" for column in ("tenant_id", *columns.values())],
        name=name,
        deferrable=deferred or None,
        initially="DEFERRED" if deferred else None,
    )


def of_tenant() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name="tenant")


def member(role: str, *, nullable: bool = False) -> tuple[SchemaItem, ...]:
    """The column `<role>_membership_id` with its foreign key."""
    column = f"{role}_membership_id"
    return Column(column, Uuid, nullable=nullable), refers(role, "memberships", deferred=False, **{column: "id"})
