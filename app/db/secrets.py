"""Sealing a value under the tenant's data key, for one purpose.

A sealed value is the byte 1, the data key's id (16 bytes), a salt (24), and the AES-256-GCM ciphertext with its tag.
It names its key, so it opens after any rotation.
"""

import os
from uuid import UUID

from cryptography.exceptions import InvalidTag
from sqlalchemy import select

from app.db.keyring import KEY_BYTES, Altered, DataKey, DataKeyMissing
from app.db.sql import Sql, mine
from app.db.tables import data_keys
from app.db.tx import Tx
from app.kernel.ids import new_id

_FORMAT = b"\x01"
_KEY_ID, _SALT = slice(1, 17), slice(17, 41)
_HEADER = _SALT.stop
_NONCE = bytes(12)
OVERHEAD = _HEADER + 16

_KEYS = Sql(select(data_keys).where(mine(data_keys)))


def seal(tx: Tx, purpose: str, secret: bytes) -> bytes:
    """`purpose` names the column and the row, such as `webhook-secret:<id>`, so the value opens nowhere else."""
    key = current_key(tx)
    header = _FORMAT + key.id.bytes + os.urandom(_SALT.stop - _SALT.start)
    return header + key.cipher(b"value", header).encrypt(_NONCE, secret, key.tenant_id.bytes + purpose.encode())


def unseal(tx: Tx, purpose: str, sealed: bytes) -> bytes:
    """Raises a CannotDecrypt. Only a process's first use of an older data key costs a round trip."""
    key = key_by_id(tx, key_id_of(sealed))
    try:
        cipher = key.cipher(b"value", sealed[:_HEADER])
        return cipher.decrypt(_NONCE, sealed[_HEADER:], key.tenant_id.bytes + purpose.encode())
    except InvalidTag:
        raise Altered(f"The value for {purpose} was altered, or sealed for something else.") from None


def columns(tx: Tx, purpose: str, clear: bytes, name: str = "body") -> dict[str, object]:
    """For a table whose `key_id` tells a sealed value from one that was written before encryption."""
    sealed = seal(tx, purpose, clear)
    return {"key_id": key_id_of(sealed), name: sealed}


def opened(tx: Tx, purpose: str, key_id: UUID | None, stored: bytes) -> bytes:
    return stored if key_id is None else unseal(tx, purpose, stored)


def key_id_of(sealed: bytes) -> UUID:
    if len(sealed) < OVERHEAD or not sealed.startswith(_FORMAT):
        raise Altered("This is no sealed value.")
    return UUID(bytes=sealed[_KEY_ID])


def current_key(tx: Tx) -> DataKey:
    """A tenant's first key is made here, and commits with what it seals. If two race, both keys stay good."""
    if made := tx.memo.get((DataKey, tx.tenant_id)):
        assert isinstance(made, DataKey)
        return made
    newest = tx.newest_data_key()
    return key_by_id(tx, newest.id) if newest else add_key(tx)


def add_key(tx: Tx) -> DataKey:
    """Stage a key that seals from now on."""
    newest = tx.newest_data_key()
    key = tx.memo[DataKey, tx.tenant_id] = DataKey(tx.tenant_id, new_id(), os.urandom(KEY_BYTES))
    master_key_id, wrapped = tx.keyring.wrap(key)
    tx.keyring.unwrap(key.tenant_id, key.id, master_key_id, wrapped)
    generation = newest.generation + 1 if newest else 1
    row = {"id": key.id, "generation": generation, "master_key_id": master_key_id, "wrapped": wrapped}
    tx.insert(data_keys, {**row, "created_at": tx.now})
    return key


def every_key(tx: Tx) -> list[DataKey]:
    """For finding what was blinded under any of them. Loaded once in a process after each rotation."""
    if (newest := tx.newest_data_key()) is None:
        return []
    if newest.id not in tx.keyring.up_to:
        tx.keyring.up_to[newest.id] = [
            tx.keyring.unwrap(tx.tenant_id, row.id, row.master_key_id, row.wrapped) for row in tx.rows(_KEYS)
        ]
    return tx.keyring.up_to[newest.id]


def key_by_id(tx: Tx, key_id: UUID) -> DataKey:
    if known := tx.keyring.known(tx.tenant_id, key_id):
        return known
    assert not tx.commit_sent, "the connection may be another transaction's by now"
    row = tx.newest_data_key()
    if row is None or row.id != key_id:
        row = next((each for each in tx.rows(_KEYS) if each.id == key_id), None)
    if row is None:
        raise DataKeyMissing(f"The tenant has no data key {key_id}.")
    return tx.keyring.unwrap(tx.tenant_id, key_id, row.master_key_id, row.wrapped)
