"""Deciding several tasks at once. Each goes through the same rule as a single decision, in a transaction of its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from uuid import UUID

from app.commands.gateway import Caller, Gateway
from app.db.idempotency import Attempt, Reply
from app.db.tx import Tx
from app.execution.model import Run
from app.execution.rules import decide
from app.execution.rules.bulk import Batch, against_bulk
from app.execution.rules.decide import Verdict
from app.execution.rules.standing import standing
from app.execution.service import decide as deciding
from app.execution.service import runs, sight
from app.kernel.actor import Actor
from app.kernel.money import Total
from app.kernel.refusal import Refusal, Unavailable

MOST = 100


@dataclass(frozen=True, slots=True)
class Preview:
    # The verdicts as they are to be sent on, with what the batch has in common.
    verdicts: list[Verdict]
    # For each, what would refuse it now.
    refusals: list[Refusal | None]
    # The routing amounts of those that would pass, by currency.
    totals: list[Total]


def preview(tx: Tx, actor: Actor, verdicts: Sequence[Verdict], *, approving: bool) -> Preview:
    """Tries each verdict on a working copy that is never saved. The first fit for bulk sets the type and purpose."""
    world = runs.world(tx)
    found: list[Run | Refusal] = []
    # One copy of each run, since an item can change what a later one on the same run is answered with.
    copies: dict[UUID, Run] = {}
    batch = None
    for verdict in verdicts:
        try:
            run = sight.read_by_task(tx, actor, verdict.task_id, "BULK")
        except Refusal as refusal:
            found.append(refusal)
            continue
        found.append(copies.setdefault(run.workflow.id, run))
        task = run.tasks[verdict.task_id]
        if not (
            batch or isinstance(standing(run, task, actor, world), Refusal) or against_bulk(run, task, None, world)
        ):
            batch = Batch.of(run, task)
    batched = [replace(verdict, batch=batch or Batch("", "")) for verdict in verdicts]
    refusals: list[Refusal | None] = []
    for verdict, outcome in zip(batched, found, strict=True):
        if isinstance(outcome, Run):
            try:
                (decide.approve if approving else decide.reject)(outcome, actor, verdict, world)
                outcome.change_workflow(version=outcome.workflow.version + 1)
            except Refusal as refusal:
                outcome = refusal
        refusals.append(outcome if isinstance(outcome, Refusal) else None)
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for run in copies.values():
        for part in run.snapshot.document.routing_amount if run.new_decisions else ():
            sums[part.currency] += part.value
    return Preview(
        batched, refusals, [Total(value=value, currency=currency) for currency, value in sorted(sums.items())]
    )


def decide_each(
    gateway: Gateway, caller: Caller, part: Callable[[object], Attempt], verdicts: Sequence[Verdict], *, approving: bool
) -> list[Refusal | None]:
    """Within `Gateway.write_each`, which gives `part`."""

    def one(verdict: Verdict) -> Refusal | None:
        def find(tx: Tx, actor: Actor) -> Run:
            return sight.lock_by_task(tx, actor, verdict.task_id)

        def act(tx: Tx, actor: Actor, run: Run) -> Reply:
            (deciding.approve if approving else deciding.reject)(tx, actor, run, verdict)
            return Reply(200, b"", document_id=run.document.id)

        try:
            gateway.write(caller, part(verdict.task_id), find, act)
        except Unavailable:
            # No outcome: the whole request fails, and its retry carries on from here.
            raise
        except Refusal as refusal:
            return refusal
        return None

    batched = gateway.read(caller, lambda tx, actor: preview(tx, actor, verdicts, approving=approving)).verdicts
    return [one(verdict) for verdict in batched]
