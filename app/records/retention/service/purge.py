"""The jobs that erase and certify. Their transactions run under the eraser's login, and no other code's do."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from uuid import UUID

from app.attachments.blobs import Blobs
from app.attachments.errors import StorageUnavailable
from app.audit import service as audit
from app.audit.model import ERASED as ERASED_ACTION
from app.audit.model import Fact
from app.authz.rules.actors import as_absent
from app.db import jobs, operations
from app.db.database import Database
from app.db.jobs import Job
from app.db.tx import Tx
from app.directory.model.standing import DEFAULT_REGION
from app.directory.service import current as directory
from app.intake.model import Document
from app.intake.service import payables
from app.kernel.actor import Actor, Origin
from app.kernel.canonical import labelled
from app.records.exports import removal
from app.records.retention.certificate import AppliedPolicy, Certificate, Requester
from app.records.retention.model import ERASED, Erasure, Item, Obstacle, Selection
from app.records.retention.service import access, erasures, policies, schedule
from app.records.retention.store import due, inventory
from app.records.retention.store import erasures as store

# Few, because a new hold and every command on these documents wait for the slice.
SLICE = 20
_LOOK_AGAIN = timedelta(seconds=15)


def erasure_jobs(
    eraser: Database, blobs: Blobs, size: int = SLICE, region: str = DEFAULT_REGION
) -> Mapping[str, jobs.Handler]:
    return {
        erasures.KIND: lambda _, job: run_slice(eraser, blobs, job, size),
        erasures.CERTIFY: lambda _, job: certify_if_stopped(eraser, blobs, job),
        # Here, so that no erasures pile up where no worker can carry them out.
        policies.ROUND: lambda db, job: schedule.run_round(db, job, region),
    }


def run_slice(eraser: Database, blobs: Blobs, job: Job, size: int) -> None:
    """A slice commits with its checkpoint or not at all, so the job can be killed at any moment."""
    erasure_id = UUID(job.payload["operationId"])
    if not _remove_objects(eraser, blobs, job, erasure_id):
        eraser.run(job.tenant_id, lambda tx: jobs.postpone(tx, job, tx.now + _LOOK_AGAIN))
    else:
        eraser.run(job.tenant_id, partial(_erase_next, job, erasure_id, size), _origin(job))


def certify_if_stopped(eraser: Database, blobs: Blobs, job: Job) -> None:
    erasure_id = UUID(job.payload["operationId"])
    ended = eraser.run(job.tenant_id, lambda tx: operations.of_job(tx, job)).finished_at is not None
    ready = ended and _remove_objects(eraser, blobs, job, erasure_id)

    def work(tx: Tx) -> None:
        if not ready:
            jobs.postpone(tx, job, tx.now + _LOOK_AGAIN)
            return
        directory.prepare_to_configure(tx)
        jobs.complete(tx, job)
        _certify(tx, erasure_id)

    eraser.run(job.tenant_id, work, _origin(job))


def _origin(job: Job) -> Origin:
    return Origin(request_id=f"job-{job.id}", channel="WORKER")


def _remove_objects(eraser: Database, blobs: Blobs, job: Job, erasure_id: UUID) -> bool:
    """False while storage is down. That is waited out, since an outage may outlast any count of failures."""
    unremoved = eraser.run(job.tenant_id, lambda tx: store.unremoved(tx, erasure_id))
    try:
        for keys in unremoved.values():
            for key in keys:
                blobs.delete(key)
    except StorageUnavailable:
        return False
    if unremoved:
        eraser.run(job.tenant_id, lambda tx: store.note_removed(tx, erasure_id, list(unremoved)))
    return True


def _erase_next(job: Job, erasure_id: UUID, size: int, tx: Tx) -> None:
    operation = operations.of_job(tx, job)
    after = UUID(operation.checkpoint["after"]) if operation.checkpoint else None
    items = store.items_after(tx, erasure_id, after, size)
    if not items:
        directory.prepare_to_configure(tx)
        counts = erasures.Counts(store.tallies(tx, erasure_id))
        result = {"erasureId": str(erasure_id), "erased": counts.of(ERASED), "kept": counts.kept}
        operations.succeed(tx, job, operation, result)
        _certify(tx, erasure_id)
        jobs.cancel(tx, erasures.CERTIFY, str(erasure_id))
        return
    total = operation.total or sum(each.documents for each in store.tallies(tx, erasure_id))
    directory.rely_on_configuration(tx)
    documents = payables.lock(tx, [item.document_id for item in items])
    access.rely_on_retention(tx)
    requester = _requester(tx, operation.requested_by_membership_id)
    judged = _judge(tx, requester, items, documents)
    checkpoint = {"after": str(items[-1].document_id)}
    operations.advance(
        tx, job, replace(operation, checkpoint=checkpoint, done=operation.done + len(items), total=total)
    )
    _erase(tx, erasure_id, requester, judged, documents)


def _requester(tx: Tx, membership_id: UUID) -> Actor | None:
    roster = directory.roster(tx)
    member = roster.by_id[membership_id]
    return as_absent(member, tx.now) if roster.is_active(member, tx.now) else None


def _judge(tx: Tx, requester: Actor | None, items: list[Item], documents: dict[UUID, Document]) -> list[Item]:
    """As things stand now, with every lock held."""
    found = due.among(tx, erasures.reach_of(tx, requester, Selection()), list(documents)) if requester else {}

    def judged(item: Item) -> Item:
        document, candidate = documents[item.document_id], found.get(item.document_id)
        if not (
            requester
            and requester.holds(access.MANAGER, entity=document.legal_entity_ref)
            and document.clearance in (None, *requester.clearances)
        ):
            return replace(item, kept_because=Obstacle.AUTHORITY_LOST)
        if candidate is None:
            return replace(item, kept_because=Obstacle.NO_LONGER_DUE)
        if candidate.obstacle or candidate.outcome is None:
            return replace(item, kept_because=candidate.obstacle or Obstacle.LIVE_RUN)
        return replace(item, policy_id=candidate.policy_id, outcome=candidate.outcome, erased_at=tx.now)

    return [judged(item) for item in items]


def _erase(
    tx: Tx, erasure_id: UUID, requester: Actor | None, items: list[Item], documents: dict[UUID, Document]
) -> None:
    ids = [item.document_id for item in items if item.erased_at]
    exports = removal.erase_holding(tx, ids)
    store.count_exports(tx, erasure_id, len(exports))
    objects = inventory.erase(tx, [documents[each] for each in ids])
    for item in items:
        keys = objects.get(item.document_id, [])
        # An export may hold several of the documents. Its file is noted once, with the first.
        store.save_item(tx, erasure_id, replace(item, files=len(keys)), keys + exports * (item.document_id in ids[:1]))
        if item.erased_at:
            facts = {"erasureId": str(erasure_id), "policyId": str(item.policy_id), "files": len(keys)}
            fact = Fact(ERASED_ACTION, "DOCUMENT", item.document_id, facts)
            audit.record(tx, audit.of_document(item.document_id), requester, [fact])


def _certify(tx: Tx, erasure_id: UUID) -> None:
    """The caller holds the configuration's lock. Nothing of the erasure is left in storage."""
    erasure = store.find(tx, erasure_id)
    assert erasure is not None, "it commits with its jobs"
    if erasure.certified_at is None:
        store.keep_the_rest(tx, erasure_id)
        inventory.drop_expired_responses(tx)
        digest = store.add_certificate(tx, erasure_id, _certificate(tx, erasure).model_dump(mode="json"))
        facts = {"certificateSha256": labelled(digest)}
        access.record(tx, None, Fact("ERASURE_CERTIFIED", "ERASURE", erasure_id, facts))


