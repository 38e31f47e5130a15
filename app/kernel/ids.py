"""Identifiers. They are UUIDv7 for index locality and for lists in order of age. No rule depends on their order."""

import hashlib
from uuid import UUID

from uuid_utils.compat import uuid7


def new_id() -> UUID:
    return uuid7()


def derived_id(parent: UUID, label: str) -> UUID:
    """A UUIDv7 that is always the same for one parent and label, so a plan compiled again has the same ids."""
    raw = bytearray(parent.bytes[:6] + hashlib.sha256(parent.bytes + label.encode()).digest()[:10])
    raw[6] = 0x70 | raw[6] & 0x0F
    raw[8] = 0x80 | raw[8] & 0x3F
    return UUID(bytes=bytes(raw))
