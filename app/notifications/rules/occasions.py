"""What each event gives occasion to tell."""

from uuid import UUID

from app.execution.model import Run
from app.kernel.canonical import Json
from app.notifications.model import Kind

# A kind of message, and the part of the run that it is about.
Occasion = tuple[Kind, UUID | None]

_PREFIX = "attestation.workflow."
_ABOUT_THE_RUN = {
    "rejected": Kind.REJECTION,
    "approved": Kind.APPROVAL,
    "override-requested": Kind.OVERRIDE_REQUEST,
    "overridden": Kind.OVERRIDE,
    "acknowledgement-requested": Kind.ACKNOWLEDGEMENT,
}


def of_event(event: Json, run: Run) -> list[Occasion]:
    """`run` is as it stands now, which may be long after the event."""
    escalated = event.get("reasonCode") == "ESCALATED"
    match event["eventType"].removeprefix(_PREFIX):
        case "step-activated":
            return [(Kind.ASSIGNMENT, UUID(task_id)) for task_id in event["step"]["taskIds"]]
        case "task-reassigned" | "approver-added":
            return [(Kind.ESCALATION if escalated else Kind.ASSIGNMENT, UUID(event["task"]["id"]))]
        case "resumed":
            # For the assignments that met the pause and were dropped. None is sent twice.
            return [(Kind.ASSIGNMENT, task.id) for task in run.tasks.values() if task.is_open]
        case "reminder-due":
            return [(Kind.REMINDER, UUID(task_id)) for task_id in event["step"]["taskIds"]]
        case "step-overdue":
            step = run.step_at(event["step"]["position"])
            return [(Kind.OVERDUE, task.id) for task in run.tasks_of(step)] if step else []
        case "escalated" if not event["escalation"]["carriedOut"]:
            step = run.step_at(event["step"]["position"])
            return [(Kind.ESCALATION_FAILED, step.id)] if step else []
        case "withdrawn" if escalated:
            return [(Kind.RETURNED, None)]
        case "paused" | "investigation-reassigned":
            return [(Kind.QUESTION, UUID(event["investigation"]["id"]))]
        case "investigation-answered":
            return [(Kind.ANSWER, UUID(event["investigation"]["id"]))]
        case "acknowledgement-changed" if event["acknowledgement"]["state"] == "DISPUTED":
            return [(Kind.DISPUTE, None)]
        case "remediation-opened":
            return [(Kind.REMEDIATION, UUID(event["remediationCase"]["id"]))]
        case name if name in _ABOUT_THE_RUN:
            return [(_ABOUT_THE_RUN[name], None)]
    return []
