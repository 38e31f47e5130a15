from typing import Annotated

from fastapi import Query, Response

from app.api.call import CurrentCall, respond
from app.api.routing import DryRun, Routes
from app.authz.errors import HumansOnly, NotToYourself
from app.commands import offboard_run
from app.commands.offboard import Offboarding
from app.commands.offboard_run import OffboardingResult
from app.directory.errors import LastAdmin
from app.kernel.actor import Scope

routes = Routes("Directory")


@routes.command(
    "POST", "/offboardings", Scope.ADMIN, response=OffboardingResult, refusals=[LastAdmin, NotToYourself, HumansOnly]
)
def offboard_member(call: CurrentCall, query: Annotated[DryRun, Query()], body: Offboarding) -> Response:
    """End a membership and its delegations, and move the member's tasks, documents, cost centres and reports.

    Approvals they have given stand. Preview it first: the answer says which runs it would block.
    """
    if query.dry_run == "true":
        return call.read(lambda tx, actor: offboard_run.preview(tx, actor, body))
    return respond(offboard_run.carry_out(call.services.gateway, call.caller, call.attempt, body))
