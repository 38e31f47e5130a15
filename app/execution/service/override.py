"""Emergency override."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints

from app.db.tx import Tx
from app.execution.model import Decision, Override, Proof, ReviewVerdict, Run, World
from app.execution.rules import override as rules
from app.execution.rules.override import Emergency
from app.execution.service import runs
from app.execution.store import asides
from app.kernel.actor import Actor
from app.kernel.model import Code, Model, Ref, Text


class Justification(Model):
    reason_code: Code
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=10, max_length=10_000)]
    incident_ref: Ref


class ReviewOverride(Model):
    verdict: ReviewVerdict
    comment: Text


def override(tx: Tx, actor: Actor, run: Run, emergency: Emergency, proof_id: UUID) -> tuple[Override, Decision | None]:
    """The proof is used up in the same transaction, under the document's lock."""
    found = asides.locate(tx, Proof, proof_id)
    proof = found.aside if found and found.workflow_id == run.workflow.id else None
    pending = of_run(tx, run)
    return runs.apply(tx, actor, run, lambda world: rules.override(run, actor, emergency, proof, pending, world))


def prove_and_override(
    tx: Tx, actor: Actor, run: Run, emergency: Emergency, signed_in: datetime
) -> tuple[Override, Decision | None]:
    """For a caller whose step-up comes with the request. A refusal then leaves no unused proof behind."""
    pending = of_run(tx, run)

    def rule(world: World) -> tuple[Override, Decision | None]:
        return rules.override(run, actor, emergency, rules.prove(run, actor, signed_in, world), pending, world)

    return runs.apply(tx, actor, run, rule)


def of_run(tx: Tx, run: Run) -> Override | None:
    return asides.of_workflow(tx, Override, run.workflow.id)
