"""Finding the tenants that a command names."""

import re
from collections.abc import Sequence
from functools import partial
from uuid import UUID

from app.db.database import Database
from app.db.tx import PLATFORM
from app.directory.service import tenants
from app.queries.evidence import all_tenants
from app.wiring.errors import CannotRun

SEES_NO_TENANT = "This login sees no tenant. Name one with --tenant, or use the worker's or operator's login."


def id_of(db: Database, slug: str) -> UUID | None:
    if not re.fullmatch(tenants.SLUG, slug):
        return None
    return db.run(PLATFORM, partial(tenants.ask_id, slug=slug), snapshot=True).get()


def named(db: Database, slugs: Sequence[str]) -> dict[str, UUID]:
    found = {slug: id_of(db, slug) for slug in slugs}
    if unknown := [slug for slug, tenant_id in found.items() if tenant_id is None]:
        raise CannotRun(*(f"There is no tenant {slug}." for slug in unknown))
    return {slug: tenant_id for slug, tenant_id in found.items() if tenant_id}


def one_or_all(db: Database, slug: str | None) -> dict[str, UUID]:
    return every(db) if slug is None else named(db, [slug])


def every(db: Database) -> dict[str, UUID]:
    """That the login sees."""
    return db.run(PLATFORM, all_tenants, snapshot=True)
