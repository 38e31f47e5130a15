"""Who should hear of something, as things stand. It is asked when a message is queued, and again when it is sent."""

from collections.abc import Iterable, Iterator
from uuid import UUID

from app.authz.model import Sight
from app.authz.rules.actors import as_absent
from app.authz.rules.visibility import sight
from app.execution.model import Run, StepState, Task, WorkflowState, World
from app.execution.rules import override
from app.execution.rules.standing import is_lent, standing
from app.kernel.actor import Actor, Role
from app.kernel.refusal import Refusal
from app.notifications.model import ABOUT_A_TASK, Kind


def of(kind: Kind, subject_id: UUID | None, run: Run, world: World) -> set[UUID]:
    """Only active people who could open the document."""
    if run.sealed is None:
        return set()
    enough = (Sight.FULL, Sight.OWN_RECORD) if kind is Kind.ACKNOWLEDGEMENT else (Sight.FULL,)
    return {
        each.membership_id
        for each in _people(_concerned(kind, subject_id, run, world), world)
        if _sight(each, run, world) in enough
    }


def _concerned(kind: Kind, subject_id: UUID | None, run: Run, world: World) -> Iterable[UUID | None]:
    document, case = run.document, run.investigation
    keepers = [
        document.owner_membership_id,
        document.on_behalf_of_membership_id,
        run.workflow.submitted_by_membership_id,
    ]
    is_latest = run.workflow.document_version_id == document.current_version_id
    approved = run.workflow.state == WorkflowState.APPROVED
    match kind:
        case _ if kind in ABOUT_A_TASK and subject_id:
            return _deciders(run.tasks[subject_id], run, world)
        case Kind.QUESTION if case and case.id == subject_id and case.state == "OPEN":
            return [case.investigator_membership_id]
        case Kind.ANSWER if case and case.id == subject_id:
            return [case.opened_by_membership_id]
        case Kind.ESCALATION_FAILED if subject_id and run.steps[subject_id].state == StepState.ACTIVE:
            return _holders(run, world, Role.WORKFLOW_ADMIN)
        case Kind.REJECTION | Kind.RETURNED if is_latest:
            return [*keepers, document.employee_membership_id]
        case Kind.APPROVAL if approved:
            return [*keepers, document.employee_membership_id]
        case Kind.ACKNOWLEDGEMENT if approved:
            return [document.employee_membership_id]
        case Kind.DISPUTE if approved:
            return keepers
        case Kind.REMEDIATION:
            return _holders(run, world, Role.WORKFLOW_ADMIN)
        case Kind.OVERRIDE_REQUEST:
            return _confirmers(run, world)
        case Kind.OVERRIDE if done := world.override_of(run.workflow.id):
            bypassed = (run.tasks[task_id].assigned_membership_id for task_id in done.task_ids)
            return [*_holders(run, world, *override.REVIEWERS), *bypassed]
    return []


def _deciders(task: Task, run: Run, world: World) -> list[UUID]:
    """The holder and their delegates, as far as each could decide the task at this moment."""
    holder = task.assigned_membership_id
    delegates = (each.delegate_membership_id for each in world.delegations.given_by(holder, world.now))
    people = _people([holder, *delegates], world)
    return [each.membership_id for each in people if not isinstance(standing(run, task, each, world), Refusal)]


def _confirmers(run: Run, world: World) -> list[UUID]:
    pending = world.override_of(run.workflow.id)
    if pending is None or not override.awaits_confirmation(run, pending, world.now):
        return []
    operators = _people(_holders(run, world, Role.OVERRIDE_OPERATOR), world)
    return [each.membership_id for each in operators if override.against_overriding(run, each, world) is None]


def _holders(run: Run, world: World, *roles: str) -> list[UUID]:
    return [member.membership_id for role in roles for member in world.roster.holders(role, run.entity, world.now)]


def _people(member_ids: Iterable[UUID | None], world: World) -> Iterator[Actor]:
    for member in (world.roster.by_id[member_id] for member_id in set(member_ids) if member_id):
        if member.kind == "HUMAN" and world.roster.is_active(member, world.now):
            yield as_absent(member, world.now)


def _sight(person: Actor, run: Run, world: World) -> Sight | None:
    relations, lent = run.document.relations(person.membership_id), is_lent(run, person.membership_id, world)
    return sight(person, run.document.exposure, relations, lent=lent)
