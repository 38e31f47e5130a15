from typing import Annotated
from uuid import UUID

from fastapi import Path, Response

from app.api.call import CurrentCall, reply
from app.api.routing import Routes
from app.api.views.operations import OperationView, operation_view
from app.audit import service as audit
from app.db import operations
from app.db.idempotency import Reply
from app.db.operations import ClearanceLost, Operation, OperationEnded
from app.db.tx import Tx
from app.kernel.actor import Actor, Scope

routes = Routes("Operations")

OperationId = Annotated[UUID, Path(alias="operationId")]
# The scopes under which an operation can be started.
_STARTERS = (Scope.ADMIN, Scope.AUDIT, Scope.SUBMIT)


@routes.query("/operations/{operationId}", *_STARTERS, Scope.READ, response=OperationView, refusals=[ClearanceLost])
def get_operation(call: CurrentCall, operation_id: OperationId) -> Response:
    """How far a long command has come, and its result. Only whoever started it can read it."""
    return call.read(
        lambda tx, actor: operation_view(operations.require_readable(actor, operations.own(tx, actor, operation_id)))
    )


@routes.command(
    "POST", "/operations/{operationId}/cancel", *_STARTERS, status=204, response=None, refusals=[OperationEnded]
)
def cancel_operation(call: CurrentCall, operation_id: OperationId) -> Response:
    """Stop an operation that you started. What it has stored so far stays."""

    def act(tx: Tx, actor: Actor, operation: Operation) -> Reply:
        audit.aim_at(tx, "OPERATION", operation.id)
        operations.cancel(tx, operation)
        # No body, so a replay shows nothing to someone who has since lost a clearance.
        return reply(None, 204)

    return call.write_on(lambda tx, actor: operations.own(tx, actor, operation_id, lock=True), act)