def _certificate(tx: Tx, erasure: Erasure) -> Certificate:
    progress, member = erasures.progress_of(tx, erasure), directory.roster(tx).by_id[erasure.requested_by_membership_id]
    counts = progress.counts
    applied = [
        AppliedPolicy(
            policy_id=policy.id,
            document_type=policy.document_type,
            legal_entity_ref=policy.legal_entity_ref,
            outcome=policy.outcome,
            keep_for=policy.keep_for,
            counted_from=policy.counted_from,
            basis=policy.basis,
            documents_erased=counts.of(ERASED, policy.id),
        )
        for policy in erasures.policies_in(tx, [each for each in counts.tallies if each.fate == ERASED])
    ]
    return Certificate(
        schema_version="erasure-certificate/1",
        tenant_id=tx.tenant_id,
        erasure_id=erasure.id,
        requested_by=Requester(membership_id=member.membership_id, ref=member.ref, display_name=member.display_name),
        requested_at=erasure.requested_at,
        reason=progress.reason,
        certified_at=tx.now,
        complete=not counts.of(Obstacle.STOPPED),
        documents_erased=counts.of(ERASED),
        documents_sha256=f"sha256:{store.digest_of_erased(tx, erasure.id)}",
        files_removed=counts.files,
        exports_removed=erasure.exports_removed,
        documents_kept=counts.kept,
        policies=applied,
    )
