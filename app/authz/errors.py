from app.authz.model import Bar
from app.kernel.actor import Scope
from app.kernel.refusal import MissingRole, Refusal


class MissingScope(Refusal):
    code = "missing-scope"
    status = 403
    message = "The access token lacks the scope this needs. Request a token that has it."


class ClearanceRequired(Refusal):
    code = "clearance-required"
    status = 403
    message = "This kind of document is restricted. Ask a tenant administrator for its clearance."


class HumansOnly(Refusal):
    code = "humans-only"
    status = 403
    message = "Only a person can do this, never a service account."


class MemberInactive(Refusal):
    code = "member-inactive"
    status = 403
    message = "This member is not active, so someone else has to take the task."


class RelationshipEnded(Refusal):
    code = "relationship-ended"
    status = 403
    message = "The role, group, cost centre or reporting line behind this task is no longer yours. Have it reassigned."


class OwnDocument(Refusal):
    code = "own-document"
    status = 403
    message = "This document concerns you, so another approver has to decide it."


class PriorCoder(Refusal):
    code = "prior-coder"
    status = 403
    message = "You coded this document, so another approver has to decide this step."


class PriorApprover(Refusal):
    code = "prior-approver"
    status = 403
    message = "You approved an earlier step, so another approver has to decide this one."


class AlreadyCounted(Refusal):
    code = "already-counted"
    status = 403
    message = "You have already decided in this step, and one person counts once. Hand the task over."


class LimitExceeded(Refusal):
    code = "limit-exceeded"
    status = 403
    message = "No limit of yours covers this amount. Hand the task to someone whose limit does."


class DelegatorNotEligible(Refusal):
    code = "delegator-not-eligible"
    status = 403
    message = "The person you stand in for may no longer decide this task, so neither may you. Have it reassigned."


class NotToYourself(Refusal):
    code = "not-to-yourself"
    status = 403
    message = "You cannot give a task or a delegation to yourself. Choose someone else, or ask another administrator."


class NotYourDelegation(Refusal):
    code = "not-your-delegation"
    status = 403
    message = "Only the delegator or a workflow-admin can do this."


class DelegationOverlap(Refusal):
    code = "delegation-overlap"
    status = 409
    message = "Another delegation by this person covers part of the same time and scope. Revoke it, or narrow this one."


class DelegationCycle(Refusal):
    code = "delegation-cycle"
    status = 409
    message = "These tasks would be delegated round in a circle. Choose a delegate who is not away at the same time."


class DelegationEnded(Refusal):
    code = "delegation-ended"
    status = 409
    message = "This delegation has already been revoked or has expired."


class StepUpRequired(Refusal):
    code = "step-up-required"
    status = 401
    message = "Sign in again with a second factor, and send the new access token."


_REFUSALS: dict[Bar, type[Refusal]] = {
    Bar.INACTIVE: MemberInactive,
    Bar.NOT_HUMAN: HumansOnly,
    Bar.NOT_REVIEWER: MissingRole,
    Bar.NO_CLEARANCE: ClearanceRequired,
    Bar.RELATIONSHIP_ENDED: RelationshipEnded,
    Bar.INTERESTED_PARTY: OwnDocument,
    Bar.PRIOR_CODER: PriorCoder,
    Bar.PRIOR_APPROVER: PriorApprover,
    Bar.ALREADY_COUNTED: AlreadyCounted,
    Bar.OVER_LIMIT: LimitExceeded,
    Bar.NO_AUTHORITY: LimitExceeded,
    Bar.NO_RATE: LimitExceeded,
    Bar.HOLDER_BARRED: DelegatorNotEligible,
}
_DETAILS = {
    Bar.NOT_REVIEWER: "Deciding needs the role reviewer for this legal entity. Ask a tenant administrator for it.",
    Bar.NO_RATE: "Your limit is in a currency that had no rate on the day of submission, so it does not cover.",
}
ELIGIBILITY_REFUSALS = tuple(dict.fromkeys(_REFUSALS.values()))


def missing_scope(*scopes: Scope) -> MissingScope:
    return MissingScope(
        f"This needs the scope {' or '.join(scopes)}. Request an access token that has it.",
        headers={"WWW-Authenticate": f'Bearer error="insufficient_scope", scope="{scopes[0]}"'},
    )


def refusal_for(bar: Bar) -> Refusal:
    return _REFUSALS[bar](_DETAILS.get(bar))
