from typing import Annotated

from fastapi import Path, Response

from app.api.call import CurrentCall, reply, respond
from app.api.routing import Routes
from app.commands import platform
from app.commands.platform import Change, Standing
from app.db.tx import PLATFORM
from app.directory import errors
from app.kernel.actor import Scope

routes = Routes("Tenants", prefix="/v1/platform/tenants/{tenantSlug}")

Slug = Annotated[str, Path(alias="tenantSlug")]


@routes.query("", Scope.PLATFORM, response=Standing)
def get_tenant(call: CurrentCall, slug: Slug) -> Response:
    """A tenant's status, home region, quotas and usage."""
    db = call.services.gateway.db
    return respond(reply(db.run(PLATFORM, lambda tx: platform.standing(tx, slug), call.caller.origin, snapshot=True)))


@routes.command("PATCH", "", Scope.PLATFORM, response=Standing, refusals=[errors.StaysClosed, errors.WorkflowsLive])
def change_tenant(call: CurrentCall, slug: Slug, body: Change) -> Response:
    """Suspend, resume or close a tenant, or set its quotas or home region. It holds in all processes at once."""
    caller, gateway = call.caller, call.services.gateway
    return respond(
        gateway.write_as_platform(
            caller, call.attempt, lambda tx: reply(platform.change(tx, caller.identity, slug, body))
        )
    )
