"""Giving committed entries their gapless position, adding them to the tenant's tree, and signing its checkpoint."""

from dataclasses import dataclass, replace
from uuid import UUID

import structlog

from app.audit import keys, notes, service, tiles
from app.audit.errors import LedgerDamaged
from app.audit.keys import Keys
from app.audit.merkle import leaf_hash
from app.audit.model import Fact, Sealed, StoredKey
from app.audit.notes import BadNote, Checkpoint, Signer
from app.audit.store import entries, tree
from app.db.backlog import BATCH
from app.db.database import Database
from app.db.keyring import CannotDecrypt
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.refusal import Unavailable

log = structlog.get_logger()

# More than a batch, so that a tree which has fallen behind its entries catches up.
_LEAVES_AT_A_TIME = 10 * BATCH
_MOST_ROUNDS = 20


@dataclass(frozen=True, slots=True)
class _Locked:
    last_position: int
    checkpoint: Sealed | None
    keys: list[StoredKey]


@dataclass(frozen=True, slots=True)
class Signed:
    checkpoint: Sealed
    signer: Signer


def waiting_tenants(tx: Tx) -> list[UUID]:
    """The tenants that have entries without a position. Only a worker sees across tenants."""
    return entries.waiting_tenants(tx)


def sequence(tx: Tx, batch: int = BATCH) -> int:
    """Place and seal the tenant's oldest waiting entries, and give their number: 0 if another worker is at it."""
    if (locked := _lock(tx, wait=False)) is None:
        return 0
    placed = entries.place(tx, locked.last_position, batch)
    try:
        _seal(tx, locked)
    except (LedgerDamaged, CannotDecrypt) as error:
        # The positions still commit, or searches and exports would stop just when someone must find out what happened.
        log.error("sealing_failed", tenant_id=str(tx.tenant_id), cause=type(error).__name__)
    return placed


def catch_up(db: Database, tenant_id: UUID) -> Signed:
    """A checkpoint that covers all that was committed before the call, whether or not a worker has come by."""

    def one_round(tx: Tx) -> Signed | None:
        locked = _lock_waiting(tx)
        placed = entries.place(tx, locked.last_position, BATCH)
        signed = _seal(tx, locked)
        return signed if placed < BATCH and signed.checkpoint.size == locked.last_position + placed else None

    for _ in range(_MOST_ROUNDS):
        if signed := db.run(tenant_id, one_round):
            return signed
    raise Unavailable("The ledger is still sealing a backlog. Try again shortly.", headers={"Retry-After": "2"})


def ensure_key(tx: Tx) -> None:
    """Make the tenant's first key, unless sealing has."""
    if not tree.ask_keys(tx).get():
        _seal(tx, _lock_waiting(tx))


def rotate_key(tx: Tx, actor: Actor, reason: str) -> Keys:
    """The caller holds the configuration's lock."""
    ensure_key(tx)
    tx.flush()
    locked = _lock_waiting(tx)
    before, signed = keys.public(tx), _seal(tx, locked)
    later, succession = keys.add(tx, locked.keys)
    # Both sign, so that whoever knows only the earlier key can still check the ledger up to here.
    text = Checkpoint(later.key.name, signed.checkpoint.size, signed.checkpoint.root).text
    tree.save_checkpoint(tx, replace(signed.checkpoint, note=notes.sign(text, later, signed.signer), signed_at=tx.now))
    facts = {"verifierKey": str(later.key), "earlierKey": str(before.verifier_key), "reason": reason}
    service.record(tx, service.of_configuration(tx), actor, [Fact("SIGNING_KEY_ROTATED", "SIGNING_KEY", None, facts)])
    return Keys(later.key, before.all, [*filter(None, [succession]), *before.successions])


def _lock_waiting(tx: Tx) -> _Locked:
    locked = _lock(tx, wait=True)
    assert locked is not None
    return locked


def _lock(tx: Tx, *, wait: bool) -> _Locked | None:
    taken, last = entries.ask_lock(tx, wait=wait), entries.ask_last_position(tx)
    checkpoint, stored_keys = tree.ask_checkpoint(tx), tree.ask_keys(tx)
    if not taken.get():
        return None
    # A position that has been signed for is never given again, even if its entry has been removed.
    sealed = checkpoint.get()
    return _Locked(max(last.get(), sealed.size if sealed else 0), sealed, stored_keys.get())


def _seal(tx: Tx, locked: _Locked) -> Signed:
    before = locked.checkpoint
    signer = keys.signer_of(tx, locked.keys) if before or locked.keys else keys.add(tx, [])[0]
    size = before.size if before else 0
    following = tree.ask_entry_hashes(tx, size, _LEAVES_AT_A_TIME)
    edge = tiles.Edge(size, tree.tiles_of(tx, tiles.needed_for([(0, size)])))
    if before:
        # Only a tree that this key has signed is extended, or the next checkpoint would vouch for a rewritten one.
        _require_signed(before, edge.root, signer)
        if not following.get():
            return Signed(before, signer)
    unchanged, changed = dict(edge.open), []
    for position, entry_hash in following.get():
        if position != edge.size + 1:
            raise LedgerDamaged
        changed += edge.append(leaf_hash(entry_hash))
    changed += [(tile, hashes) for tile, hashes in edge.open.items() if hashes != unchanged.get(tile)]
    checkpoint = Checkpoint(signer.key.name, edge.size, edge.root)
    sealed = Sealed(checkpoint.size, checkpoint.root, notes.sign(checkpoint.text, signer), tx.now)
    tree.save_tiles(tx, changed)
    tree.save_checkpoint(tx, sealed)
    return Signed(sealed, signer)


def _require_signed(sealed: Sealed, root: bytes, signer: Signer) -> None:
    try:
        signed = Checkpoint.open(sealed.note.encode(), signer.key.name, [signer.key])
    except BadNote:
        raise LedgerDamaged from None
    if (signed.size, signed.root) != (sealed.size, sealed.root) or root != signed.root:
        raise LedgerDamaged
