"""The checks that SQL cannot decide. They ask the rules that deciding and the timers themselves go by."""

from collections.abc import Callable, Iterator
from datetime import datetime

from app.db.tx import Row, Tx
from app.execution.model import Run, Step, World
from app.execution.rules import timers
from app.execution.rules.blocked import obstacles
from app.execution.service import runs
from app.operations.reconcile.model import Finding, Subject
from app.queries import faults
from app.queries.obstacles import ways_out

_COMMANDS = {
    "REASSIGN": "POST /tasks/{}/reassign",
    "RESUME": "POST /workflows/{}/resume",
    "REASSIGN_INVESTIGATION": "POST /investigations/{}/reassign",
    "MIGRATE": "POST /workflows/{}/migrate",
    "WITHDRAW": "POST /workflows/{}/withdraw",
}


def blocked(subject: Subject, before: datetime) -> Iterator[Finding]:
    def judge(_: Tx, live: list[Run], world: World) -> Iterator[Finding]:
        for run in live:
            if found := obstacles(run, world):
                action, target = ways_out(run, found)[0]
                # The codes only: an obstacle's message names people.
                details = {"documentId": run.document.id, "reasons": sorted({each.code for each in found})}
                yield Finding(run.workflow.id, f"A workflow-admin sends {_COMMANDS[action].format(target)}.", details)

    return _of_live_runs(subject, before, judge)


def without_timer(subject: Subject, before: datetime) -> Iterator[Finding]:
    def judge(tx: Tx, live: list[Run], world: World) -> Iterator[Finding]:
        timed = {str(found[0].id): run for run in live if (found := next_timer(run, world))}
        states = faults.job_states(tx, runs.STEP_TIMER, list(timed))
        for step_id, run in timed.items():
            # One that has failed is found as a failed job.
            if states.get(step_id) not in ("WAITING", "FAILED"):
                repair = f"attestary repair rearm-timer {subject.slug} {run.workflow.id}"
                yield Finding(run.workflow.id, repair, {"documentId": run.document.id, "stepId": step_id})

    return _of_live_runs(subject, before, judge)


def next_timer(run: Run, world: World) -> tuple[Step, timers.Timer] | None:
    """The step whose clocks are running, if it has a timer left."""
    for step in run.steps.values():
        if timers.is_running(run, step) and (pending := timers.pending(run, step, world)):
            return step, pending[0]
    return None


def _of_live_runs(
    subject: Subject, before: datetime, judge: Callable[[Tx, list[Run], World], Iterator[Finding]]
) -> Iterator[Finding]:
    def of_page(tx: Tx, rows: list[Row]) -> list[Finding]:
        world = runs.world(tx)
        # Closing gave them up, on the record.
        if world.roster.tenant.status == "CLOSED":
            return []
        loaded = runs.load(tx, {row.id: row.document_id for row in rows})
        return list(judge(tx, [loaded[row.id] for row in rows], world))

    for found in subject.judged(faults.LIVE_RUNS, before, of_page):
        yield from found
