from uuid import UUID

from sqlalchemy import select

from app.db.sql import TENANT, Sql, param
from app.db.tx import Later, Row, Tx
from app.directory.model.entries import TenantSettings
from app.directory.model.roster import Tenant
from app.directory.model.standing import Quotas
from app.directory.tables import tenants

_NAME = Sql("select set_config('attestary.slug', :slug, true)")
_BY_SLUG = Sql(select(tenants.c.id).where(tenants.c.slug == param("slug")))
_PINNED = Sql(select(tenants).where(tenants.c.id == TENANT))


def ask_id(tx: Tx, slug: str) -> Later[UUID | None]:
    tx.ask(_NAME, slug=slug)
    return tx.ask_first(_BY_SLUG, slug=slug).map(lambda row: row.id if row else None)


def ask_pinned(tx: Tx) -> Later[Row | None]:
    return tx.ask_first(_PINNED)


def as_tenant(row: Row) -> Tenant:
    return Tenant(
        row.id,
        row.slug,
        row.display_name,
        row.issuer,
        row.status,
        row.configuration_stamp,
        row.home_region,
        Quotas.model_validate(row.quotas),
    )


def add(tx: Tx, tenant: Tenant) -> None:
    tx.insert(
        tenants,
        {
            "id": tenant.id,
            "slug": tenant.slug,
            "display_name": tenant.display_name,
            "issuer": tenant.issuer,
            "home_region": tenant.home_region,
            "settings": TenantSettings().to_json(),
            "configuration_stamp": tenant.configuration_stamp,
            "created_at": tx.now,
        },
    )


def set_stamp(tx: Tx, stamp: UUID) -> None:
    tx.update(tenants, id=tx.tenant_id, configuration_stamp=stamp)


def set_settings(tx: Tx, settings: TenantSettings) -> None:
    tx.update(tenants, id=tx.tenant_id, settings=settings.to_json())


def set_standing(tx: Tx, tenant: Tenant) -> None:
    tx.update(
        tenants, id=tenant.id, status=tenant.status, home_region=tenant.home_region, quotas=tenant.quotas.to_json()
    )
