"""Deciding a task. Every edge comes through here."""

from app.db.tx import Tx
from app.execution.model import Decision, Run
from app.execution.rules import decide as rules
from app.execution.rules.decide import Verdict
from app.execution.service import runs
from app.kernel.actor import Actor


def approve(tx: Tx, actor: Actor, run: Run, verdict: Verdict) -> Decision:
    return runs.apply(tx, actor, run, lambda world: rules.approve(run, actor, verdict, world))


def reject(tx: Tx, actor: Actor, run: Run, verdict: Verdict) -> Decision:
    return runs.apply(tx, actor, run, lambda world: rules.reject(run, actor, verdict, world))
