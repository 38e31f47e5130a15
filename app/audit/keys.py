"""A tenant's signing keys. The private one is sealed, so whoever has only the database cannot sign."""

import os
from dataclasses import dataclass
from datetime import datetime

from app.audit import notes
from app.audit.errors import LedgerDamaged
from app.audit.model import StoredKey
from app.audit.notes import BadNote, Note, Signer, VerifierKey
from app.audit.rules import origin_of
from app.audit.store import tree as store
from app.db import secrets
from app.db.keyring import Altered, DataKeyMissing
from app.db.tx import Tx
from app.kernel.clock import rfc3339

_SUCCESSION = "attestary-key-succession/1"


@dataclass(frozen=True, slots=True)
class Keys:
    verifier_key: VerifierKey
    # Both newest first. Each succession is a note, signed by an earlier key and by the one that replaced it.
    earlier_keys: list[VerifierKey]
    successions: list[str]

    @property
    def all(self) -> list[VerifierKey]:
        return [self.verifier_key, *self.earlier_keys]


def signer_of(tx: Tx, stored: list[StoredKey]) -> Signer:
    if not stored or stored[0].sealed_seed is None:
        raise LedgerDamaged("The ledger's signing key is gone. Have an operator run `attestary audit verify`.")
    try:
        return Signer(origin_of(tx.tenant_id), secrets.unseal(tx, _purpose(stored[0].key_no), stored[0].sealed_seed))
    except (Altered, DataKeyMissing):
        raise LedgerDamaged(
            "The ledger's signing key was altered. Have an operator restore it from a backup."
        ) from None


def public(tx: Tx) -> Keys:
    """The sealed key vouches for the one before it, and so on. A key written into the table is never listed."""
    stored = store.ask_keys(tx).get()
    found, successions = [signer_of(tx, stored).key], [key.succession for key in stored if key.succession]
    try:
        for succession in successions:
            note = Note.parse(succession.encode())
            note.signed_by([found[-1]])
            kind, earlier, later, *_ = note.text.split("\n")
            if (kind, later) != (_SUCCESSION, str(found[-1])):
                raise BadNote("is no succession")
            found.append(VerifierKey.parse(earlier))
    except ValueError:
        found = []
    if list(map(str, found)) != [key.verifier_key for key in stored]:
        raise LedgerDamaged("The ledger's list of keys was altered. Have an operator restore it from a backup.")
    return Keys(found[0], found[1:], successions)


def add(tx: Tx, stored: list[StoredKey]) -> tuple[Signer, str | None]:
    """Stage the next key and its succession, and forget the private key before. The caller holds the ledger's lock."""
    seed, key_no = os.urandom(32), stored[0].key_no + 1 if stored else 1
    signer, succession = Signer(origin_of(tx.tenant_id), seed), None
    if stored:
        succession = _succession(signer_of(tx, stored), signer, tx.now)
        store.retire_key(tx, stored[0].key_no)
    store.add_key(tx, StoredKey(key_no, str(signer.key), secrets.seal(tx, _purpose(key_no), seed), succession, tx.now))
    return signer, succession


def _succession(earlier: Signer, later: Signer, now: datetime) -> str:
    return notes.sign(f"{_SUCCESSION}\n{earlier.key}\n{later.key}\n{rfc3339(now)}\n", earlier, later)


def _purpose(key_no: int) -> str:
    return f"ledger-key:{key_no}"
