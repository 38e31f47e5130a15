from typing import Annotated
from uuid import UUID

from pydantic_core import from_json

from app.api.call import shaped_like
from app.api.views.actions import Unavailable, allowed, unavailable
from app.api.views.blocked import Remedy, remedies
from app.api.views.common import Person, person
from app.api.views.investigations import InvestigationView, investigation_views
from app.authz.model import Basis, Sight
from app.compiler.model import Snapshot, with_hash
from app.db.tx import Tx
from app.execution.model import Run, Step, StepState, Task, TaskState, WorkflowState, World
from app.execution.rules import actions
from app.execution.rules.blocked import obstacles
from app.execution.service import runs
from app.intake.rules.rights import against_editing
from app.kernel.actor import Actor
from app.kernel.canonical import Json, labelled
from app.kernel.model import Instant, Model
from app.queries.obstacles import ObstacleView, obstacle_views


class HashedSnapshot(Snapshot):
    snapshot_sha256: str
    """The SHA-256 of the RFC 8785 form of this object without this member."""


class StepRef(Model):
    key: str
    position: int


class Submitted(Model):
    workflow_id: UUID
    document_id: UUID
    document_version_no: int
    case_number: str | None
    state: WorkflowState
    active_step: StepRef | None
    version: int
    etag: str


class StepView(StepRef):
    purpose: str
    mode: str
    approvals_needed: int
    state: StepState
    due_at: Instant | None
    late_on_arrival: bool
    activated_at: Instant | None
    completed_at: Instant | None


class TaskView(Model):
    task_id: UUID
    step_key: str
    state: TaskState
    membership_id: UUID
    member_ref: str
    display_name: str
    required: bool
    basis: Annotated[Json, shaped_like(Basis)]
    due_at: Instant | None
    decided_at: Instant | None
    decided_by: Person | None
    """The holder, or their delegate."""
    cancellation_reason: str | None
    version: int
    etag: str


class WorkflowSummary(Model):
    workflow_id: UUID
    state: WorkflowState
    approval_mode: str | None
    flags: list[str]
    active_step: StepRef | None
    version: int
    etag: str
    can_edit: bool
    allowed_actions: list[str]
    unavailable_actions: list[Unavailable]


class WorkflowView(WorkflowSummary):
    document_id: UUID
    document_version_id: UUID
    document_version_no: int
    prior_workflow_id: UUID | None
    submitted_at: Instant
    completed_at: Instant | None
    steps: list[StepView]
    tasks: list[TaskView]
    earlier_approvals: list[TaskView]
    """From the run before this one, for reference. They do not count here."""
    investigation: InvestigationView | None
    blocked: bool
    obstacles: list[ObstacleView]
    remedies: list[Remedy]
    snapshot: Annotated[Json, shaped_like(HashedSnapshot)]
    snapshot_hash: str


def step_ref(step: Step | None) -> StepRef | None:
    return StepRef(key=step.step_key, position=step.position) if step else None


def submitted(run: Run) -> Submitted:
    workflow = run.workflow
    return Submitted(
        workflow_id=workflow.id,
        document_id=workflow.document_id,
        document_version_no=run.snapshot.document.version_no,
        case_number=run.document.case_number,
        state=WorkflowState(workflow.state),
        active_step=step_ref(run.active_step),
        version=workflow.version,
        etag=str(workflow.tag),
    )


def summary(run: Run, actor: Actor, world: World) -> WorkflowSummary:
    workflow, possible = run.workflow, actions.on_run(run, actor, world)
    return WorkflowSummary(
        workflow_id=workflow.id,
        state=WorkflowState(workflow.state),
        approval_mode=workflow.approval_mode,
        flags=list(run.snapshot.document.flags) if run.sealed else [],
        active_step=step_ref(run.active_step),
        version=workflow.version,
        etag=str(workflow.tag),
        can_edit=not run.document.erased_at and against_editing(actor, run.document) is None,
        allowed_actions=allowed(possible),
        unavailable_actions=unavailable(possible),
    )


def workflow_view(tx: Tx, actor: Actor, run: Run, sight: Sight) -> WorkflowView:
    workflow, version_no, world = run.workflow, run.snapshot.document.version_no, runs.world(tx)
    prior_id = workflow.prior_instance_id if sight is Sight.FULL else None
    prior = runs.load(tx, {prior_id: workflow.document_id})[prior_id] if prior_id else None
    blocking = obstacles(run, world)
    assert run.sealed is not None
    return WorkflowView(
        **dict(summary(run, actor, world)),
        document_id=workflow.document_id,
        document_version_id=workflow.document_version_id,
        document_version_no=version_no,
        prior_workflow_id=workflow.prior_instance_id,
        submitted_at=workflow.submitted_at,
        completed_at=workflow.completed_at,
        steps=[_step(step) for step in run.steps.values()],
        tasks=[_task(run, task, world) for task in run.tasks.values()],
        earlier_approvals=[
            _task(prior, task, world) for task in prior.tasks.values() if task.state == TaskState.APPROVED
        ]
        if prior
        else [],
        investigation=investigation_views(tx, [(run, run.investigation)])[0] if run.investigation else None,
        blocked=bool(blocking),
        obstacles=obstacle_views(blocking),
        remedies=remedies(run, blocking),
        # The stored bytes and not the model, so that a reader can check the hash whichever release wrote it.
        snapshot=with_hash(from_json(run.sealed), run.sealed),
        snapshot_hash=labelled(workflow.snapshot_sha256),
    )


def _step(step: Step) -> StepView:
    return StepView(
        key=step.step_key,
        position=step.position,
        purpose=step.purpose,
        mode=step.completion_mode,
        approvals_needed=step.approvals_needed,
        state=StepState(step.state),
        due_at=step.due_at,
        late_on_arrival=step.late_on_arrival,
        activated_at=step.activated_at,
        completed_at=step.completed_at,
    )


def _task(run: Run, task: Task, world: World) -> TaskView:
    holder = world.roster.by_id[task.assigned_membership_id]
    return TaskView(
        task_id=task.id,
        step_key=run.step_of(task).step_key,
        state=TaskState(task.state),
        membership_id=holder.membership_id,
        member_ref=holder.ref,
        display_name=holder.display_name,
        required=task.required,
        basis=task.bases[0].to_json(),
        due_at=task.due_at,
        decided_at=task.decided_at,
        decided_by=next(
            (
                person(world.roster, each.actor_membership_id)
                for each in run.decisions
                if each.task_snapshot_id == task.id
            ),
            None,
        ),
        cancellation_reason=task.cancellation_reason,
        version=task.version,
        etag=str(task.tag),
    )
