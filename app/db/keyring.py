"""Master keys, which stay outside the database, and the tenants' data keys that they wrap."""

import hmac
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

KEY_BYTES = 32


class CannotDecrypt(Exception):
    """No caller can put this right, so it is no refusal. The log shows the subclass's name."""


class MasterKeyMissing(CannotDecrypt):
    pass


class DataKeyMissing(CannotDecrypt):
    pass


class Altered(CannotDecrypt):
    """The bytes are not those that were sealed, or were sealed for another tenant or purpose."""


@dataclass(frozen=True)
class DataKey:
    tenant_id: UUID
    id: UUID
    material: bytes = field(repr=False)

    def derive(self, use: bytes, salt: bytes) -> bytes:
        mac = self._mac.copy()
        mac.update(use + b"\0" + salt)
        return mac.finalize()

    @cached_property
    def _mac(self) -> HMAC:
        """Setting one up costs several times what copying it does."""
        return HMAC(self.material, SHA256())

    def blind(self, use: str, text: str) -> str:
        """Equal texts give equal results, so they can be looked up. Without the key, no guess can be tested."""
        return self.derive(use.encode(), text.encode())[:16].hex()

    def cipher(self, use: bytes, salt: bytes) -> AESGCM:
        """Each message has a key of its own, so no number of messages makes a nonce come round again."""
        return AESGCM(self.derive(use, salt))


def new_master_key() -> str:
    return os.urandom(KEY_BYTES).hex()


def parse_master_keys(listed: str) -> list[bytes]:
    """Raises ValueError, which quotes no key."""
    parts = [part.strip() for part in listed.split(",")]
    if not all(re.fullmatch(r"[0-9a-fA-F]{64}", part) for part in parts):
        raise ValueError("must list keys of 64 hexadecimal digits, with commas between them")
    return [bytes.fromhex(part) for part in parts]


class Keyring:
    """The first master key wraps, and any unwraps. A data key never changes, so an unwrapped one is kept."""

    def __init__(self, master_keys: Sequence[bytes] = ()) -> None:
        self._masters = {hmac.digest(key, b"attestary master key id", "sha256")[:8].hex(): key for key in master_keys}
        self._unwrapped: dict[tuple[UUID, UUID], DataKey] = {}
        # All of a tenant's keys, by the id of the newest.
        self.up_to: dict[UUID, list[DataKey]] = {}

    @property
    def master_key_ids(self) -> list[str]:
        return list(self._masters)

    def known(self, tenant_id: UUID, key_id: UUID) -> DataKey | None:
        return self._unwrapped.get((tenant_id, key_id))

    def wrap(self, key: DataKey) -> tuple[str, bytes]:
        """The master key's id, and the wrapped key."""
        master_key_id = next(iter(self._masters), "")
        return master_key_id, aes_key_wrap(self._wrapping_key(master_key_id, key.tenant_id, key.id), key.material)

    def unwrap(self, tenant_id: UUID, key_id: UUID, master_key_id: str, wrapped: bytes) -> DataKey:
        try:
            material = aes_key_unwrap(self._wrapping_key(master_key_id, tenant_id, key_id), wrapped)
        except (InvalidUnwrap, ValueError):
            raise Altered(f"The data key {key_id} is damaged, or is another tenant's.") from None
        key = self._unwrapped[tenant_id, key_id] = DataKey(tenant_id, key_id, material)
        return key

    def _wrapping_key(self, master_key_id: str, tenant_id: UUID, key_id: UUID) -> bytes:
        if master_key_id not in self._masters:
            raise MasterKeyMissing(f"ATTESTARY_MASTER_KEYS lacks the master key {master_key_id}".strip() + ".")
        # A row that is copied to another tenant, or given another id, does not unwrap.
        return hmac.digest(self._masters[master_key_id], b"wrap\0" + tenant_id.bytes + key_id.bytes, "sha256")
