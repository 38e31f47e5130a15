"""Links to files. A link names its viewer and grants nothing: their rights are checked whenever it is used."""

import base64
import hmac
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from app.attachments.errors import LinkExpired
from app.kernel.actor import Identity, Scope
from app.kernel.refusal import NotFound

PREFIX = "/files/"
LIFETIME = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Ticket:
    tenant_slug: str
    viewer: Identity
    document_id: UUID
    attachment_id: UUID
    expires_at: datetime


def address(secret_key: bytes, files_origin: str | None, ticket: Ticket) -> str:
    return f"{files_origin or ''}{PREFIX}{seal(secret_key, ticket)}"


def seal(secret_key: bytes, ticket: Ticket) -> str:
    """Encrypted as well as signed: addresses end up in logs, and a subject is often an email address."""
    viewer, ids = ticket.viewer, (ticket.document_id.hex, ticket.attachment_id.hex)
    written = json.dumps([ticket.tenant_slug, viewer.issuer, viewer.subject, *ids, ticket.expires_at.isoformat()])
    return _cipher(secret_key).encrypt(written.encode()).decode().rstrip("=")


def unseal(secret_key: bytes, token: str, now: datetime, others: Sequence[bytes] = ()) -> Ticket:
    try:
        written = MultiFernet([_cipher(key) for key in (secret_key, *others)]).decrypt(token + "=" * (-len(token) % 4))
    except (InvalidToken, ValueError):
        raise NotFound from None
    slug, issuer, subject, document, attachment, expiry = json.loads(written)
    viewer = Identity(issuer, subject, frozenset({Scope.READ}))
    ticket = Ticket(slug, viewer, UUID(document), UUID(attachment), datetime.fromisoformat(expiry))
    if now >= ticket.expires_at:
        raise LinkExpired
    return ticket


def _cipher(secret_key: bytes) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret_key, b"file-link", "sha256")))
