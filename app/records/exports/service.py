"""Asking for an export, following it, downloading it and deleting it. To anyone but its requester it does not exist."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from uuid import UUID

from app.attachments.blobs import Blobs
from app.audit import service as audit
from app.audit.model import Fact
from app.db import operations, secrets
from app.db.operations import Operation
from app.db.tx import Tx
from app.kernel.actor import Actor, Role
from app.kernel.canonical import Json, labelled
from app.kernel.model import parse
from app.kernel.refusal import NotFound, require_valid
from app.queries.reports.entries import for_the_cleared
from app.queries.reports.filters import faults
from app.queries.reports.reading import SOURCES
from app.queries.reports.source import Reach
from app.queries.reports.totals import ControlTotals
from app.records.exports import errors, removal, store
from app.records.exports.model import LIFETIME, WRITE, Export, NewExport, State
from app.records.exports.writers import FORMATS

# All tenants share the threads that write exports.
MOST_UNDER_WAY = 5
_UNDER_WAY = ("QUEUED", "RUNNING")


@dataclass(frozen=True, slots=True)
class Followed:
    export: Export
    state: State
    # Neither is told to someone who may no longer see what the export holds.
    rows: int | None
    totals: ControlTotals | None


@dataclass(frozen=True, slots=True)
class Download:
    export: Export
    file_key: bytes = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        return {
            "Content-Type": FORMATS[self.export.format].media_type,
            "Content-Length": str(self.export.size_bytes),
            "Content-Disposition": f'attachment; filename="{self.export.filename}"',
        }

    def chunks(self, blobs: Blobs) -> Iterator[bytes]:
        """Call it outside the transaction. A file that cannot be opened is refused here, before any answer starts."""
        assert self.export.object_key is not None
        chunks = iter(blobs.read(self.export.object_key, self.file_key))
        return chain([next(chunks, b"")], chunks)


def request(tx: Tx, actor: Actor, new: NewExport) -> Operation:
    reach = Reach.of(actor)
    tx.lock(f"exports:{actor.membership_id}")
    recent = store.of_member(tx, actor.membership_id, None, 4 * MOST_UNDER_WAY)
    if sum(operations.own(tx, actor, each.id).state in _UNDER_WAY for each in recent) >= MOST_UNDER_WAY:
        raise errors.TooManyExports(maximum=MOST_UNDER_WAY)
    filters = parse(SOURCES[new.report].filters_model, new.filters, "/filters")
    require_valid(fault.under("/filters") for fault in faults(tx, filters))
    # An operation can ask only for a role that is held across the tenant.
    operation = operations.start(tx, actor, WRITE, {}, [Role.AUDITOR] if reach.entities is None else [])
    export = Export(
        id=operation.id,
        requested_by_membership_id=actor.membership_id,
        report=new.report,
        format=new.format,
        purpose=new.purpose,
        filters=filters.model_dump(mode="json", exclude_defaults=True),
        entities=reach.entities,
        clearances=reach.clearances,
        created_at=tx.now,
        expires_at=tx.now + LIFETIME,
    )
    store.add(tx, export)
    removal.discard_later(tx, export, None, LIFETIME)
    audit.record_access(tx, actor, [fact("EXPORT_REQUESTED", export, filters=export.filters)])
    return operation


def fact(action: str, export: Export, **more: object) -> Fact:
    if export.sha256:
        more |= {"sizeBytes": export.size_bytes, "sha256": labelled(export.sha256)}
    told: Json = {"report": export.report, "format": export.format, "purpose": export.purpose}
    details = for_the_cleared(export.clearances, **more)
    return Fact(action, "EXPORT", export.id, told | details)


def own(tx: Tx, actor: Actor, export_id: UUID, *, lock: bool = False) -> Export:
    if lock:
        store.lock(tx)
    export = store.find(tx, export_id)
    if export is None or export.requested_by_membership_id != actor.membership_id:
        raise NotFound
    audit.aim_at(tx, "EXPORT", export.id)
    return export


def follow(tx: Tx, actor: Actor, export: Export, *, with_totals: bool = False) -> Followed:
    if not Reach.of(actor).covers(export.reach):
        return Followed(export, export.removal_at(tx.now) or "OUT_OF_REACH", None, None)
    operation, totals = operations.own(tx, actor, export.id), None
    state: State = export.removal_at(tx.now) or ("READY" if operation.state == "SUCCEEDED" else operation.state)
    if with_totals and state == "READY" and export.totals:
        totals = ControlTotals.model_validate_json(secrets.unseal(tx, export.totals_purpose, export.totals))
        if export.clearances and totals.currencies:
            audit.note_access(tx, fact("RESTRICTED_TOTALS_READ", export))
    return Followed(export, state, operation.done, totals)


def newest(tx: Tx, actor: Actor, before: UUID | None, limit: int) -> list[Followed]:
    actor.require_anywhere(Role.AUDITOR)
    return [follow(tx, actor, each) for each in store.of_member(tx, actor.membership_id, before, limit)]


def download(tx: Tx, actor: Actor, export_id: UUID) -> Download:
    export = own(tx, actor, export_id)
    if not Reach.of(actor).covers(export.reach):
        raise errors.ExportOutOfReach
    if cause := export.removal_at(tx.now):
        raise errors.ExportGone(cause=cause)
    if export.file_key is None:
        raise errors.ExportNotReady
    audit.note_access(tx, fact("EXPORT_DOWNLOADED", export))
    return Download(export, secrets.unseal(tx, export.key_purpose, export.file_key))


def delete(tx: Tx, actor: Actor, export: Export) -> None:
    """The caller holds the lock. It takes no role, so that someone who is no auditor any more can still clean up."""
    if export.removal_at(tx.now):
        return
    operation = operations.own(tx, actor, export.id, lock=True)
    if operation.state in _UNDER_WAY:
        operations.cancel(tx, operation)
    removal.remove(tx, export, "DELETED")
    audit.record_access(tx, actor, [fact("EXPORT_DELETED", export)])
