"""The job behind an active step's reminders, deadline and escalations."""

from collections.abc import Mapping
from uuid import UUID

from app.db import jobs
from app.db.tx import Tx
from app.execution.model import WorkflowState
from app.execution.rules import timers
from app.execution.service import runs
from app.intake.service import lifecycle
from app.policy.model.template import Lookup
from app.policy.service import drafts as templates


def fire(tx: Tx, job: jobs.Job) -> None:
    """Each timer fires once: the step remembers it under the document's lock, and the job ends in the same commit."""
    run = runs.lock(tx, UUID(job.payload["workflowId"]), UUID(job.payload["documentId"]))
    step_id, world = UUID(job.payload["stepId"]), runs.world(tx)
    if not timers.is_running(run, run.steps[step_id]):
        jobs.complete(tx, job)
        return

    def lookups() -> Mapping[str, Lookup]:
        (version,) = templates.by_ids(tx, [run.workflow.template_version_id]).values()
        return version.definition.lookups

    timers.fire(run, run.steps[step_id], lookups, world)
    step = run.steps[step_id]
    if timers.is_running(run, step) and (later := timers.pending(run, step, world)):
        jobs.postpone(tx, job, later[0].at)
    else:
        jobs.complete(tx, job)
    runs.save(tx, None, run, moves_tag=run.tasks != run.stored.tasks)
    if run.workflow.state == WorkflowState.WITHDRAWN:
        lifecycle.open_next_draft(tx, run.document)
