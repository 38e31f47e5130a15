"""Verifying a pack, with nothing but the pack and the keys. Only what a trusted key has signed is ever parsed."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

from pydantic import ValidationError
from pydantic_core import from_json

from app.audit import merkle, notes
from app.audit.model import Recorded
from app.audit.notes import BadNote, Checkpoint, Note, VerifierKey
from app.audit.rules import hash_of, origin_of
from app.kernel.canonical import labelled
from app.kernel.clock import rfc3339
from app.records.evidence.model import MALFORMED, Dossier, Fault, Part, Section, Told
from app.records.evidence.pack import layout
from app.records.evidence.pack.layout import Line, Manifest
from app.records.evidence.pack.unzipping import BadZip, Zip
from app.records.evidence.rules import story
from app.records.evidence.rules.examination import Examination

_LARGEST_MANIFEST = 32 * 1024 * 1024
# Files are hashed as they stream by. Everything else is held in memory.
_MOST_HELD = 1024 * 1024 * 1024
_FIXED = {layout.CHECKPOINT, layout.ENTRIES, layout.PAGE}


@dataclass(frozen=True, slots=True)
class Verdict:
    """A pack with a fault has no story, since none of it could be relied on."""

    faults: list[Fault]
    headline: str = ""
    sections: list[Section] = field(default_factory=list)


class _Refused(Exception):
    """A fault that leaves nothing further to check."""

    def __init__(self, code: str, message: str) -> None:
        self.fault = Fault(code, message)


def verify(stream: IO[bytes], keys: Sequence[VerifierKey]) -> Verdict:
    try:
        archive = Zip(stream)
        manifest, key = _manifest(archive, keys)
        held: dict[str, bytes] = {}
        if faults := list(_against_members(archive, manifest, held)):
            return Verdict(faults)
        checkpoint = _checkpoint(held[layout.CHECKPOINT], manifest, keys)
        dossier, faults = _dossier(manifest, held, checkpoint)
    except BadZip as cause:
        return Verdict([Fault("bad-zip", str(cause))])
    except _Refused as refused:
        return Verdict([refused.fault])
    found = Examination(dossier)
    if faults := [*faults, *found.faults, *_against_files(found, manifest)] or list(_unbound(found, manifest)):
        return Verdict(faults)
    proof = about_the_pack(found, manifest.withheld, rfc3339(manifest.created_at), checkpoint, key)
    return Verdict([], story.headline(found), [*story.sections(found), proof])


def about_the_pack(
    found: Examination, withheld: dict[str, str], made_at: str, checkpoint: Checkpoint, key: VerifierKey
) -> Section:
    dossier = found.dossier
    lines = [
        f"Made at {made_at}. It says nothing of what has happened since.",
        f"Signed with the key {key}",
        f"Its {len(dossier.chain)} entries on the document, and {len(dossier.supporting)} on the configuration, "
        f"are among the {checkpoint.size} of the ledger with the root {notes.encoded(checkpoint.root)}",
    ]
    return Section("The pack", [*lines, *(f"Left out: {owner_id}. {why}" for owner_id, why in withheld.items())])


def _manifest(archive: Zip, keys: Sequence[VerifierKey]) -> tuple[Manifest, VerifierKey]:
    raw = archive.read(layout.MANIFEST, _LARGEST_MANIFEST)
    try:
        note = Note.parse(archive.read(layout.SIGNATURE, notes.LARGEST_NOTE))
        key = note.signed_by(keys)
        if len(note.signatures) > 1:
            raise BadNote("has more than one signature")
    except BadNote as cause:
        raise _Refused("bad-signature", f"The member {layout.SIGNATURE} {cause}.") from None
    if note.text != layout.statement(raw):
        raise _Refused("member-altered", f"The member {layout.MANIFEST} is not the one that was signed.")
    try:
        if from_json(raw)["schemaVersion"] != layout.SCHEMA_VERSION:
            raise _Refused("unknown-format", "The pack is of a later format. Verify it with a later release.")
        manifest = Manifest.model_validate_json(raw)
    except MALFORMED:
        raise _Refused("malformed", f"The member {layout.MANIFEST} is not a manifest.") from None
    if key.name != origin_of(manifest.tenant_id):
        raise _Refused("bad-signature", f"The pack is of the tenant {manifest.tenant_id}, and the key is another's.")
    if lacking := sorted(_FIXED - manifest.members.keys()):
        raise _Refused("member-missing", f"The manifest does not list {lacking[0]}.")
    if sum(each.size for name, each in manifest.members.items() if not _is_file(name)) > _MOST_HELD:
        raise _Refused("too-large", "Apart from its files, the pack holds more than 1 GiB.")
    return manifest, key


def _is_file(name: str) -> bool:
    return name.startswith(f"{Part.FILE}/")


def _id_in(name: str) -> str:
    return name.partition("/")[2].partition(".")[0]


def _against_members(archive: Zip, manifest: Manifest, held: dict[str, bytes]) -> Iterator[Fault]:
    for name in sorted(archive.sizes.keys() - manifest.members.keys() - {layout.MANIFEST, layout.SIGNATURE}):
        yield Fault("member-added", f"The member {name} was added: the signed manifest does not list it.")
    for name, member in manifest.members.items():
        if name not in archive.sizes:
            yield Fault("member-missing", f"The member {name} was removed: the signed manifest lists it.")
            continue
        digest, chunks = hashlib.sha256(), []
        for chunk in archive.chunks(name) if archive.sizes[name] == member.size else ():
            digest.update(chunk)
            chunks += [] if _is_file(name) else [chunk]
        if archive.sizes[name] != member.size or labelled(digest.digest()) != member.sha256:
            yield Fault("member-altered", f"The member {name} is not the one that was signed.")
        elif not _is_file(name):
            held[name] = b"".join(chunks)


def _checkpoint(raw: bytes, manifest: Manifest, keys: Sequence[VerifierKey]) -> Checkpoint:
    try:
        return Checkpoint.open(raw, origin_of(manifest.tenant_id), keys)
    except BadNote as cause:
        raise _Refused("checkpoint-invalid", f"The member {layout.CHECKPOINT} {cause}.") from None


def _dossier(manifest: Manifest, held: dict[str, bytes], checkpoint: Checkpoint) -> tuple[Dossier, list[Fault]]:
    bodies = {_id_in(name): body for name, body in held.items() if name not in _FIXED}
    chain: list[Told] = []
    supporting: list[Told] = []
    faults = []
    for number, text in enumerate(held[layout.ENTRIES].splitlines(), 1):
        try:
            line = Line.model_validate_json(text)
            covered = line.entry.model_dump()
            entry = Told(Recorded(covered, hash_of(covered), line.position), bodies.get(covered["id"]))
            proof = [notes.decoded(each) for each in line.proof]
        except (ValidationError, BadNote):
            raise _Refused("malformed", f"Line {number} of {layout.ENTRIES} is not an entry.") from None
        leaf = merkle.leaf_hash(entry.recorded.hash)
        if not merkle.is_included(leaf, line.position - 1, checkpoint.size, proof, checkpoint.root):
            faults.append(
                Fault("not-in-ledger", f"The {entry} is not at position {line.position} of the signed ledger.")
            )
        (supporting if covered["subjectType"] == "CONFIGURATION" else chain).append(entry)
    if not chain:
        raise _Refused("entry-missing", "The pack has no entry on its document.")
    dossier = Dossier(str(manifest.tenant_id), str(manifest.document_id), chain, supporting, bodies, manifest.withheld)
    return dossier, faults


def _against_files(found: Examination, manifest: Manifest) -> Iterator[Fault]:
    present = [(_id_in(name), member) for name, member in manifest.members.items() if _is_file(name)]
    for file_id, member in present:
        if (claim := found.files.get(file_id)) and member.sha256 != claim.sha256:
            yield Fault(
                "file-altered", f"The file {file_id} ({claim.filename}) is not the one that the ledger recorded."
            )
    for file_id in found.files.keys() - dict(present).keys() - manifest.withheld.keys():
        if not (claim := found.files[file_id]).erased:
            yield Fault("file-missing", f"The file {file_id} ({claim.filename}) is in the ledger, and not in the pack.")


def _unbound(found: Examination, manifest: Manifest) -> Iterator[Fault]:
    """A member that no entry commits to would rest on the manifest's signature alone."""
    bound = _FIXED | {layout.name_of(part, owner_id) for owner_id, part in found.parts.asked.items()}
    for name in manifest.members:
        if not (_id_in(name) in found.files if _is_file(name) else name in bound):
            yield Fault("member-unbound", f"No entry of the ledger commits to the member {name}.")
