"""Stored responses, which let a caller repeat a command whose answer it never got."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import select

from app.db import secrets
from app.db.sql import Sql, mine
from app.db.tables import idempotency_keys
from app.db.tx import PLATFORM, Later, Row, Tx
from app.kernel.actor import Identity
from app.kernel.canonical import canonical, sha256
from app.kernel.refusal import Refusal

KEPT_FOR = timedelta(days=7)
PURPOSE = "response"


class KeyReused(Refusal):
    code = "idempotency-key-reused"
    status = 409
    message = "This Idempotency-Key was used for a different request. Use a new key for each new request."


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)
    # Lets erasure find the stored response, and a replay check that its reader may still see it.
    document_id: UUID | None = None
    replayed: bool = False


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try at a command: the caller's key, where it was sent, and a digest of all that was sent."""

    key: str
    method: str
    route: str
    request_sha256: bytes

    def digest(self, identity: Identity) -> bytes:
        return sha256(canonical([identity.issuer, identity.subject, self.method, self.route, self.key]))


@dataclass(frozen=True, slots=True)
class Stored:
    request_sha256: bytes
    expires_at: datetime
    reply: Reply


_FIND = Sql(select(idempotency_keys).where(mine(idempotency_keys, "key_sha256")))


def claim(tx: Tx, identity: Identity, attempt: Attempt) -> Later[Stored | None]:
    """Wait for any twin to finish, then ask for what it stored."""
    key = attempt.digest(identity)
    tx.lock(f"idempotency:{key.hex()}")
    return tx.ask_first(_FIND, key_sha256=key).map(lambda row: row and _stored(tx, row))


def _stored(tx: Tx, row: Row) -> Stored:
    both = (row.request_sha256 or b"") + secrets.opened(
        tx, f"{PURPOSE}:{row.key_sha256.hex()}", row.key_id, row.response_body
    )
    return Stored(
        both[:32], row.expires_at, Reply(row.response_status, both[32:], row.response_headers, row.document_id)
    )


def replay(stored: Stored | None, attempt: Attempt, now: datetime) -> Reply | None:
    if stored is None or stored.expires_at <= now:
        return None
    if stored.request_sha256 != attempt.request_sha256:
        raise KeyReused
    return replace(stored.reply, replayed=True)


def store(tx: Tx, identity: Identity, attempt: Attempt, reply: Reply) -> None:
    key = attempt.digest(identity)
    # The platform's answers only name new tenants. Sealed, they would tie each run of `demo` to the first one's key.
    body = (
        {"request_sha256": attempt.request_sha256, "key_id": None, "response_body": reply.body}
        if tx.tenant_id == PLATFORM
        else {"request_sha256": None}
        | secrets.columns(tx, f"{PURPOSE}:{key.hex()}", attempt.request_sha256 + reply.body, "response_body")
    )
    tx.upsert(
        idempotency_keys,
        {
            "key_sha256": key,
            "http_method": attempt.method,
            "route_key": attempt.route,
            "response_status": reply.status,
            "response_headers": reply.headers,
            **body,
            "document_id": reply.document_id,
            "created_at": tx.now,
            "expires_at": tx.now + KEPT_FOR,
        },
    )
