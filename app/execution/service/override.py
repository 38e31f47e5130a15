"""Emergency override."""

from uuid import UUID

from app.db.tx import Tx
from app.execution.model import Decision, Override, Proof, Run
from app.execution.rules import override as rules
from app.execution.rules.override import Emergency
from app.execution.service import runs
from app.execution.store import asides
from app.kernel.actor import Actor


def override(tx: Tx, actor: Actor, run: Run, emergency: Emergency, proof_id: UUID) -> tuple[Override, Decision | None]:
    """The proof is used up in the same transaction, under the document's lock."""
    found = asides.locate(tx, Proof, proof_id)
    proof = found.aside if found and found.workflow_id == run.workflow.id else None
    pending = of_run(tx, run)
    return runs.apply(tx, actor, run, lambda world: rules.override(run, actor, emergency, proof, pending, world))


def of_run(tx: Tx, run: Run) -> Override | None:
    return asides.of_workflow(tx, Override, run.workflow.id)
