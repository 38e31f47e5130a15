"""Handing out evidence: a document's pack, and the ledger's keys and checkpoint. Call these outside a transaction."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from threading import BoundedSemaphore
from typing import IO
from uuid import UUID

from app.attachments.blobs import Blobs
from app.attachments.errors import AttachmentDamaged
from app.attachments.model import Attachment, Body
from app.audit import keys, sequencing
from app.audit import service as audit
from app.audit.keys import Keys
from app.audit.model import Fact, Sealed
from app.commands.gateway import Caller, Gateway
from app.db.tx import Tx
from app.execution.service import sight
from app.kernel.actor import Actor, Role
from app.kernel.refusal import Unavailable
from app.records.evidence.pack import writing
from app.records.evidence.service import packing

# Keys, checkpoints and proofs are hashes, so a role for one legal entity is enough.
LEDGER_READERS = (Role.AUDITOR, Role.RECORDS_MANAGER, Role.TENANT_ADMIN)
PACKS_AT_ONCE = 8
_IN_MEMORY = 4 * 1024 * 1024
_CHUNK = 256 * 1024

# Storage that hangs must not take the threads that approvals need.
_turns = BoundedSemaphore(PACKS_AT_ONCE)


@dataclass(frozen=True, slots=True)
class Pack:
    stream: IO[bytes]
    headers: dict[str, str]

    def chunks(self) -> Iterator[bytes]:
        with self.stream:
            self.stream.seek(0)
            yield from iter(partial(self.stream.read, _CHUNK), b"")


def make_pack(gateway: Gateway, blobs: Blobs, caller: Caller, document_id: UUID) -> Pack:
    """The zip is whole before any of it is sent, so a failure is a refusal and never half a pack."""

    def gather(tx: Tx, actor: Actor) -> writing.Material:
        seen = sight.read_document(tx, actor, document_id, "EVIDENCE")
        actor.require(Role.AUDITOR, entity=seen.document.legal_entity_ref)
        material = packing.material(tx, actor, seen)
        facts = {"entries": len(material.found.dossier.chain)}
        audit.note_access(tx, Fact("EVIDENCE_EXPORTED", "DOCUMENT", document_id, facts, document_id))
        return material

    if not _turns.acquire(blocking=False):
        raise Unavailable("Too many packs are being made. Try again shortly.", headers={"Retry-After": "2"})
    with ExitStack() as always, ExitStack() as unless_whole:
        always.callback(_turns.release)
        material = gateway.read(caller, gather)
        dossier = material.found.dossier
        tenant_id = UUID(dossier.tenant_id)
        signed = sequencing.catch_up(gateway.db, tenant_id)
        proven = gateway.db.run(tenant_id, lambda tx: packing.prove(tx, dossier, signed), snapshot=True)
        stream = unless_whole.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY, prefix="attestary-pack-"))
        writing.write(stream, material, proven, partial(_fetch, blobs))
        unless_whole.pop_all()
    disposition = f'attachment; filename="evidence-{document_id}.zip"'
    return Pack(stream, {"Content-Length": str(stream.tell()), "Content-Disposition": disposition})


def _fetch(blobs: Blobs, file: Attachment) -> Body | None:
    try:
        return blobs.fetch(file)
    except AttachmentDamaged:
        return None


def latest_checkpoint(gateway: Gateway, caller: Caller) -> Sealed:
    """It covers everything that was committed before the call."""
    return sequencing.catch_up(gateway.db, _tenant_of_reader(gateway, caller)).checkpoint


def ledger_keys(gateway: Gateway, caller: Caller) -> Keys:
    tenant_id = _tenant_of_reader(gateway, caller)
    gateway.db.run(tenant_id, sequencing.ensure_key)
    return gateway.db.run(tenant_id, keys.public, snapshot=True)


def _tenant_of_reader(gateway: Gateway, caller: Caller) -> UUID:
    def admit(tx: Tx, actor: Actor) -> UUID:
        actor.require_anywhere(*LEDGER_READERS)
        return tx.tenant_id

    return gateway.read(caller, admit)
