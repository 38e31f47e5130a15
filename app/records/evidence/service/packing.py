"""What goes into a pack for one reader, and the proofs for it."""

from dataclasses import replace
from uuid import UUID

from app.attachments import rules as scans
from app.audit import ledger, proofs
from app.audit.errors import LedgerDamaged
from app.audit.sequencing import Signed
from app.db.tx import Tx
from app.execution.rules.comments import readable
from app.intake.model import Seen
from app.kernel.actor import Actor
from app.queries import evidence as stored
from app.records.evidence.model import Dossier, Told
from app.records.evidence.pack.writing import Material, Proven
from app.records.evidence.rules.examination import Examination
from app.records.evidence.rules.parts import OF_COMMENTS
from app.records.evidence.service import gathering

_NOT_FOR_A_PARTY = "It belongs to a comment that a party to the document may not read."
_IN_QUARANTINE = "The file is in quarantine, or has yet to be scanned."


def material(tx: Tx, actor: Actor, seen: Seen) -> Material:
    found = gathering.dossiers(tx, [seen.document.id])
    if not found:
        raise LedgerDamaged("The ledger has no entry on this document. Have an operator run `attestary audit verify`.")
    hidden = _hidden(tx, found[0], readable(seen.document, actor, seen.sight))
    examined = Examination(_without(found[0], hidden))
    files = {claim.id: gathering.attachment(tx, found[0].document_id, claim) for claim in examined.files.values()}
    held_back = {file_id for file_id, file in files.items() if file and scans.against_using([file])}
    return Material(
        examined,
        {file_id: file for file_id, file in files.items() if file_id not in held_back},
        dict.fromkeys(sorted(hidden), _NOT_FOR_A_PARTY) | dict.fromkeys(sorted(held_back), _IN_QUARANTINE),
        tx.now,
    )


def _hidden(tx: Tx, dossier: Dossier, may_read: tuple[str, ...]) -> set[str]:
    """The ids of the comments that the reader may not read, and of the entries about them and their files."""
    runs = list({entry.workflow_id for entry in dossier.chain if entry.workflow_id})
    hidden = {comment for comment, shown in stored.visibility_of_comments(tx, runs).items() if shown not in may_read}
    files = {
        entry.target_id
        for entry in dossier.chain
        if entry.action == "COMMENT_FILE_ATTACHED" and entry.body and entry.facts.get("visibility") not in may_read
    }
    return hidden | {entry.id for entry in dossier.chain if entry.action in OF_COMMENTS and entry.target_id in files}


def _without(dossier: Dossier, hidden: set[str]) -> Dossier:
    return replace(
        dossier,
        chain=[Told(entry.recorded, None) if entry.id in hidden else entry for entry in dossier.chain],
        bodies={owner_id: body for owner_id, body in dossier.bodies.items() if owner_id not in hidden},
        withheld=hidden,
    )


def prove(tx: Tx, dossier: Dossier, signed: Signed) -> Proven:
    """`signed` was made after the dossier was gathered."""
    ids = [UUID(entry.id) for entry in (*dossier.supporting, *dossier.chain)]
    size, found = signed.checkpoint.size, ledger.positions_of(tx, ids)
    positions = {str(entry_id): position for entry_id, position in found.items() if position and 0 < position <= size}
    if len(positions) < len(ids):
        raise LedgerDamaged
    paths = proofs.inclusion(tx, positions.values(), size)
    return Proven(signed, {entry_id: (position, paths[position]) for entry_id, position in positions.items()})
