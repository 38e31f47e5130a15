from app.authz.model import Bar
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
}
_DETAILS = {
    Bar.NOT_REVIEWER: "Deciding needs the role reviewer for this legal entity. Ask a tenant administrator for it.",
    Bar.NO_RATE: "Your limit is in a currency that had no rate on the day of submission, so it does not cover.",
}
ELIGIBILITY_REFUSALS = tuple(dict.fromkeys(_REFUSALS.values()))


def refusal_for(bar: Bar) -> Refusal:
    return _REFUSALS[bar](_DETAILS.get(bar))
