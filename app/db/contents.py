"""Erasable content: canonical JSON kept apart from the append-only row that holds its digest.

Each body includes a random salt, which is erased with it. The digest then still fits every proof, and nobody can
find a salary by hashing guesses. Every body is encrypted, so that no caller has to know which hold a salary.
"""

from collections.abc import Iterable
from enum import StrEnum
from uuid import UUID

from pydantic_core import from_json
from sqlalchemy import ARRAY, Uuid, any_, select

from app.db import secrets
from app.db.sql import Sql, mine, param
from app.db.tables import contents
from app.db.tx import Later, Tx
from app.kernel.canonical import Json, canonical, new_salt, sha256

PURPOSE = "content"


class Kind(StrEnum):
    ORIGIN = "ORIGIN"
    VERSION = "VERSION"
    SNAPSHOT = "SNAPSHOT"
    GROUNDS = "GROUNDS"
    COMMENT = "COMMENT"
    REASON = "REASON"
    FILE_NAME = "FILE_NAME"
    AUDIT_FACTS = "AUDIT_FACTS"
    CERTIFICATE = "CERTIFICATE"
    PAYMENT = "PAYMENT"
    ACKNOWLEDGEMENT = "ACKNOWLEDGEMENT"


_BY_IDS = Sql(
    select(contents.c.id, contents.c.key_id, contents.c.body).where(
        mine(contents), contents.c.id == any_(param("ids", ARRAY(Uuid))), contents.c.body.is_not(None)
    )
)


def salted(value: Json) -> bytes:
    return canonical({"salt": new_salt(), **value})


def put(tx: Tx, owner_id: UUID, kind: Kind, document_id: UUID | None, body: bytes) -> bytes:
    """Stage a body that holds its salt, and give its digest."""
    sealed = secrets.columns(tx, f"{PURPOSE}:{owner_id}", body)
    tx.append(contents, {"id": owner_id, "kind": kind, "document_id": document_id, **sealed})
    return sha256(body)


def opened(tx: Tx, owner_id: UUID, key_id: UUID | None, stored: bytes) -> bytes:
    """A row's body as it was hashed. Raises a CannotDecrypt."""
    return secrets.opened(tx, f"{PURPOSE}:{owner_id}", key_id, stored)


def ask_bodies(tx: Tx, owner_ids: Iterable[UUID]) -> Later[dict[UUID, bytes]]:
    """The bodies as they were hashed. An erased one is left out."""
    found = tx.ask(_BY_IDS, ids=list(owner_ids))
    return found.map(lambda rows: {row.id: opened(tx, row.id, row.key_id, row.body) for row in rows})


def ask(tx: Tx, owner_ids: Iterable[UUID]) -> Later[dict[UUID, Json]]:
    return ask_bodies(tx, owner_ids).map(lambda bodies: {owner: from_json(body) for owner, body in bodies.items()})
