"""Taking another system's word for where an approved document has got to."""

from collections.abc import Iterator
from dataclasses import replace
from uuid import UUID

from app.db.tx import Tx
from app.downstream.payments.model import (
    FAILED,
    Acknowledgement,
    AcknowledgementOutcome,
    Case,
    CaseState,
    Cause,
    Report,
)
from app.downstream.payments.rules import progress
from app.downstream.payments.store import acknowledgements as store
from app.downstream.payments.store import cases
from app.execution.errors import Erased
from app.execution.model import Run
from app.execution.service import runs
from app.intake.model import Document, PaymentState
from app.intake.service import payables
from app.kernel.actor import Actor, Role
from app.kernel.ids import new_id
from app.kernel.refusal import FieldError, Invalid, require_valid
from app.policy.service import current as policies
from app.queries import downstream as queries


def acknowledge(
    tx: Tx, actor: Actor, document: Document, event_id: UUID, version_id: UUID, state: str, report: Report
) -> tuple[Acknowledgement, Document, Case | None]:
    """Always recorded, and applied only if it moves the standing approval on. Gives the case it opened or ended."""
    actor.require(Role.INTEGRATION, entity=document.legal_entity_ref)
    path = path_of(tx, document)
    run, event_type = _run_of(tx, document, event_id, version_id, list(_faults(path, state, report)))
    outcome = progress.outcome(document, run.workflow, path, reached(tx, run), state)
    received = Acknowledgement(
        new_id(),
        document.id,
        version_id,
        run.workflow.id,
        event_id,
        state,
        outcome,
        tx.now,
        actor.membership_id,
        report,
    )
    store.add(tx, received)
    run.note(
        "DOWNSTREAM_ACKNOWLEDGED" if outcome is AcknowledgementOutcome.APPLIED else "DOWNSTREAM_NOT_APPLIED",
        downstreamAcknowledgementId=received.id,
        eventId=event_id,
        downstreamState=state,
        outcome=outcome.value,
        **report.to_json(),
    )
    if outcome is AcknowledgementOutcome.APPLIED:
        move(run, state)
        if progress.means_paid(path, state):
            _settle(tx, run)
    case = _follow_up(tx, run, received, event_type)
    runs.save(tx, actor, run, moves_tag=False)
    return received, run.document, case


def path_of(tx: Tx, document: Document) -> tuple[str, ...]:
    return progress.path_of(policies.policy(tx).types[document.document_type].definition.downstream_states)


def reached(tx: Tx, run: Run) -> str:
    """How far the run's approval has got, whether or not it has failed since."""
    return progress.furthest(path_of(tx, run.document), store.applied_states(tx, run.document.id, run.workflow.id))


def move(run: Run, state: str) -> None:
    run.announce("downstream-changed", downstream={"state": state, "previousState": run.document.downstream_state})
    run.change_document(downstream_state=state)


def change_case(tx: Tx, run: Run, case: Case, action: str, comment_id: UUID | None = None) -> Case:
    """`action` is OPENED, RETRIED, RECOVERED or CLOSED."""
    case = replace(case, updated_at=tx.now)
    cases.save(tx, case)
    run.note(f"REMEDIATION_{action}", caseId=case.id, reasonCode=case.cause, commentId=comment_id)
    told = {"id": str(case.id), "cause": case.cause, "state": case.state, "retryCount": case.retry_count}
    run.announce(f"remediation-{action.lower()}", remediationCase=told)
    return case


def _faults(path: tuple[str, ...], state: str, report: Report) -> Iterator[FieldError]:
    if state not in (*path, FAILED):
        yield FieldError("/state", "unknown-state", f"A document of this type takes {', '.join((*path, FAILED))}.")
    if state != FAILED and report.downstream_ref is None:
        yield FieldError("/downstreamRef", "required", "Name the result in your system, such as its voucher number.")


def _run_of(tx: Tx, document: Document, event_id: UUID, version_id: UUID, faults: list[FieldError]) -> tuple[Run, str]:
    """With the event's type. Refuses with the faults found so far, and any in the event and the version."""
    found = queries.run_of_event(tx, document.id, event_id)
    if found is None:
        message = "This document has no such event. Send the eventId of its approval."
        raise Invalid(errors=[*faults, FieldError("/eventId", "unknown-reference", message)])
    workflow_id, event_type = found
    run = runs.load(tx, {workflow_id: document.id})[workflow_id]
    if run.sealed is None:
        raise Erased
    if run.workflow.document_version_id != version_id:
        message = "That event is about another version. Send its document.versionId."
        faults.append(FieldError("/documentVersionId", "version-mismatch", message))
    require_valid(faults)
    return run, event_type


def _settle(tx: Tx, run: Run) -> None:
    # A payer who released some of a proposal's lines has not paid the others, so another proposal may have them.
    if run.document.payment_state == PaymentState.RELEASED:
        payables.drop_unreleased_claims(tx, run.document.id)
    run.change_document(payment_state=PaymentState.PAID)


def _follow_up(tx: Tx, run: Run, received: Acknowledgement, event_type: str) -> Case | None:
    cause = progress.trouble(AcknowledgementOutcome(received.outcome), received.state)
    unresolved = {
        each.cause: each
        for each in cases.unresolved(tx, run.document.id)
        if each.workflow_instance_id == run.workflow.id
    }
    if cause is None:
        failure = unresolved.get(Cause.FAILED)
        if failure is None or not progress.recovers(failure, AcknowledgementOutcome(received.outcome), event_type):
            return None
        return change_case(tx, run, replace(failure, state=CaseState.RECOVERED), "RECOVERED")
    known = unresolved.get(cause)
    if known is None:
        known = Case(new_id(), run.document.id, run.workflow.id, cause, received.id, CaseState.OPEN, 0, tx.now, tx.now)
    elif known.state == CaseState.OPEN:
        # No event, or a consumer that answers every event with its failure would never stop.
        cases.save(tx, known := replace(known, acknowledgement_id=received.id, updated_at=tx.now))
        return known
    return change_case(tx, run, replace(known, state=CaseState.OPEN, acknowledgement_id=received.id), "OPENED")
