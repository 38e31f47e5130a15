"""Inspecting a tenant's whole ledger. It only reads, in short transactions, and holds a few batches at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import groupby
from typing import TypeVar
from uuid import UUID

from app.attachments.blobs import Blobs
from app.attachments.errors import AttachmentDamaged
from app.attachments.model import Attachment
from app.audit import keys, ledger
from app.audit.errors import LedgerDamaged
from app.audit.model import ERASED, Head, Recorded, SubjectType
from app.audit.notes import BadNote, Checkpoint, VerifierKey
from app.audit.rules import origin_of
from app.db.database import Database
from app.db.tx import Tx
from app.queries import evidence as stored
from app.records.evidence.model import MALFORMED, Fault, FileClaim, Part, Told
from app.records.evidence.rules import chains, rows
from app.records.evidence.rules.examination import Examination
from app.records.evidence.rules.parts import unsound
from app.records.evidence.service import clear, gathering, tree_check
from app.records.evidence.service.crew import Crew

T = TypeVar("T")

_CHAINS_AT_A_TIME = 50
_ENTRIES_AT_A_TIME = 500

# Told the name of a stage, how many entries it has to go through, and how many more it has just done.
Progress = Callable[[str, int, int], None]


@dataclass(slots=True)
class Tally:
    entries: int = 0
    # Those that the checkpoint did not cover when the inspection began.
    unsealed: int = 0
    documents: int = 0
    erased_documents: int = 0
    runs_replayed: int = 0
    plans_compiled: int = 0
    decisions: int = 0
    files: int = 0
    kept_checkpoints: int = 0
    # The most entries that a checkpoint kept elsewhere was signed for.
    kept_size: int = 0

    def add(self, other: "Tally") -> None:
        for name in (each.name for each in fields(self)):
            setattr(self, name, getattr(self, name) + getattr(other, name))


class Inspection:
    """Without `trusted`, it trusts the keys that the sealed one vouches for. Without `blobs`, it reads no file."""

    def __init__(
        self,
        db: Database,
        tenant_id: UUID,
        blobs: Blobs | None,
        kept: Iterable[tuple[str, bytes]] = (),
        trusted: Sequence[VerifierKey] = (),
        progress: Progress = lambda stage, total, done: None,
        *,
        entries_only: bool = False,
        crew: Crew | None = None,
    ) -> None:
        self.tally = Tally()
        self._db, self._tenant_id, self._blobs, self._kept = db, tenant_id, blobs, kept
        self._trusted, self._progress, self._entries_only = list(trusted), progress, entries_only
        self._crew = crew
        self._signed: Checkpoint | None = None
        self._era: clear.Era | None = None

    def faults(self) -> Iterator[Fault]:
        yield from self._of_tree()
        self._era = self._read(clear.era)
        yield from self._of_chains()
        after = UUID(int=0)
        while page := self._read(partial(stored.documents_after, after=after, limit=10 * _ENTRIES_AT_A_TIME)):
            for after, recorded in page:
                if not recorded:
                    yield Fault("row-unrecorded", f"Document {after}: It is stored, and the ledger has no entry on it.")

    def _read(self, query: Callable[[Tx], T]) -> T:
        def read(tx: Tx) -> T:
            if self._era:
                clear.assume(tx, self._era)
            return query(tx)

        return self._db.run(self._tenant_id, read, snapshot=True)

    def _of_tree(self) -> Iterator[Fault]:
        origin = origin_of(self._tenant_id)
        unreadable: list[Fault] = []
        try:
            self._trusted = self._trusted or self._read(
                lambda tx: keys.public(tx).all if ledger.ask_keys(tx).get() else []
            )
        except LedgerDamaged as damage:
            yield Fault("keys-altered", f"{damage.detail.partition('. ')[0]}. Name the keys to trust with --key.")
            return

        def kept() -> Iterator[tuple[str, Checkpoint]]:
            for name, note in self._kept:
                try:
                    checkpoint = Checkpoint.open(note, origin, self._trusted)
                except BadNote as cause:
                    if len(unreadable) < 10:
                        unreadable.append(Fault("checkpoint-invalid", f"The checkpoint {name} {cause}."))
                    continue
                self.tally.kept_checkpoints += 1
                self.tally.kept_size = max(self.tally.kept_size, checkpoint.size)
                yield name, checkpoint

        yield from tree_check.against_kept(self._db, self._tenant_id, kept())
        yield from unreadable
        sealed, last = self._read(lambda tx: (ledger.ask_checkpoint(tx).get(), ledger.ask_last_position(tx).get()))
        if last > (size := sealed.size if sealed else 0):
            which = chains.numbered("The entry at position", "The entries at positions", size + 1, last)
            yield Fault("not-sealed", f"{which} under no signed checkpoint, although sealing comes with the position.")
        if sealed is None:
            return
        try:
            self._signed = signed = Checkpoint.open(sealed.note.encode(), origin, self._trusted)
        except BadNote as cause:
            yield Fault("checkpoint-invalid", f"The ledger's own checkpoint {cause}.")
            return
        if (signed.size, signed.root) != (sealed.size, sealed.root):
            yield Fault("checkpoint-invalid", "The ledger's stored size or root is not the one that was signed.")
        yield from tree_check.against_entries(self._db, self._tenant_id, signed, partial(self._advance, "tree"))

    def _advance(self, stage: str, done: int) -> None:
        self._progress(stage, self._signed.size if self._signed else 0, done)

    def _count(self, entries: Sequence[Told]) -> None:
        size = self._signed.size if self._signed else 0
        self.tally.entries += len(entries)
        self.tally.unsealed += sum(not 0 < (entry.recorded.position or 0) <= size for entry in entries)
        self._advance("records", len(entries))

    def _of_chains(self) -> Iterator[Fault]:
        """Whatever finishes first, faults come in the order of the chains."""
        crew = self._crew if self._crew and self._crew.takes_on(self._signed.size if self._signed else 0) else None
        begun: deque[Iterator[Fault]] = deque()
        after = (UUID(int=0), "")
        while subjects := self._read(partial(ledger.chains_after, after=after, limit=_CHAINS_AT_A_TIME)):
            after = subjects[-1]
            if documents := [subject_id for subject_id, kind in subjects if kind == SubjectType.DOCUMENT]:
                begun.append(self._hand_out(crew, documents) if crew else self._of_batch(documents))
            for subject_id, kind in subjects:
                if kind != SubjectType.DOCUMENT:
                    where = "Configuration" if kind == SubjectType.CONFIGURATION else f"Access by member {subject_id}"
                    begun.append(_placed(where, self._of_chain(subject_id, kind)))
            while len(begun) > (3 * crew.size if crew else 0):
                yield from begun.popleft()
        while begun:
            yield from begun.popleft()

    def _of_batch(self, ids: list[UUID]) -> Iterator[Fault]:
        return (self._of_entries_alone if self._entries_only else self._of_documents)(ids)

    def _hand_out(self, crew: Crew, ids: list[UUID]) -> Iterator[Fault]:
        """The work begins at once, and is waited for when its faults are asked for."""
        future = crew.start(partial(self._apart, self._tenant_id, self._signed, self._era, self._entries_only, ids))

        def faults() -> Iterator[Fault]:
            if (done := future.result()) is None:
                yield from self._of_batch(ids)
                return
            yield from done[0]
            self.tally.add(done[1])
            self._advance("records", done[1].entries)

        return faults()

    @classmethod
    def _apart(
        cls,
        tenant_id: UUID,
        signed: Checkpoint | None,
        era: clear.Era | None,
        entries_only: bool,
        ids: list[UUID],
        db: Database,
        blobs: Blobs | None,
    ) -> tuple[list[Fault], Tally]:
        part = cls(db, tenant_id, blobs, entries_only=entries_only)
        part._signed, part._era = signed, era
        return list(part._of_batch(ids)), part.tally

    def _of_chain(self, subject_id: UUID, kind: str) -> Iterator[Fault]:
        """Unlike a document's, such a chain can be of any length."""

        def page(after: int, tx: Tx) -> tuple[list[Told], set[str]]:
            return _with_erased(tx, ledger.ask_of_chain(tx, subject_id, kind, after, _ENTRIES_AT_A_TIME).get())

        head = Head()
        while (read := self._read(partial(page, head.length)))[0]:
            entries, erased = read
            yield from _of_entries(entries, head, erased)
            head = chains.after(entries[-1].recorded)
            self._count(entries)

    def _of_entries_alone(self, ids: list[UUID]) -> Iterator[Fault]:
        entries, erased = self._read(lambda tx: _with_erased(tx, ledger.ask_of_documents(tx, ids).get()))
        for document_id, chain in groupby(entries, lambda entry: entry.covered["subjectId"]):
            yield from _placed(f"Document {document_id}", _of_entries(chain, Head(), erased))
        self._count(entries)

    def _of_documents(self, ids: list[UUID]) -> Iterator[Fault]:
        dossiers, their_rows, others = self._read(
            lambda tx: (gathering.dossiers(tx, ids), stored.rows_of(tx, ids), gathering.faults_of_other_bodies(tx, ids))
        )
        for dossier in dossiers:
            found = Examination(dossier)
            try:
                found.faults += rows.faults_of(found, their_rows[dossier.document_id])
            except MALFORMED:
                found.faults.append(Fault("malformed", "Its entries cannot be compared with its rows."))
            found.faults += () if found.parts.erasure else others.get(dossier.document_id, ())
            found.faults += self._of_files(found)
            yield from _placed(f"Document {dossier.document_id}", found.faults)
            tally = self.tally
            tally.documents += 1
            tally.erased_documents += found.parts.erasure is not None
            tally.runs_replayed += sum(run.plan is not None for run in found.runs.values())
            tally.plans_compiled += sum(run.compiled_again for run in found.runs.values())
            tally.decisions += len(found.grounds)
            self._count(dossier.chain)

    def _of_files(self, found: Examination) -> Iterator[Fault]:
        claims, document_id = [claim for claim in found.files.values() if not claim.erased], found.dossier.document_id
        if self._blobs is None or not claims:
            return
        files = self._read(lambda tx: [gathering.attachment(tx, document_id, claim) for claim in claims])
        damaged = [claim for claim, file in zip(claims, files, strict=True) if not _is_whole(self._blobs, file)]
        self.tally.files += len(claims)
        # The document may have been erased since its entries were read.
        if damaged and not (
            found.parts.erasure is None and self._read(lambda tx: ledger.erased_among(tx, [UUID(document_id)]))
        ):
            yield from map(_damaged, damaged)


