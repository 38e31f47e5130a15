"""Reaching a document, a run or a part of one for a member. Whoever may not see it is told that it does not exist."""

from collections.abc import Iterable
from typing import TypeVar
from uuid import UUID

from app.audit import service as audit
from app.authz import service as delegations
from app.authz.model import Relation, Sight
from app.db.tx import Later, Row, Tx
from app.execution.errors import Erased
from app.execution.model import Aside, Override, Run, Task
from app.execution.rules.standing import is_lent
from app.execution.service import runs
from app.execution.store import asides
from app.execution.store import runs as store
from app.intake.model import Document, DocumentState, Seen
from app.intake.rules.rights import against_clearance, keeps
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.refusal import NotFound

A = TypeVar("A", bound=Aside)


def of_run(tx: Tx, actor: Actor, run: Run) -> Sight | None:
    found = access.sight(actor, run.document)
    if found is not Sight.FULL and _lent(tx, actor, run.document, run):
        found = access.sight(actor, run.document, lent=True)
    # An earlier version of a payslip may have been someone else's.
    earlier = run.workflow.document_version_id != run.document.current_version_id
    return None if found is Sight.OWN_RECORD and earlier else found


def of_documents(tx: Tx, actor: Actor, documents: Iterable[Document]) -> list[Seen]:
    documents = list(documents)
    unseen = (each for each in documents if access.sight(actor, each) is not Sight.FULL)
    latest = runs.latest_of_each(tx, [each for each in unseen if _may_be_lent(tx, actor, each)])
    lent = {key for key, run in latest.items() if is_lent(run, actor.membership_id, runs.world(tx))}
    sights = ((each, access.sight(actor, each, lent=each.id in lent)) for each in documents)
    return [Seen(document, found) for document, found in sights if found]


def lock_document(tx: Tx, actor: Actor, document_id: UUID, *, deleted_too: bool = False) -> Document:
    """With `deleted_too`, whoever could have deleted it still finds the tombstone, so that their retry is replayed."""
    document = access.ask_locked(tx, document_id).get()
    if deleted_too and document and document.state == DocumentState.DELETED and keeps(actor, document):
        return document
    return _unless_erased(_require_document(tx, actor, document).document)


def read_document(tx: Tx, actor: Actor, document_id: UUID, what: str = "DOCUMENT") -> Seen:
    seen = _require_document(tx, actor, access.ask_documents(tx, [document_id]).get().get(document_id))
    access.note_read(tx, seen.document, what)
    return seen


def lock_run(tx: Tx, actor: Actor, workflow_id: UUID) -> Run:
    return _lock(tx, actor, store.locate(tx, workflow_id), "WORKFLOW", workflow_id)


def lock_overridden_too(tx: Tx, actor: Actor, workflow_id: UUID) -> Run:
    """An override ends its operators' sight of the run. They still find it here, so that their retry is replayed."""
    place = store.locate(tx, workflow_id)
    if place is None:
        raise NotFound
    run = runs.lock(tx, place.id, place.document_id)
    done = None if run.workflow.is_live else asides.of_workflow(tx, Override, workflow_id)
    operators = (done.requested_by_membership_id, done.confirmed_by_membership_id) if done else ()
    if actor.membership_id not in operators or against_clearance(actor, run.document.clearance):
        require_run(tx, actor, run)
    _unless_erased(run.document)
    audit.aim_at(tx, "WORKFLOW", workflow_id, run.document.id)
    return run


def ask_place(tx: Tx, task_id: UUID) -> Later[Row | None]:
    """A task's run and document never change, so they can be asked for before any lock."""
    if (Task, task_id) not in tx.memo:
        tx.memo[Task, task_id] = store.ask_place_of_task(tx, task_id)
    place: Later[Row | None] = tx.memo[Task, task_id]
    return place


def lock_by_task(tx: Tx, actor: Actor, task_id: UUID) -> Run:
    place = ask_place(tx, task_id)
    # If the delegations have to be loaded, they share this round trip.
    delegations.standing(tx)
    return _lock(tx, actor, place.get(), "TASK", task_id)


def lock_by_aside(tx: Tx, actor: Actor, kind: type[A], aside_id: UUID) -> tuple[Run, A]:
    before_lock = asides.locate(tx, kind, aside_id)
    if before_lock is None:
        raise NotFound
    run = require_run(tx, actor, runs.lock(tx, before_lock.workflow_id, before_lock.document_id))
    audit.aim_at(tx, kind.__name__.upper(), aside_id, run.document.id)
    return run, (asides.locate(tx, kind, aside_id) or before_lock).aside


def read_run(tx: Tx, actor: Actor, workflow_id: UUID, what: str) -> tuple[Run, Sight]:
    return _read(tx, actor, store.locate(tx, workflow_id), what)


def read_by_task(tx: Tx, actor: Actor, task_id: UUID, what: str) -> Run:
    return _read(tx, actor, store.ask_place_of_task(tx, task_id).get(), what)[0]


def _read(tx: Tx, actor: Actor, place: Row | None, what: str) -> tuple[Run, Sight]:
    run = runs.load(tx, {place.id: place.document_id})[place.id] if place else None
    if run is None or (found := of_run(tx, actor, run)) is None:
        raise NotFound
    audit.aim_at(tx, "WORKFLOW", run.workflow.id, run.document.id)
    access.note_read(tx, run.document, what)
    return run, found


def _lock(tx: Tx, actor: Actor, place: Row | None, target_type: str, target_id: UUID) -> Run:
    if place is None:
        raise NotFound
    run = require_run(tx, actor, runs.lock(tx, place.id, place.document_id))
    audit.aim_at(tx, target_type, target_id, run.document.id)
    return run


def require_run(tx: Tx, actor: Actor, run: Run) -> Run:
    if of_run(tx, actor, run) is None:
        raise NotFound
    _unless_erased(run.document)
    return run


def _unless_erased(document: Document) -> Document:
    """No command adds to an erased document, or its words would stay for good."""
    if document.erased_at:
        raise Erased
    return document


def _require_document(tx: Tx, actor: Actor, document: Document | None) -> Seen:
    return access.require_visible(
        tx, actor, document, lent=document is not None and _lent_unless_seen(tx, actor, document)
    )


def _lent_unless_seen(tx: Tx, actor: Actor, document: Document) -> bool:
    return access.sight(actor, document) is not Sight.FULL and _lent(tx, actor, document, None)


def _lent(tx: Tx, actor: Actor, document: Document, at_hand: Run | None) -> bool:
    """Whether a delegation covers a task in the run at hand or in the document's latest."""
    if not _may_be_lent(tx, actor, document):
        return False
    world = runs.world(tx)
    if at_hand and is_lent(at_hand, actor.membership_id, world):
        return True
    latest = runs.latest(tx, document)
    return latest is not None and is_lent(latest, actor.membership_id, world)


def _may_be_lent(tx: Tx, actor: Actor, document: Document) -> bool:
    held = delegations.standing(tx).held_by(actor.membership_id, tx.now)
    return any(Relation.ASSIGNEE in document.relations(each.delegator_membership_id) for each in held)
