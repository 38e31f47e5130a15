"""The platform's commands, straight in the database, for a deployment that has no platform token."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from app.cli.caller import COMMAND_LINE, command_origin, system_user
from app.commands import platform
from app.commands.platform import Standing
from app.db.tx import PLATFORM, Tx
from app.directory.model.roster import Roster
from app.directory.service import tenants
from app.kernel.actor import Identity, Scope
from app.kernel.canonical import Json
from app.kernel.model import parse
from app.kernel.refusal import NotFound, Refusal
from app.wiring import checks
from app.wiring.build import open_database
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging
from app.wiring.settings import Settings

_OPTIONS = {
    "/slug": "SLUG",
    "/displayName": "--name",
    "/reason": "--reason",
    "/homeRegion": "REGION",
    "/quotas/requestsPerSecond": "--requests-per-second",
    "/quotas/documentsPerMonth": "--documents-per-month",
    "/quotas/storageBytes": "--storage-bytes",
    "/issuer": "--issuer",
    "/admin/subject": "--admin-subject",
    "/admin/ref": "--admin-ref",
    "/admin/displayName": "--admin-name",
    "/admin/email": "--admin-email",
}


def create_tenant(body: Json) -> Json:
    """`body` is that of POST /v1/tenants."""
    settings = checks.for_tenant_creation()
    configure_logging(settings)
    trusted = [each.issuer for each in settings.issuers]
    issuer = body["issuer"] or settings.platform_issuer or (trusted[0] if len(trusted) == 1 else None)
    if issuer is None:
        raise CannotRun(f"Say with --issuer where this tenant's people sign in: {' or '.join(trusted)}.")
    with _as_platform(settings) as (run, creator):
        new = parse(tenants.NewTenant, body | {"issuer": issuer})
        roster: Roster = run(lambda tx: tenants.create(tx, creator, new, trusted.__contains__, settings.region))
    return {
        "tenantId": str(roster.tenant.id),
        "slug": new.slug,
        "displayName": new.display_name,
        "issuer": issuer,
        "adminMembershipId": str(roster.members[new.admin.ref].membership_id),
    }


def change_tenant(slug: str, change: Callable[[Standing], Json] | None) -> Json:
    """`change` gives the body of PATCH /v1/platform/tenants/{slug}. Without it the tenant is only read."""
    settings = checks.for_tenant_change()
    configure_logging(settings)
    with _as_platform(settings) as (run, operator):
        standing: Standing = run(lambda tx: platform.standing(tx, slug))
        if change:
            asked = parse(platform.Change, change(standing))
            standing = run(lambda tx: platform.change(tx, operator, slug, asked))
    return standing.to_json()


@contextmanager
def _as_platform(settings: Settings) -> Iterator[tuple[Callable[[Callable[[Tx], Any]], Any], Identity]]:
    operator = Identity(COMMAND_LINE, system_user(), frozenset({Scope.PLATFORM}))
    origin = command_origin()
    try:
        with closing(open_database(settings)) as db:
            yield lambda work: db.run(PLATFORM, work, origin), operator
    except NotFound:
        raise CannotRun("There is no tenant with that slug. Check its spelling.") from None
    except Refusal as refusal:
        faults = [f"{_OPTIONS.get(error.pointer, error.pointer)}: {error.message}" for error in refusal.errors]
        raise CannotRun(*faults or [refusal.detail]) from None
