"""Why a task is someone's, in words."""

from uuid import UUID

from app.authz.model import Basis
from app.directory.model.roster import Roster
from app.execution.model import Task


def assignment_reason(task: Task, reader_id: UUID, roster: Roster) -> str:
    if task.assigned_membership_id != reader_id:
        return f"You stand in for {roster.by_id[task.assigned_membership_id].display_name}"
    return "; ".join(dict.fromkeys(_reason(basis, roster) for basis in task.bases))


def _reason(basis: Basis, roster: Roster) -> str:
    if basis.reassigned:
        return "The task was handed over to you"
    report = roster.by_id[basis.manager_of].display_name if basis.manager_of else None
    reason = {
        "MEMBERSHIP": "The policy names you",
        "ADDED": "You were added as an approver",
        "ROLE": f"You hold the role {basis.role_key}",
        "GROUP": f"You are in the group {basis.group_ref}",
        "MANAGER": f"You are the manager of {report}",
        "MANAGER_CHAIN": f"You are in the line of managers above {report}",
        "COST_CENTER_OWNER": f"You own cost center {basis.cost_center_ref}",
        "PARENT_COST_CENTER_OWNER": f"You own a cost center above {basis.cost_center_ref}",
    }[basis.selector]
    return f"{reason}, and the usual approver cannot take it" if basis.fallback_for else reason
