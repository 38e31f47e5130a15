"""A webhook's address and secrets, which are stored only encrypted."""

import base64
import os
from uuid import UUID

import httpx2

from app.db import secrets
from app.db.tx import Tx
from app.downstream.webhooks.model import Webhook


def new_secret(tx: Tx, webhook_id: UUID) -> tuple[str, bytes]:
    """In the clear, and sealed."""
    secret = "whsec_" + base64.b64encode(os.urandom(32)).decode()
    return secret, secrets.seal(tx, f"webhook-secret:{webhook_id}", secret.encode())


def signing_secrets(tx: Tx, webhook: Webhook) -> list[str]:
    until = webhook.previous_secret_expires_at
    sealed = (webhook.sealed_secret, webhook.sealed_previous_secret if until and tx.now < until else None)
    return [secrets.unseal(tx, f"webhook-secret:{webhook.id}", each).decode() for each in sealed if each]


def seal_url(tx: Tx, webhook_id: UUID, url: str) -> bytes:
    return secrets.seal(tx, f"webhook-url:{webhook_id}", url.encode())


def url_of(tx: Tx, webhook: Webhook) -> str:
    return secrets.unseal(tx, f"webhook-url:{webhook.id}", webhook.sealed_url).decode()


def host_of(url: str) -> str:
    """What may be told of an address to others than its integration."""
    return httpx2.URL(url).netloc.decode()
