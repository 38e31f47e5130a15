"""Choosing the next command. It looks only at the model, so the same seed always tells the same story."""

from collections import Counter
from dataclasses import dataclass

from tests.model.dice import Dice
from tests.model.spec import asides, commands, company
from tests.model.spec.commands import refusal_of
from tests.model.spec.people import handles, is_stuck
from tests.model.spec.policies import INVOICE_POLICIES
from tests.model.spec.state import SECOND_OPERATOR_ABOVE

BARS = ("unfit", "interested", "coder", "prior approver", "counted", "delegator barred", "relationship or limit")

# How often a command should succeed, against the others. Most of the weight is on what takes a run further.
WEIGHTS = {
    commands.create: 6,
    commands.edit: 2,
    commands.submit: 4,
    commands.delete: 0.5,
    commands.cancel_document: 0.4,
    commands.amend: 1,
    commands.withdraw: 0.5,
    commands.cancel: 0.4,
    commands.migrate: 1,
    commands.comment: 0.5,
    commands.approve: 14,
    commands.reject: 1.5,
    commands.correct: 2.5,
    commands.reassign: 2.5,
    commands.add_approver: 2,
    asides.investigate: 2,
    asides.respond: 6,
    asides.resume: 6,
    asides.withdraw_investigation: 1,
    asides.reassign_investigation: 1.5,
    asides.step_up: 1.5,
    asides.override: 12,
    asides.review_override: 2,
    asides.acknowledge: 2,
    asides.dispute: 3,
    asides.resolve_dispute: 4,
    company.delegate: 4,
    company.revoke: 1,
    company.bulk_approve: 1.5,
    company.bulk_reject: 0.7,
    company.offboard: 0.5,
    company.set_member: 3,
    company.set_owner: 1,
    company.set_grant: 1,
    company.publish: 1,
    company.wait: 4,
}


@dataclass
class Move:
    command: object
    actor: object
    arguments: dict

    @property
    def name(self):
        return self.command.__name__

    @property
    def run(self):
        given = self.arguments
        return given.get("run") or next((given[name].run for name in ("task", "case") if name in given), None)

    @property
    def document(self):
        return self.run.document if self.run else self.arguments.get("document")

    def on(self, world):
        return self.command(world, self.actor, **self.arguments)

    def __str__(self):
        told = {
            name: INVOICE_POLICIES.index(each) if name == "policy" else each for name, each in self.arguments.items()
        }
        return f"{self.actor or 'the company'}: {self.name}({', '.join(f'{k}={v!r}' for k, v in told.items())})"


class Chooser:
    """Draws many moves, asks the model what each would meet, and favours what has been seen least."""

    def __init__(self, world, seen):
        self.world, self.seen = world, Counter(seen)

    def choose(self, chance, favoured):
        dice, found = Dice(self.world, chance), {}
        for command in WEIGHTS:
            for actor, arguments in dice.throws(command.__name__):
                move = Move(command, actor, arguments)
                refused = refusal_of(move.on(self.world))
                found.setdefault(self._kind(move, refused), (move, refused))
        to_refuse = chance.random() < 0.35
        kinds = [kind for kind, (_, refused) in found.items() if bool(refused) == to_refuse] or list(found)
        siblings = Counter(kind[:2] for kind in kinds)
        weights = [self._weight(kind, *found[kind], favoured, siblings[kind[:2]]) for kind in kinds]
        (kind,) = chance.choices(kinds, weights)
        self.seen.update([kind, kind[:2]])
        return found[kind][0]

    def _kind(self, move, refused):
        task = move.arguments.get("task")
        lent = bool(task) and task.holder is not move.actor and handles(self.world, move.actor, task)
        return move.name, bool(refused), refused and refused.why, not refused and (lent, self._twist(move))

    def _twist(self, move):
        """What makes a success unlike the usual one."""
        task, run = move.arguments.get("task"), move.run
        if task:
            return task.added, task.handed_over, move.arguments.get("final")
        if items := move.arguments.get("items"):
            asked = (self.world, move.actor)
            return any(
                not refusal_of(commands.approve(*asked, each, stale=stale, batch=each.run.document.kind))
                for each, stale in items
            )
        if move.name in ("step_up", "override"):
            return bool(run.override), run.content.amount > SECOND_OPERATOR_ABOVE
        if move.name == "migrate":
            return run.policy is self.world.policies[run.document.kind]
        return move.document and move.document.state

    def _weight(self, kind, move, refused, favoured, siblings):
        first = 1 if self.seen[kind[:2]] else 1000 if refused else 20
        if refused:
            # Limits and separation are the refusals that matter most, and the hardest to come upon.
            rare = 30 if refused.why in BARS else 1
            return first * rare * (0.2 if refused.status == 404 else 1) / (1 + self.seen[kind]) ** 1.5
        usual = WEIGHTS[move.command] * (2.5 if move.command in favoured else 1) * self._need(move)
        return first * usual * (1 / siblings if self.seen[kind] else 3)

    def _need(self, move):
        """Keeps a few runs going, so that each gets far, and hurries what would lapse."""
        if move.name in ("create", "submit"):
            moving = sum(run.live and not is_stuck(self.world, run) for run in self.world.runs)
            return (6, 3, 1, 0.3, 0.05)[min(moving, 4)]
        if move.name in ("step_up", "override") and move.run.override:
            return 0.2 if move.actor in move.run.override.operators else 20
        if move.name == "override":
            return 3
        if "items" in move.arguments:
            return 2 if self._twist(move) else 0.3
        if move.name == "step_up":
            return 0.2 if move.run.proofs else 1.5
        if move.name == "migrate" and move.run.policy is not self.world.policies[move.document.kind]:
            return 3
        return 1
