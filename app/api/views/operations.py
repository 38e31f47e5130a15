from uuid import UUID

from app.db.operations import Operation, State
from app.kernel.canonical import Json
from app.kernel.model import Instant, Model


class Progress(Model):
    done: int
    total: int | None
    """Null until the work has been counted."""


class OperationError(Model):
    code: str
    detail: str


class OperationView(Model):
    operation_id: UUID
    kind: str
    state: State
    progress: Progress
    result: Json | None
    """Once it has succeeded. Its shape depends on the kind."""
    error: OperationError | None
    created_at: Instant
    finished_at: Instant | None


_GIVEN_UP = OperationError(
    code="operation-failed",
    detail="The work failed several times and was given up. Start it again; if it fails again, tell the operator.",
)


def operation_view(operation: Operation) -> OperationView:
    return OperationView(
        operation_id=operation.id,
        kind=operation.kind,
        state=operation.state,
        progress=Progress(done=operation.done, total=operation.total),
        result=operation.result,
        error=_GIVEN_UP if operation.state == "FAILED" else None,
        created_at=operation.created_at,
        finished_at=operation.finished_at,
    )
