"""Who sees a document."""

from app.authz.model import Exposure, Relation, Sight
from app.kernel.actor import Actor, Role

OVERSEERS = (Role.WORKFLOW_ADMIN, Role.AUDITOR, Role.INTEGRATION, Role.RECORDS_MANAGER)
LIVE_STATES = ("SUBMITTED", "RESUBMITTED", "IN_REVIEW", "PAUSED")
# Having been named as the employee in an earlier version, or having coded one, bars approving and lends no sight.
SEEING_RELATIONS = frozenset(Relation) - {Relation.EMPLOYEE, Relation.CODER}


def sight(actor: Actor, document: Exposure, relations: frozenset[Relation], *, lent: bool = False) -> Sight | None:
    """`relations` are the actor's own parts in the document. `lent` says that a delegation covers a task on it."""
    if document.state == "DELETED":
        return None
    is_employee = document.employee_membership_id == actor.membership_id
    involved = (
        lent
        or bool(relations & SEEING_RELATIONS)
        or actor.holds(*OVERSEERS, entity=document.legal_entity_ref)
        or (document.state in LIVE_STATES and actor.holds(Role.OVERRIDE_OPERATOR, entity=document.legal_entity_ref))
    )
    if document.clearance is None:
        return Sight.FULL if involved or is_employee else None
    if involved and document.clearance in actor.clearances:
        return Sight.FULL
    return Sight.OWN_RECORD if is_employee and document.state == "APPROVED" else None
