"""Writing everything a tenant has, decrypted, into one zip: its rows as of one moment, then its files."""

import hashlib
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import IO
from uuid import UUID

from pydantic_core import to_json

from app.attachments.blobs import Blobs
from app.attachments.errors import AttachmentDamaged
from app.attachments.model import ScanState
from app.attachments.service import records
from app.audit import service as audit
from app.audit.model import Fact
from app.db.database import Database
from app.db.keyring import Altered
from app.db.sql import Sql
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Origin
from app.kernel.canonical import Json, labelled
from app.kernel.clock import rfc3339
from app.records.takeout import rows

_REVISION = Sql("select version_num from alembic_version")
_UNSAFE = (ScanState.INFECTED, ScanState.QUARANTINED)
_PIECE = 256 * 1024


@dataclass
class Takeout:
    archive: zipfile.ZipFile
    on_member: Callable[[str], None]
    members: list[Json] = field(default_factory=list)
    missing: list[Json] = field(default_factory=list)
    rows: int = 0
    files: int = 0

    def add(self, name: str, pieces: Iterable[bytes]) -> None:
        self.on_member(name)
        digest, size = hashlib.sha256(), 0
        with self.archive.open(name, "w", force_zip64=True) as member:
            for piece in pieces:
                member.write(piece)
                digest.update(piece)
                size += len(piece)
        self.members.append({"name": name, "sizeBytes": size, "sha256": labelled(digest.digest())})


def write(
    db: Database,
    blobs: Blobs,
    tenant_id: UUID,
    into: IO[bytes],
    origin: Origin,
    request: Json,
    on_member: Callable[[str], None],
) -> Takeout:
    """`request` says who asks and why. It is in the ledger, and so in the export, before anything is read."""

    def record(tx: Tx) -> None:
        directory.prepare_to_configure(tx)
        audit.record(tx, audit.of_configuration(tx), None, [Fact("TENANT_EXPORTED", "TENANT", tenant_id, request)])

    db.run(tenant_id, record, origin)
    with zipfile.ZipFile(into, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        takeout = Takeout(archive, on_member)
        heading, files = db.run(tenant_id, partial(_write_rows, takeout), snapshot=True)
        for document_id, attachment_id in files:
            _write_file(db, blobs, tenant_id, takeout, document_id, attachment_id)
        manifest = heading | {"members": takeout.members, "missing": takeout.missing}
        archive.writestr("manifest.json", to_json(manifest, indent=1))
    return takeout


def _write_rows(takeout: Takeout, tx: Tx) -> tuple[Json, list[tuple[UUID, UUID]]]:
    if takeout.members:
        raise ConnectionError("The connection to the database broke.")
    heading = {
        "schemaVersion": "tenant-export/1",
        "tenantId": str(tx.tenant_id),
        "databaseRevision": tx.rows(_REVISION)[0].version_num,
        "asOf": rfc3339(tx.now),
    }
    files = []

    def lines(table: str) -> Iterator[bytes]:
        for row in rows.rows_of(tx, table):
            line, whole = rows.line_of(tx, table, row)
            if not whole:
                owner = getattr(row, "id", row.document_id)
                takeout.missing.append({"table": table, "id": str(owner), "cause": "DAMAGED"})
            if table == "attachments":
                files.append((row.document_id, row.id))
            takeout.rows += 1
            yield line

    for table in rows.tables(tx):
        takeout.add(f"tables/{table}.jsonl", lines(table))
    return heading, files


def _write_file(
    db: Database, blobs: Blobs, tenant_id: UUID, takeout: Takeout, document_id: UUID, attachment_id: UUID
) -> None:
    about = {"table": "attachments", "id": str(attachment_id)}
    try:
        file = db.run(tenant_id, lambda tx: records.find(tx, document_id, attachment_id), snapshot=True)
        if file is None:
            takeout.missing.append(about | {"cause": "REMOVED_MEANWHILE"})
            return
        body = blobs.fetch(file)
    except (AttachmentDamaged, Altered):
        takeout.missing.append(about | {"cause": "DAMAGED"})
        return
    # Named by id: a sender's name for it could be read as a path.
    folder = "unsafe-files" if file.scan_state in _UNSAFE else "files"
    with body.stream:
        takeout.add(f"{folder}/{document_id}/{attachment_id}", iter(partial(body.rewound().read, _PIECE), b""))
    takeout.files += 1
