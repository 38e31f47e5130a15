"""Identifiers. They are UUIDv7 for index locality; their order never carries business meaning."""

import hashlib
from uuid import UUID

from uuid6 import uuid7


def new_id() -> UUID:
    return UUID(int=uuid7().int)


def derived_id(parent: UUID, label: str) -> UUID:
    """A UUIDv7 that is always the same for one parent and label, so a plan compiled again has the same ids."""
    raw = bytearray(parent.bytes[:6] + hashlib.sha256(parent.bytes + label.encode()).digest()[:10])
    raw[6] = 0x70 | raw[6] & 0x0F
    raw[8] = 0x80 | raw[8] & 0x3F
    return UUID(bytes=bytes(raw))
