"""Replacing a tenant's data key, and wrapping its data keys under a new master key. Both run as the eraser."""

from collections import Counter
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.db import secrets
from app.db.sql import Sql
from app.db.tx import PLATFORM, Tx
from app.directory.service import current as directory
from app.kernel.canonical import Json

_KEYS = Sql("select id, master_key_id, wrapped from data_keys where tenant_id = :tenant")
_REWRAP = Sql(
    "update data_keys set master_key_id = :master_key_id, wrapped = :wrapped where tenant_id = :tenant and id = :id",
)


def keys_by_master(tx: Tx) -> Counter[str]:
    return Counter(row.master_key_id for row in tx.rows(_KEYS))


def rotate(tx: Tx) -> UUID:
    """Every transaction that starts after this one commits seals under the new key."""
    directory.prepare_to_configure(tx)
    # A wrong master key must fail here, and not leave the tenant with a key that its servers cannot unwrap.
    secrets.every_key(tx)
    key = secrets.add_key(tx)
    _record(tx, "DATA_KEY_ROTATED", {"dataKeyId": str(key.id)})
    return key.id


def rewrap(tx: Tx) -> int:
    """How many of the tenant's data keys were not under the first master key. No data is touched."""
    directory.prepare_to_configure(tx)
    first = tx.keyring.master_key_ids[0]
    stale = [row for row in tx.rows(_KEYS) if row.master_key_id != first]
    for row in stale:
        _, wrapped = tx.keyring.wrap(tx.keyring.unwrap(tx.tenant_id, row.id, row.master_key_id, row.wrapped))
        tx.stage(_REWRAP, id=row.id, master_key_id=first, wrapped=wrapped)
    if stale and tx.tenant_id != PLATFORM:
        _record(tx, "MASTER_KEY_ROTATED", {"masterKeyId": first, "dataKeys": len(stale)})
    return len(stale)


def _record(tx: Tx, action: str, facts: Json) -> None:
    audit.record(tx, audit.of_configuration(tx), None, [Fact(action, "TENANT", tx.tenant_id, facts)])
