"""Which bodies in clear are from before encryption. Any other was put there by someone who has only the database."""

from dataclasses import dataclass
from uuid import UUID

from pydantic_core import from_json

from app.audit import ledger, merkle, proofs
from app.audit.errors import LedgerDamaged
from app.audit.model import Recorded, SubjectType
from app.audit.rules import hash_of
from app.db import contents, secrets
from app.db.keyring import Altered, DataKeyMissing
from app.db.tx import Tx
from app.kernel.canonical import sha256
from app.queries import evidence as stored

# Written before any old body is sealed, since that hides where encryption began.
SEALING_BEGUN = "ENCRYPTION_BEGUN"


@dataclass(frozen=True, slots=True)
class Era:
    """The start of a ledger, as far as it was written in clear."""

    exists: bool
    # The first entry that was written sealed, if there is one yet, and its position, if it has one yet.
    ended_by: UUID | None = None
    ended_at: int | None = None
    on_record: bool = False

    def holds(self, entry: Recorded) -> bool:
        return self.exists and (self.ended_at is None or (entry.position or self.ended_at) < self.ended_at)


def era(tx: Tx) -> Era:
    """It may walk all of the era's entries. Whoever reads through many transactions asks once, and `assume`s it."""
    if Era not in tx.memo:
        assume(tx, _find(tx) if _began_in_clear(tx) else Era(exists=False))
    found: Era = tx.memo[Era]
    return found


def assume(tx: Tx, known: Era) -> None:
    tx.memo[Era] = known


def _began_in_clear(tx: Tx) -> bool:
    """Marking the first entry's facts as clear is not enough: they must be those that the tree commits to."""
    found = ledger.ask_of_chain(tx, tx.tenant_id, SubjectType.CONFIGURATION, 0, 1).get()
    rows = stored.bodies(tx, [entry.covered["id"] for entry in found])
    if not rows or rows[0].sealed or sha256(rows[0].body or b"").hex() != found[0].covered["factsSha256"]:
        return False
    if (signed := ledger.ask_checkpoint(tx).get()) is None or not signed.size:
        return True
    position = found[0].position or 0
    if not 0 < position <= signed.size:
        return False
    try:
        proof = proofs.inclusion(tx, [position], signed.size)[position]
    except LedgerDamaged:
        return False
    leaf = merkle.leaf_hash(hash_of(found[0].covered))
    return merkle.is_included(leaf, position - 1, signed.size, proof, signed.root)


def _find(tx: Tx) -> Era:
    recorded = _on_record(tx)
    ended_by = recorded or stored.first_sealed_entry(tx)
    if ended_by is None:
        return Era(exists=True)
    # If that entry has been deleted, nothing tells the old ones from those that were added.
    positions = ledger.positions_of(tx, [ended_by])
    return Era(ended_by in positions, ended_by, positions.get(ended_by), on_record=recorded is not None)


def _on_record(tx: Tx) -> UUID | None:
    entries = [entry.covered["id"] for entry in ledger.ask_of_configuration(tx, SEALING_BEGUN, None).get()]
    for row in stored.bodies(tx, entries):
        if row.sealed:
            try:
                body = secrets.unseal(tx, f"{contents.PURPOSE}:{row.id}", row.body or b"")
            except (Altered, DataKeyMissing):
                continue
            return UUID(from_json(body)["facts"].get("firstSealedEntryId") or row.id)
    return None