def _with_erased(tx: Tx, recorded: list[Recorded]) -> tuple[list[Told], set[str]]:
    """The entries with their facts, and the erased ones among the documents of those that have none."""
    found = gathering.told(tx, recorded)
    bare = {UUID(each.covered["documentId"]) for each in found if each.raw is None and each.covered["documentId"]}
    return found, set(map(str, ledger.erased_among(tx, list(bare)) if bare else ()))


def _of_entries(entries: Iterable[Told], head: Head, erased: set[str]) -> Iterator[Fault]:
    for entry in entries:
        yield from chains.faults_of(entry.recorded, head)
        head = chains.after(entry.recorded)
        excused = entry.raw is None and entry.action != ERASED and entry.covered["documentId"] in erased
        if entry.body is None and not excused:
            yield unsound(Part.FACTS, entry.id, str(entry), entry.raw)


def _is_whole(blobs: Blobs, file: Attachment | None) -> bool:
    if file is None:
        return False
    try:
        blobs.fetch(file).stream.close()
    except AttachmentDamaged:
        return False
    return True


def _damaged(claim: FileClaim) -> Fault:
    # Without its name, which may be that of someone's payslip.
    return Fault("file-altered", f"The file {claim.id} is missing, or is not the one that the ledger recorded.")


def _placed(where: str, faults: Iterable[Fault]) -> Iterator[Fault]:
    return (replace(fault, message=f"{where}: {fault.message}") for fault in faults)
