"""The platform's commands on a tenant that exists. Each runs in a platform transaction, and leaves it one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated
from uuid import UUID

from pydantic import StrictBool, StringConstraints

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.directory import errors
from app.directory.model.roster import Tenant
from app.directory.model.standing import Quotas, Region, Status
from app.directory.service import current as directory
from app.directory.service import tenants
from app.kernel.actor import Identity
from app.kernel.model import Model
from app.kernel.refusal import NotFound
from app.queries.usage import Usage, usage


class Standing(Model):
    tenant_id: UUID
    slug: str
    display_name: str
    issuer: str
    status: Status
    home_region: str
    quotas: Quotas
    usage: Usage


class Change(Model):
    """What is left out stays as it is."""

    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=3, max_length=1000)]
    """Goes into the tenant's audit ledger."""
    status: Status | None = None
    home_region: Region | None = None
    quotas: Quotas | None = None
    """Replaces all of them."""
    abandon_live_workflows: StrictBool = False
    """Close the tenant although documents wait for approval. They will never be decided."""


@contextmanager
def _inside(tx: Tx, slug: str) -> Iterator[None]:
    tenant_id = tenants.ask_id(tx, slug).get() if re.fullmatch(tenants.SLUG, slug) else None
    if tenant_id is None:
        raise NotFound
    platform = tx.tenant_id
    tx.switch_tenant(tenant_id)
    yield
    tx.switch_tenant(platform)


def standing(tx: Tx, slug: str) -> Standing:
    with _inside(tx, slug):
        return _standing(directory.roster(tx).tenant, usage(tx))


def change(tx: Tx, operator: Identity, slug: str, asked: Change) -> Standing:
    with _inside(tx, slug):
        directory.prepare_to_configure(tx)
        before = directory.roster(tx).tenant
        given = {name: value for name in ("status", "home_region", "quotas") if (value := getattr(asked, name))}
        after = replace(before, **given)
        if before.status == "CLOSED" and after.status != "CLOSED":
            raise errors.StaysClosed
        closes = after.status == "CLOSED" and before.status != "CLOSED"
        # Counting can take long, so it holds up the tenant's commands only where the count decides something.
        used = None if closes else usage(tx)
        directory.change_configuration(tx)
        used = used or usage(tx)
        if closes and used.live_workflows and not asked.abandon_live_workflows:
            raise errors.WorkflowsLive(liveWorkflows=used.live_workflows)
        tenants.set_standing(tx, after)
        facts = {
            "by": {"issuer": operator.issuer, "subject": operator.subject},
            "reason": asked.reason,
            "before": _told(before),
            "after": _told(after),
            "liveWorkflows": used.live_workflows,
        }
        audit.record(tx, audit.of_configuration(tx), None, [Fact("TENANT_CHANGED", "TENANT", before.id, facts)])
        return _standing(after, used)


def _told(tenant: Tenant) -> dict[str, object]:
    return {"status": tenant.status, "homeRegion": tenant.home_region, "quotas": tenant.quotas.to_json()}


def _standing(tenant: Tenant, used: Usage) -> Standing:
    named = {"tenantId": tenant.id, "slug": tenant.slug, "displayName": tenant.display_name, "issuer": tenant.issuer}
    return Standing.model_validate(named | _told(tenant) | {"usage": used})
