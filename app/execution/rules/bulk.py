"""Which tasks may be decided together without being opened."""

from dataclasses import dataclass

from app.authz.rules.eligibility import beyond
from app.execution.errors import BulkNotAllowed
from app.execution.model import Run, Task, World
from app.kernel.refusal import Refusal


@dataclass(frozen=True, slots=True)
class Batch:
    """What all the tasks of one bulk decision have in common."""

    document_type: str
    purpose: str

    @classmethod
    def of(cls, run: Run, task: Task) -> "Batch":
        return cls(run.document.document_type, run.step_of(task).purpose)


def against_bulk(run: Run, task: Task, batch: Batch | None, world: World) -> Refusal | None:
    snapshot = run.snapshot
    if snapshot.bulk_cap is None:
        cause = "Its policy does not allow deciding in bulk"
    elif beyond(snapshot.bulk_cap, run.case(world)):
        cause = "Its amount is above the policy's cap for deciding in bulk"
    elif snapshot.document.flags:
        cause = "The document is flagged"
    elif batch and batch != Batch.of(run, task):
        cause = "It is of another document type or purpose than the first task of the batch"
    else:
        return None
    return BulkNotAllowed(f"{cause}. Open the task and decide it by itself.")
