"""Loading a run for someone, and saving what a rule has done to it."""

from dataclasses import replace
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.authz.model import Sight
from app.db.tx import Row, Tx
from app.directory.service import current as directory
from app.execution import store
from app.execution.model import Run, World
from app.intake.model import Document, Seen
from app.intake.service import access, sealing
from app.kernel.actor import Actor
from app.kernel.canonical import labelled
from app.kernel.refusal import NotFound
from app.outbox.model import Aggregate, DocumentRef
from app.outbox.service import publish as outbox


def world(tx: Tx) -> World:
    return World(directory.roster(tx), lambda day: directory.rates_on(tx, day), tx.now)


def lock_by_task(tx: Tx, actor: Actor, task_id: UUID) -> Run:
    run = _lock(tx, store.locate_task(tx, task_id))
    _require_visible(tx, actor, run)
    audit.aim_at(tx, "TASK", task_id, run.document.id)
    return run


def read(tx: Tx, actor: Actor, workflow_id: UUID, what: str) -> tuple[Run, Sight]:
    place = store.locate(tx, workflow_id)
    if place is None:
        raise NotFound
    run = load(tx, {workflow_id: place.document_id})[workflow_id]
    seen = _require_visible(tx, actor, run)
    access.note_read(tx, run.document, what)
    return run, seen.sight


def load(tx: Tx, documents_by_workflow: dict[UUID, UUID]) -> dict[UUID, Run]:
    """Whoever loads runs this way must check that the reader sees each document."""
    documents = access.ask_documents(tx, list(set(documents_by_workflow.values())))
    return store.ask_runs(tx, list(documents_by_workflow), documents).get()


def latest(tx: Tx, document: Document) -> Run | None:
    workflow = store.latest_of(tx, document.id) if document.current_version_no else None
    return load(tx, {workflow.id: document.id})[workflow.id] if workflow else None


def save(tx: Tx, actor: Actor | None, run: Run) -> None:
    """Stage the run's rows, its audit entries and its events. The tag rises by one for the whole command."""
    document, stored = run.document, run.stored.workflow
    if stored:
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
    run.document = sealing.save(tx, run.stored.document, document)
    audit.record(tx, audit.of_document(document.id), actor, (_with_digests(fact, digests) for fact in run.facts))


def _with_digests(fact: Fact, digests: dict[str, bytes]) -> Fact:
    """An entry holds the digests of the grounds and the comment it tells of, which puts them under the hash chain."""
    named = {"decisionId": "groundsSha256", "commentId": "commentSha256"}
    found = {name: labelled(digests[fact.facts[key]]) for key, name in named.items() if fact.facts.get(key) in digests}
    return replace(fact, facts=fact.facts | found) if found else fact


def _lock(tx: Tx, place: Row | None) -> Run:
    if place is None:
        raise NotFound
    locked = access.ask_locked(tx, place.document_id)
    documents = locked.map(lambda document: {document.id: document} if document else {})
    run: Run = store.ask_runs(tx, [place.id], documents).get()[place.id]
    return run


def _require_visible(tx: Tx, actor: Actor, run: Run) -> Seen:
    seen = access.require_visible(tx, actor, run.document)
    # An earlier version of a payslip may have been someone else's.
    if seen.sight is Sight.OWN_RECORD and run.workflow.document_version_id != run.document.current_version_id:
        raise NotFound
    return seen
