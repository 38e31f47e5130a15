"""Loading a run, and saving what a rule has done to it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.authz import service as delegations
from app.db import jobs
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.errors import ProposalOutdated
from app.execution.model import Acknowledgement, Override, Run, StepState, WorkflowState, World
from app.execution.rules import timers
from app.execution.store import asides
from app.execution.store import runs as store
from app.intake.model import Document, DocumentState
from app.intake.service import access, payables, screening, sealing
from app.kernel.actor import Actor
from app.kernel.canonical import labelled
from app.outbox.model import Aggregate, DocumentRef
from app.outbox.service import publish as outbox
from app.policy.model.document_type import PAYMENT_PROPOSAL

T = TypeVar("T")

STEP_TIMER = "step-timer"


def world(tx: Tx) -> World:
    return World(
        directory.roster(tx),
        lambda day: directory.rates_on(tx, day),
        tx.now,
        delegations.standing(tx),
        lambda workflow_id: asides.of_workflow(tx, Override, workflow_id),
    )


def lock(tx: Tx, workflow_id: UUID, document_id: UUID) -> Run:
    """Take the document's lock and load the run in one round trip. Whoever acts for a member goes through `sight`."""
    locked = access.ask_locked(tx, document_id)
    documents = locked.map(lambda document: {document.id: document} if document else {})
    return store.ask_runs(tx, [workflow_id], documents).get()[workflow_id]


def load(tx: Tx, documents_by_workflow: dict[UUID, UUID]) -> dict[UUID, Run]:
    """Whoever loads runs this way must check that the reader sees each document."""
    documents = access.ask_documents(tx, list(set(documents_by_workflow.values())))
    return store.ask_runs(tx, list(documents_by_workflow), documents).get()


def latest(tx: Tx, document: Document) -> Run | None:
    return latest_of_each(tx, [document]).get(document.id)


def latest_of_each(tx: Tx, documents: Iterable[Document]) -> dict[UUID, Run]:
    """By document. One that was never submitted is left out."""
    asked = [store.ask_latest(tx, each.id) for each in documents if each.current_version_no]
    places = {place.id: place.document_id for each in asked if (place := each.get())}
    return {run.document.id: run for run in load(tx, places).values()} if places else {}


def acknowledgement_of(tx: Tx, run: Run) -> Acknowledgement | None:
    return asides.of_workflow(tx, Acknowledgement, run.workflow.id) if run.snapshot.employee_acknowledgement else None


def apply(tx: Tx, actor: Actor, run: Run, rule: Callable[[World], T], *, moves_tag: bool = True) -> T:
    """Decide in pure Python, then stage what the rule did."""
    result = rule(world(tx))
    save(tx, actor, run, moves_tag=moves_tag)
    return result


def save(tx: Tx, actor: Actor | None, run: Run, *, moves_tag: bool = True) -> None:
    """Stage the run's rows, timers, audit entries and events. The tag rises by one for the whole command."""
    document, stored = run.document, run.stored.workflow
    # Locking a proposal's documents moves the clock on, and an entry must have the time of the decision it tells of.
    decided_at = tx.now
    if document.state == DocumentState.APPROVED != run.stored.document.state:
        _require_payable(tx, actor, document)
        screening.note_approval(tx, document)
    if stored and moves_tag:
        run.change_workflow(version=stored.version + 1)
    workflow = run.workflow
    about = DocumentRef(
        document.id,
        workflow.document_version_id,
        document.document_type,
        document.external_system,
        document.external_ref,
    )
    aggregate = Aggregate("WORKFLOW", workflow.id, workflow.version)
    run.change_workflow(
        last_event_sequence=outbox.publish(tx, about, aggregate, workflow.last_event_sequence, run.events)
    )
    digests = store.save(tx, run)
    _schedule(tx, run)
    run.document = sealing.save(tx, run.stored.document, document)
    facts = (_with_digests(fact, digests) for fact in run.facts)
    audit.record(tx, audit.of_document(document.id), actor, facts, decided_at)


def _require_payable(tx: Tx, actor: Actor | None, document: Document) -> None:
    """Every way to an approval passes here, so none gets round the last check of a proposal's lines."""
    version = access.current_version(tx, document) if document.document_type == PAYMENT_PROPOSAL else None
    if version and version.content and (faults := payables.claim_lines(tx, actor, document, version.content)):
        raise ProposalOutdated(errors=faults)


def _with_digests(fact: Fact, digests: dict[str, bytes]) -> Fact:
    """An entry holds the digests of the grounds and the comment it tells of, which puts them under the hash chain."""
    named = {"decisionId": "groundsSha256", "commentId": "commentSha256"}
    found = {name: labelled(digests[fact.facts[key]]) for key, name in named.items() if fact.facts.get(key) in digests}
    return replace(fact, facts=fact.facts | found) if found else fact


def _schedule(tx: Tx, run: Run) -> None:
    """Keep one job for the step whose clocks are running, and none for any other."""
    stored = run.stored.workflow
    was_running = stored is not None and stored.state == WorkflowState.IN_REVIEW
    for step in run.steps.values():
        old = run.stored.steps.get(step.id)
        before, after = was_running and old is not None and old.state == StepState.ACTIVE, timers.is_running(run, step)
        if before != after and (due := timers.pending(run, step, world(tx))):
            if after:
                payload = {
                    "documentId": str(run.document.id),
                    "workflowId": str(run.workflow.id),
                    "stepId": str(step.id),
                }
                jobs.enqueue(tx, STEP_TIMER, payload, due_at=due[0].at, dedupe_key=str(step.id))
            else:
                jobs.cancel(tx, STEP_TIMER, str(step.id))
