"""Writing a pack. It holds what is stored, sound or not: a damaged record gives a pack that says where it fails."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import IO
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from app.attachments.model import Attachment, Body
from app.audit import merkle, notes
from app.audit.notes import Checkpoint
from app.audit.sequencing import Signed
from app.kernel.canonical import canonical, labelled
from app.kernel.clock import rfc3339
from app.records.evidence.model import Fault, Part
from app.records.evidence.pack import layout, page
from app.records.evidence.pack.layout import Manifest, Member
from app.records.evidence.pack.verifying import about_the_pack
from app.records.evidence.rules import story
from app.records.evidence.rules.examination import Examination


@dataclass(frozen=True, slots=True)
class Material:
    found: Examination
    # By id. A file without a sound row is None.
    files: Mapping[str, Attachment | None]
    withheld: dict[str, str]
    made_at: datetime


@dataclass(frozen=True, slots=True)
class Proven:
    signed: Signed
    # By the entry's id: its position, and its inclusion proof.
    proofs: Mapping[str, tuple[int, list[bytes]]]


class _Writer:
    def __init__(self, archive: ZipFile, made_at: datetime) -> None:
        self._archive, self._made_at = archive, made_at
        self.members: dict[str, Member] = {}

    def add(self, name: str, content: bytes | Body) -> None:
        body = Body.of(content) if isinstance(content, bytes) else content
        info = ZipInfo(
            name, self._made_at.timetuple()[:6] if 1980 <= self._made_at.year < 2108 else (1980, 1, 1, 0, 0, 0)
        )
        info.external_attr = 0o100644 << 16
        if isinstance(content, bytes):
            info.compress_type = ZIP_DEFLATED
        with body.rewound() as source, self._archive.open(info, "w") as target:
            shutil.copyfileobj(source, target)
        self.members[name] = Member(sha256=labelled(body.sha256), size=body.size)


def write(into: IO[bytes], material: Material, proven: Proven, fetch: Callable[[Attachment], Body | None]) -> None:
    found, signed = material.found, proven.signed
    dossier, faults, filenames = found.dossier, list(found.faults), {}
    checkpoint = Checkpoint(signed.signer.key.name, signed.checkpoint.size, signed.checkpoint.root)
    with ZipFile(into, "w") as archive:
        writer, lines = _Writer(archive, material.made_at), []
        for entry in (*dossier.supporting, *dossier.chain):
            position, proof = proven.proofs[entry.id]
            lines.append({"entry": entry.covered, "position": position, "proof": list(map(notes.encoded, proof))})
            leaf = merkle.leaf_hash(entry.recorded.hash)
            if not merkle.is_included(leaf, position - 1, checkpoint.size, proof, checkpoint.root):
                faults.append(Fault("not-in-ledger", f"The {entry} is not in the signed ledger."))
            if entry.raw is not None:
                writer.add(layout.name_of(Part.FACTS, entry.id), entry.raw)
        writer.add(layout.ENTRIES, b"".join(canonical(line) + b"\n" for line in lines))
        writer.add(layout.CHECKPOINT, signed.checkpoint.note.encode())
        for owner_id, part in found.parts.asked.items():
            if part is not Part.FACTS and owner_id in dossier.bodies:
                writer.add(layout.name_of(part, owner_id), dossier.bodies[owner_id])
        for file_id, file in material.files.items():
            if file and (body := fetch(file)):
                name = layout.name_of(Part.FILE, file_id, file.detected_media_type)
                writer.add(name, body)
                filenames[name] = found.files[file_id].filename
            elif not found.files[file_id].erased:
                faults.append(Fault("file-missing", f"The file {file_id} is missing from storage, or was changed."))
        about = about_the_pack(found, material.withheld, rfc3339(material.made_at), checkpoint, signed.signer.key)
        writer.add(layout.PAGE, page.render(story.headline(found), [*story.sections(found), about], faults, filenames))
        manifest = Manifest(
            tenant_id=UUID(dossier.tenant_id),
            document_id=UUID(dossier.document_id),
            created_at=material.made_at,
            members=dict(writer.members),
            withheld=material.withheld,
        )
        listed = canonical(manifest.to_json())
        writer.add(layout.MANIFEST, listed)
        writer.add(layout.SIGNATURE, notes.sign(layout.statement(listed), signed.signer).encode())
