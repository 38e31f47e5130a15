"""Why a document gets no plan."""

from app.kernel.refusal import Refusal


class CannotRoute(Refusal):
    """No safe plan exists. The draft is kept, with the reason, and appears in the list of unroutable documents."""

    status = 422


class NoMatchingRule(CannotRoute):
    code = "no-matching-rule"
    message = "No published rule matches this document. Correct it, or have a template published for it."


class RuleTie(CannotRoute):
    code = "rule-tie"
    message = "Rules of several templates match with the same priority. Have one of the priorities changed."


class NoEligibleApprover(CannotRoute):
    code = "no-eligible-approver"
    message = "A step has too few people who may approve it. Correct the directory or the template."


class AmbiguousApprover(CannotRoute):
    code = "ambiguous-approver"
    message = "A step for one person found several. Narrow its selector, or give it the mode ANY_OF or ALL_OF."


class NoExchangeRate(CannotRoute):
    code = "no-exchange-rate"
    message = "The policy compares this amount in a currency that has no recent rate. Add the rate and submit again."


class MissingFact(CannotRoute):
    code = "missing-fact"
    message = "A step depends on a fact that this document lacks. Fill it in and submit again."


class NoApplicableStep(CannotRoute):
    code = "no-applicable-step"
    message = "No step of the template applies, and the document cannot be approved automatically. Have a step added."


class TooManyTasks(CannotRoute):
    code = "too-many-tasks"
    message = "The plan would have more than 500 tasks. Have the template's selectors narrowed."


class AttachmentRequired(CannotRoute):
    code = "attachment-required"
    message = "The policy needs a file with this document. Attach one and submit again."


class PreconditionUnmet(CannotRoute):
    """Answered with the template's own code and message in place of these."""

    code = "precondition-unmet"
    message = "The document does not meet a precondition of its template."


def unmet(code: str, message: str, **facts: object) -> PreconditionUnmet:
    refusal = PreconditionUnmet(message, errors=(), headers=None, precondition=True, **facts)
    refusal.code = code
    return refusal
