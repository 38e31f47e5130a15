"""How a run moves: from step to step, and to its end."""

from app.compiler.rules import deadlines
from app.execution.model import Acknowledgement, Run, Step, StepState, Task, TaskState, WorkflowState, World
from app.execution.rules.standing import bar_on_holder
from app.intake.model import DocumentState
from app.kernel.clock import rfc3339
from app.kernel.ids import new_id


def is_complete(run: Run, step: Step) -> bool:
    if step.state == StepState.TIMED_OUT:
        return True
    tasks = [task for task in run.tasks_of(step) if task.state != TaskState.SUPERSEDED]
    approvals = sum(task.is_satisfied for task in tasks if task.counts_for_mode)
    return approvals >= step.approvals_needed and all(task.is_satisfied for task in tasks if task.essential)


def advance(run: Run, world: World) -> None:
    """Go on as far as the decisions so far allow."""
    step = run.active_step
    while step is None or is_complete(run, step):
        if step and step.state == StepState.ACTIVE:
            _complete(run, step, world)
        following = run.step_at(step.position + 1 if step else 1)
        if following is None:
            by_people = step and all(each.state != StepState.TIMED_OUT for each in run.steps.values())
            approve(run, "STANDARD" if by_people else "AUTOMATIC", world)
            return
        step = _activate(run, following, world)
    _release_unneeded(run, step, world)
    if (stored := run.stored.steps.get(step.id)) is None or stored.state != StepState.ACTIVE:
        open_tasks = [str(task.id) for task in run.tasks_of(step) if task.is_open]
        due_at = step.due_at and rfc3339(step.due_at)
        run.announce(
            "step-activated",
            step={"key": step.step_key, "position": step.position, "dueAt": due_at, "taskIds": open_tasks},
        )


def approve(run: Run, mode: str, world: World) -> None:
    end(run, WorkflowState.APPROVED, DocumentState.APPROVED, world)
    run.change_workflow(approval_mode=mode)
    attributes = run.snapshot.outcome_attributes
    run.note("WORKFLOW_APPROVED", mode=mode, outcomeAttributes=attributes or None)
    outcome: dict[str, object] = {"mode": mode, "approvedAt": rfc3339(world.now)}
    # Events about a restricted document carry ids only.
    if attributes and not run.document.clearance:
        outcome["attributes"] = attributes
    run.announce("approved", outcome=outcome)
    if run.snapshot.employee_acknowledgement and (employee := run.document.employee_membership_id):
        asked = run.keep(Acknowledgement(new_id(), employee, world.now))
        run.note("ACKNOWLEDGEMENT_REQUESTED", assignee=world.roster.by_id[employee].display_name)
        run.announce("acknowledgement-requested", acknowledgement={"id": str(asked.id)})


def end(run: Run, state: WorkflowState, document_state: DocumentState, world: World) -> None:
    """Close the run, and with it every task, step and investigation that is still open."""
    if run.investigation:
        closed = run.keep(run.investigation, state="CANCELLED")
        run.note("INVESTIGATION_CANCELLED", investigationId=closed.id, reason=f"WORKFLOW_{state}")
    for task in list(run.tasks.values()):
        if task.is_open:
            cancel_task(run, task, f"WORKFLOW_{state}", world)
    for step in list(run.steps.values()):
        if step.state in (StepState.PENDING, StepState.ACTIVE):
            run.change_step(step, state=StepState.CANCELLED, completed_at=world.now)
    run.change_workflow(state=state, active_step_position=None, completed_at=world.now)
    run.change_document(state=document_state)


def cancel_task(run: Run, task: Task, reason: str, world: World) -> None:
    run.change_task(task, state=TaskState.CANCELLED, cancellation_reason=reason)
    run.note("TASK_CANCELLED", task, reason=reason, assignee=name_of(task, world))


def name_of(task: Task, world: World) -> str:
    return world.roster.by_id[task.assigned_membership_id].display_name


def _activate(run: Run, step: Step, world: World) -> Step:
    plan, entity = run.plan_of(step), run.entity
    is_working = world.roster.working_days(entity).__contains__
    due = deadlines.due(plan.deadline, plan.deadline_date, world.now, run.snapshot.inputs.time_zone, is_working)
    step = run.change_step(
        step, state=StepState.ACTIVE, activated_at=world.now, due_at=due.at, late_on_arrival=due.late_on_arrival
    )
    run.change_workflow(active_step_position=step.position)
    tasks = [
        run.change_task(task, state=TaskState.ACTIONABLE, actionable_from=world.now, due_at=due.at)
        for task in run.tasks_of(step)
        if task.is_open
    ]
    run.note(
        "STEP_ACTIVATED",
        step,
        dueAt=due.at and rfc3339(due.at),
        lateOnArrival=due.late_on_arrival,
        tasks=[{"taskId": str(task.id), "assignee": name_of(task, world)} for task in tasks],
    )
    for task in tasks:
        if _repeats(run, step, task, world):
            run.change_task(task, state=TaskState.SKIPPED)
            run.note("TASK_SKIPPED", task, reason="APPROVED_PREVIOUS_STEP", assignee=name_of(task, world))
    return step


def _repeats(run: Run, step: Step, task: Task, world: World) -> bool:
    """Whether the holder approved the step just before, and could approve this one as it stands."""
    previous, plan = run.step_at(step.position - 1), run.plan_of(step)
    if not run.snapshot.skip_repeated_approver or previous is None or plan.require_comment or plan.unmet_preconditions:
        return False
    holder = task.assigned_membership_id
    # Only their own approval carries over, not one that a delegate gave for them.
    by_others = {each.task_snapshot_id for each in run.decisions if each.actor_membership_id != holder}
    approved = any(
        earlier.assigned_membership_id == holder and earlier.is_satisfied and earlier.id not in by_others
        for earlier in run.tasks_of(previous)
    )
    # Someone who was added was asked for this very step.
    return approved and not task.added and bar_on_holder(run, task, world) is None


def _complete(run: Run, step: Step, world: World) -> None:
    for task in run.tasks_of(step):
        if task.is_open:
            cancel_task(run, task, "DECIDED_BY_COLLEAGUE" if task.required else "OPTIONAL_LAPSED", world)
    decided = any(task.state == TaskState.APPROVED for task in run.tasks_of(step))
    run.change_step(step, state=StepState.COMPLETED if decided else StepState.SKIPPED, completed_at=world.now)
    run.note("STEP_COMPLETED" if decided else "STEP_SKIPPED", step)


def _release_unneeded(run: Run, step: Step, world: World) -> None:
    """While a step waits only for its essential approvers, the others have nothing left to decide."""
    tasks = list(run.tasks_of(step))
    if sum(task.is_satisfied for task in tasks if task.counts_for_mode) >= step.approvals_needed:
        for task in tasks:
            if task.is_open and task.counts_for_mode and not task.essential:
                cancel_task(run, task, "DECIDED_BY_COLLEAGUE", world)
