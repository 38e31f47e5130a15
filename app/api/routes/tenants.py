from uuid import UUID

from fastapi import Response

from app.api.call import CurrentCall, reply, respond
from app.api.routing import Routes
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.errors import SlugTaken, WrongRegion
from app.directory.service import tenants
from app.kernel.actor import Scope
from app.kernel.model import Model

routes = Routes("Tenants", prefix="/v1/tenants")


class TenantView(Model):
    tenant_id: UUID
    slug: str
    display_name: str
    issuer: str
    status: str
    home_region: str
    admin_membership_id: UUID


@routes.command("POST", "", Scope.PLATFORM, status=201, response=TenantView, refusals=[SlugTaken, WrongRegion])
def create_tenant(call: CurrentCall, body: tenants.NewTenant) -> Response:
    """Create a tenant with its first administrator. The scope counts only in a token from the platform's issuer."""

    def act(tx: Tx) -> Reply:
        roster = tenants.create(
            tx, call.caller.identity, body, call.services.tokens.trusts, call.services.gateway.region
        )
        tenant = roster.tenant
        view = TenantView(
            tenant_id=tenant.id,
            slug=tenant.slug,
            display_name=tenant.display_name,
            issuer=tenant.issuer,
            status=tenant.status,
            home_region=tenant.home_region,
            admin_membership_id=roster.members[body.admin.ref].membership_id,
        )
        return reply(view, 201)

    return respond(call.services.gateway.write_as_platform(call.caller, call.attempt, act))
