"""Bringing all of a tenant's data under its newest key, in short transactions while it is in use.

What is left to do is read from the rows themselves, so a run that was stopped is simply started again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from app.attachments.blobs import Blobs
from app.attachments.errors import AttachmentDamaged
from app.attachments.model import Attachment
from app.attachments.service import encrypting
from app.audit import service as audit
from app.audit.model import Fact
from app.db import secrets
from app.db.database import BACKGROUND, Database
from app.db.keyring import Altered
from app.db.sql import Sql
from app.db.tx import Tx
from app.directory.service import current as directory
from app.intake.service import access, relisting
from app.kernel.actor import Origin
from app.queries.evidence import first_sealed_entry
from app.records.evidence.service import clear
from app.records.keys.columns import COLUMNS, FROM_BEFORE_ENCRYPTION, PAGE, Position, SealedColumn

_RESTRICTED = Sql(
    f"""
    select d.id from documents d join document_summaries s on (s.tenant_id, s.document_id) = (d.tenant_id, d.id)
     where d.tenant_id = :tenant and d.clearance is not null and s.key_id is distinct from :current and d.id > :after
     order by d.id limit {PAGE}
    """
)


@dataclass(frozen=True, slots=True)
class Backlog:
    in_clear: int
    under_older_keys: int


@dataclass(frozen=True, slots=True)
class Step:
    what: str
    done: int = 0
    # Those that are damaged, and were left as they are.
    damaged: tuple[str, ...] = ()


def backlog(tx: Tx) -> Backlog:
    newest = tx.newest_data_key()
    counts = [tx.ask_first(column.count, current=newest.id if newest else UUID(int=0)) for column in COLUMNS]
    rows = [row for count in counts if (row := count.get())]
    in_clear = sum(row.in_clear for row in rows)
    return Backlog(in_clear + encrypting.count_in_clear(tx), sum(row.stale for row in rows) - in_clear)


def reencrypt(db: Database, blobs: Blobs, tenant_id: UUID, origin: Origin = BACKGROUND) -> Iterator[Step]:
    """Each step has committed when it is given."""
    ended_by = db.run(tenant_id, _end_of_clear, origin)
    for column in (*(FROM_BEFORE_ENCRYPTION if ended_by else ()), *COLUMNS):
        after: Position | None = column.first
        while after is not None:
            step, after = db.run(tenant_id, partial(_reseal, column, after, ended_by))
            yield step
    last = UUID(int=0)
    while ids := db.run(tenant_id, partial(_restricted_after, last)):
        for last in ids:
            try:
                db.run(tenant_id, partial(relisting.relist, document_id=last))
                yield Step("restricted listings", 1)
            except Altered:
                yield Step("restricted listings", damaged=(str(last),))
    last = UUID(int=0)
    while files := db.run(tenant_id, partial(encrypting.in_clear, after=last, limit=PAGE), snapshot=True):
        yield _encrypt_files(db, blobs, tenant_id, files)
        last = files[-1].id


def _end_of_clear(tx: Tx) -> UUID | None:
    """The first entry that was written sealed, or None if no body in clear is to be trusted."""
    era = clear.era(tx)
    if not era.exists or era.on_record:
        return era.ended_by if era.exists else None
    directory.prepare_to_configure(tx)
    facts = {"firstSealedEntryId": era.ended_by and str(era.ended_by)}
    audit.record(tx, audit.of_configuration(tx), None, [Fact(clear.SEALING_BEGUN, "TENANT", tx.tenant_id, facts)])
    tx.flush()
    return era.ended_by or first_sealed_entry(tx)


def _reseal(column: SealedColumn, after: Position, ended_by: UUID | None, tx: Tx) -> tuple[Step, Position | None]:
    current = secrets.current_key(tx).id
    rows, damaged = tx.rows(column.page, current=current, after=after, ended_by=ended_by), []
    for row in rows:
        purpose = f"{column.purpose}:{row.owner}"
        try:
            value = row.value if row.in_clear else secrets.unseal(tx, purpose, row.value)
        except Altered:
            damaged.append(row.owner)
        else:
            tx.stage(column.update, key=row.key, current=current, sealed=secrets.seal(tx, purpose, value))
    return Step(column.table, len(rows) - len(damaged), tuple(damaged)), rows[-1].key if rows else None


def _restricted_after(after: UUID, tx: Tx) -> list[UUID]:
    return [row.id for row in tx.rows(_RESTRICTED, current=secrets.current_key(tx).id, after=after)]


def _encrypt_files(db: Database, blobs: Blobs, tenant_id: UUID, files: list[Attachment]) -> Step:
    def swap(old: Attachment, new: Attachment, tx: Tx) -> bool:
        access.ask_locked(tx, old.document_id)
        return encrypting.swap(tx, old, new)

    unneeded, damaged = [], []
    for file in files:
        try:
            copy = encrypting.copy(db, blobs, tenant_id, file)
        except AttachmentDamaged:
            damaged.append(str(file.id))
        else:
            unneeded.append(file.object_key if db.run(tenant_id, partial(swap, file, copy)) else copy.object_key)
    for key in unneeded:
        blobs.delete(key)
    return Step("files", len(unneeded), tuple(damaged))
