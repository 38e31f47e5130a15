"""Where an acknowledgement takes a document on its type's path, and who may deal with a failure."""

from collections.abc import Iterable, Sequence

from app.authz.rules.actors import against_administering, against_scope
from app.downstream.payments import errors
from app.downstream.payments.model import (
    FAILED,
    NOT_STARTED,
    UNRESOLVED,
    AcknowledgementOutcome,
    Case,
    CaseState,
    Cause,
)
from app.execution.model import Workflow, WorkflowState
from app.intake.model import Document, PaymentState
from app.intake.rules import rights
from app.kernel.actor import Actor, Role, Scope, missing_role
from app.kernel.refusal import Refusal


def path_of(states: Iterable[str]) -> tuple[str, ...]:
    """A failure can come anywhere, so it has no place on the path even where a tenant's type lists it."""
    return tuple(state for state in states if state != FAILED)


def furthest(path: Sequence[str], applied: Iterable[str]) -> str:
    return max((state for state in applied if state in path), key=path.index, default=NOT_STARTED)


def outcome(
    document: Document, workflow: Workflow, path: Sequence[str], reached: str, state: str
) -> AcknowledgementOutcome:
    """`workflow` is the run that the acknowledged event belongs to. States may be skipped, but never go back."""
    if workflow.state != WorkflowState.APPROVED:
        return AcknowledgementOutcome.LATE if workflow.approval_mode else AcknowledgementOutcome.NOT_APPROVED
    if state == FAILED:
        # Leaving a settled state would let a paid document be amended, and its releases voided.
        if rights.is_settled(document):
            return AcknowledgementOutcome.SETTLED
        return (
            AcknowledgementOutcome.REPEATED if document.downstream_state == FAILED else AcknowledgementOutcome.APPLIED
        )
    if state == reached:
        return AcknowledgementOutcome.REPEATED
    return (
        AcknowledgementOutcome.APPLIED if furthest(path, (reached, state)) == state else AcknowledgementOutcome.BACKWARD
    )


def means_paid(path: Sequence[str], state: str) -> bool:
    """Whether the money is gone. Since states may be skipped, those after PAID say so too."""
    return state == "ARCHIVED" or ("PAID" in path and state in path[path.index("PAID") :])


def midway(path: Sequence[str]) -> tuple[str, ...]:
    """The states from which a document has further to go. Archiving may take years, so none waits for that."""
    work = [state for state in path if state != "ARCHIVED"]
    return tuple(state for state in work[:-1] if not means_paid(path, state))


def trouble(found: AcknowledgementOutcome, state: str) -> Cause | None:
    """What somebody has to look into, also where the document's state does not move."""
    if found in (AcknowledgementOutcome.LATE, AcknowledgementOutcome.NOT_APPROVED):
        return Cause.PAID_WITHOUT_APPROVAL if state == PaymentState.PAID else None
    return Cause.FAILED if state == FAILED else None


def recovers(failure: Case, found: AcknowledgementOutcome, event_type: str) -> bool:
    """A repeated state may be an old message arriving twice, so it counts only as the answer to a retry."""
    answers_retry = failure.state == CaseState.RETRYING and event_type == "attestation.workflow.remediation-retried"
    return found is AcknowledgementOutcome.APPLIED or (found is AcknowledgementOutcome.REPEATED and answers_retry)


def against_closing(actor: Actor, document: Document, case: Case) -> Refusal | None:
    return _against_handling(actor, document, case) or _against_reopening(case)


def against_retrying(actor: Actor, document: Document, case: Case) -> Refusal | None:
    return _against_handling(actor, document, case) or _against_redoing(case)


def against_amending(actor: Actor, document: Document, case: Case) -> Refusal | None:
    refusal = rights.against_amending(actor, document)
    return (_against_redoing(case) or refusal) if rights.keeps(actor, document) else refusal


def on_case(actor: Actor, document: Document, case: Case) -> dict[str, Refusal | None]:
    return {
        "RETRY": against_retrying(actor, document, case),
        "CLOSE": against_closing(actor, document, case),
        "AMEND": against_amending(actor, document, case),
    }


def _against_handling(actor: Actor, document: Document, case: Case) -> Refusal | None:
    entity = document.legal_entity_ref
    as_admin = against_administering(actor, entity, document.relations(actor.membership_id))
    # A system that paid without an approval does not get to close the matter itself.
    if as_admin is None or case.cause != Cause.FAILED:
        return as_admin
    if actor.holds(Role.INTEGRATION, entity=entity):
        return against_scope(actor, Scope.INTEGRATE)
    is_admin = actor.holds(Role.WORKFLOW_ADMIN, entity=entity)
    return as_admin if is_admin else missing_role(Role.WORKFLOW_ADMIN, Role.INTEGRATION)


def _against_reopening(case: Case) -> Refusal | None:
    return None if case.state in UNRESOLVED else errors.CaseResolved()


def _against_redoing(case: Case) -> Refusal | None:
    return _against_reopening(case) or (None if case.cause == Cause.FAILED else errors.NothingToRedo())
