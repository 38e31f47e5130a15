"""Creating a tenant straight in the database, for a deployment that has no platform token."""

import getpass
import secrets
from contextlib import closing, suppress

from app.db.tx import PLATFORM
from app.directory.service import tenants
from app.kernel.actor import Identity, Origin, Scope
from app.kernel.canonical import Json
from app.kernel.model import parse
from app.kernel.refusal import Refusal
from app.wiring import checks
from app.wiring.build import open_database
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging

# Stands in the audit ledger where a token's issuer would.
_COMMAND_LINE = "urn:attestary:cli"
_OPTIONS = {
    "/slug": "SLUG",
    "/displayName": "--name",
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
    creator = Identity(_COMMAND_LINE, _system_user(), frozenset({Scope.PLATFORM}))
    origin = Origin(request_id=f"cli-{secrets.token_hex(13)}", channel="CLI")
    try:
        new = parse(tenants.NewTenant, body | {"issuer": issuer})
        with closing(open_database(settings)) as db:
            roster = db.run(PLATFORM, lambda tx: tenants.create(tx, creator, new, trusted.__contains__), origin)
    except Refusal as refusal:
        faults = [f"{_OPTIONS.get(error.pointer, error.pointer)}: {error.message}" for error in refusal.errors]
        raise CannotRun(*faults or [refusal.detail]) from None
    return {
        "tenantId": str(roster.tenant.id),
        "slug": new.slug,
        "displayName": new.display_name,
        "issuer": issuer,
        "adminMembershipId": str(roster.members[new.admin.ref].membership_id),
    }


def _system_user() -> str:
    # A container's user often has no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"
