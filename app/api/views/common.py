"""What several responses share."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel

from app.api.call import reply
from app.db.idempotency import Reply
from app.directory.model.roster import Roster
from app.execution.model import Run, WorkflowState
from app.kernel.model import Model


class Person(Model):
    membership_id: UUID
    ref: str
    display_name: str


class WorkflowMoved(Model):
    workflow_id: UUID
    workflow_state: WorkflowState
    workflow_version: int
    etag: str


def person(roster: Roster, membership_id: UUID) -> Person:
    member = roster.by_id[membership_id]
    return Person(membership_id=membership_id, ref=member.ref, display_name=member.display_name)


def moved(run: Run) -> dict[str, Any]:
    """The fields of `WorkflowMoved`."""
    workflow = run.workflow
    return {
        "workflow_id": workflow.id,
        "workflow_state": workflow.state,
        "workflow_version": workflow.version,
        "etag": str(workflow.tag),
    }


def run_reply(run: Run, view: BaseModel, status: int = 200, location: str | None = None) -> Reply:
    """The answer to a command on a run, which carries the workflow's tag."""
    return reply(view, status, tag=run.workflow.tag, location=location, document_id=run.document.id)
