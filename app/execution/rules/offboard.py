"""Moving a leaver's part in one document to their successor."""

from dataclasses import dataclass, field, replace
from uuid import UUID

from app.authz.model import Relation
from app.directory.model.entries import Member
from app.execution.model import Run, Task, World
from app.execution.rules import handover, investigate
from app.intake.model import Document
from app.intake.rules.rights import joined
from app.kernel.actor import Actor

# Every participant reads a run's comments, so why someone left stays in the audit ledger.
_REASON = "The person who was asked has left."


@dataclass(frozen=True, slots=True)
class Succession:
    leaver: Member
    # Takes the tasks and the questions.
    successor: Member | None
    # Takes the documents.
    heir: Member | None


@dataclass
class Moved:
    task_ids: list[UUID] = field(default_factory=list)
    investigation_id: UUID | None = None
    # For each task that stays with the leaver, why.
    left: dict[UUID, str] = field(default_factory=dict)


def bequeath(document: Document, succession: Succession) -> Document:
    heir = succession.heir
    owned = document.owner_membership_id == succession.leaver.membership_id
    if not owned or heir is None or (document.clearance and document.clearance not in heir.clearances):
        return document
    return joined(replace(document, owner_membership_id=heir.membership_id), [(heir.membership_id, Relation.OWNER)])


def hand_over_run(run: Run, actor: Actor, succession: Succession, world: World) -> Moved:
    """What cannot move stays with the leaver, and the run is then listed as blocked if it needs them."""
    leaver, successor, moved = succession.leaver.membership_id, succession.successor, Moved()
    for task in [each for each in run.tasks.values() if each.is_open and each.assigned_membership_id == leaver]:
        offer = handover.successor_of(run, task, successor, world) if successor else None
        if isinstance(offer, Task):
            moved.task_ids.append(handover.hand_over(run, task, offer, "OFFBOARDED", None, world).id)
        else:
            moved.left[task.id] = offer.detail if offer else "No successor was named."
    case = run.investigation
    asked = case is not None and case.state == "OPEN" and case.investigator_membership_id == leaver
    if case and asked and successor:
        to = successor.membership_id
        if to != case.opened_by_membership_id and investigate.can_investigate(run, to, world):
            investigate.reassign(run, actor, case, run.workflow.tag, to, _REASON, world)
            moved.investigation_id = case.id
    return moved
