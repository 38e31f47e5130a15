"""Opening a run from its snapshot."""

from uuid import UUID

from app.authz.model import Relation
from app.compiler.model import Snapshot
from app.execution.model import Run, Step, Stored, Task, Workflow, World
from app.execution.rules import handover, progress
from app.intake.errors import WrongState
from app.intake.model import Document, DocumentState
from app.intake.rules.rights import joined
from app.kernel.canonical import labelled, sha256
from app.kernel.ids import derived_id


def start(
    before: Document, document: Document, snapshot: Snapshot, prior_run: Run | None, submitter: UUID, world: World
) -> Run:
    # Here, because a refused submission can be retried without passing the checks of a new one.
    if before.state == DocumentState.CANCELLED:
        raise WrongState("The document is cancelled. Amend it to submit it again.")
    sealed, selection = snapshot.sealed(), snapshot.selection
    prior = prior_run.workflow if prior_run else None
    workflow = Workflow(
        id=snapshot.workflow_instance_id,
        document_id=document.id,
        document_version_id=snapshot.document.version_id,
        run_no=prior.run_no + 1 if prior else 1,
        template_version_id=selection.template_version_id,
        rule_version_id=selection.rule_version_id,
        selection_mode=selection.selection_mode,
        prior_instance_id=prior.id if prior else None,
        snapshot_sha256=sha256(sealed),
        submitted_by_membership_id=submitter,
        submitted_at=world.now,
    )
    run = Run(Stored(before), document, workflow, sealed, steps={}, tasks={})
    run.snapshot = snapshot
    for plan in snapshot.steps:
        step = Step(
            derived_id(workflow.id, f"step:{plan.key}"),
            plan.key,
            plan.position,
            plan.mode,
            plan.purpose,
            plan.approvals_needed,
        )
        run.steps[step.id] = step
        for task in plan.tasks:
            run.tasks[task.task_id] = Task(
                task.task_id, step.id, len(run.tasks) + 1, task.membership_id, task.bases, task.required
            )
    run.document = joined(document, ((task.assigned_membership_id, Relation.ASSIGNEE) for task in run.tasks.values()))
    run.change_document(state=DocumentState.IN_REVIEW)
    prior_id = str(prior.id) if prior else None
    run.note(
        "WORKFLOW_SUBMITTED",
        documentVersionNo=snapshot.document.version_no,
        templateKey=selection.template_key,
        templateVersion=selection.template_version,
        selectionMode=selection.selection_mode,
        ruleKey=selection.rule_key,
        priorWorkflowId=prior_id,
        snapshotHash=labelled(workflow.snapshot_sha256),
    )
    for omitted in snapshot.omitted_steps:
        run.note("STEP_OMITTED", stepKey=omitted.key, reason=omitted.omitted_because)
    run.announce("submitted", **({"priorWorkflowId": prior_id} if prior else {}))
    if prior_run:
        handover.carry_added_approvers(prior_run, run, world)
    progress.advance(run, world)
    return run
