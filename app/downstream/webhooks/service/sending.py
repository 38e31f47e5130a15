"""Serving one stream of a webhook: claim and commit, send outside any transaction, then record."""

import json
import time
from dataclasses import dataclass, field
from datetime import timedelta
from threading import Event
from uuid import UUID

import structlog

from app.db.database import Database
from app.db.keyring import CannotDecrypt
from app.db.tx import Tx
from app.directory.service import current as directory
from app.downstream.webhooks import rules, store
from app.downstream.webhooks.model import Attempt, Webhook, id_behind
from app.downstream.webhooks.service import endpoints, sealed
from app.kernel.clock import Clock
from app.kernel.ids import new_id
from app.kernel.telemetry import traces
from app.outbox.egress.client import Answer, Session
from app.outbox.egress.guard import Undeliverable
from app.outbox.model import Delivery, Outgoing, Subscription
from app.outbox.service import delivery as streams
from app.outbox.service import subscriptions, watching

log = structlog.get_logger()

LEASE = timedelta(seconds=60)
# No request starts later than this into a lease, which leaves it time to end and be recorded.
SEND_SECONDS = 20
LOG_KEPT_FOR = timedelta(days=30)


@dataclass(slots=True)
class _Turn:
    webhook: Webhook
    subscription: Subscription
    delivery: Delivery
    url: str = field(default="", repr=False)
    secrets: list[str] = field(default_factory=list, repr=False)
    attempts: list[Attempt] = field(default_factory=list)
    # To the latest request.
    answer: Answer | None = None

    @property
    def status(self) -> int | None:
        return self.answer.status if self.answer else None

    @property
    def met_outage(self) -> bool:
        return self.delivery.error_code is not None and rules.is_outage(self.status)


def serve_next(db: Database, session: Session, tenant_id: UUID, destination: str, stopping: Event) -> bool:
    """Whether to go on with another stream: not if none was due, nor if the receiver is out of service."""
    turn = db.run(tenant_id, lambda tx: _claim(tx, destination))
    if turn is None:
        return False
    delivery, last_start = turn.delivery, time.monotonic() + SEND_SECONDS
    for event in delivery.claim.events:
        if delivery.error_code or stopping.is_set() or time.monotonic() > last_start:
            break
        if rules.wants(turn.webhook, event.type, json.loads(event.body)["document"]["type"]):
            with watching.sending(delivery.claim, event) as span:
                _post(turn, event, session, db.clock)
                if delivery.error_code:
                    traces.fail(span, delivery.error_code)
        delivery.acknowledged += delivery.error_code is None
    if delivery.error_code:
        delivery.retry_after = rules.next_try(turn.status, delivery.failures)
        delivery.refused = delivery.retry_after is None
    if db.run(tenant_id, lambda tx: _record(tx, turn)) and delivery.error_code:
        about = {"destination": destination, "tenant_id": tenant_id, "document_id": delivery.claim.document_id}
        if delivery.refused:
            log.error("outbox_stream_parked", **about, event_id=delivery.remaining[0].id, cause=delivery.error_code)
        else:
            log.warning("outbox_send_failed", **about, cause=delivery.error_code)
    return not turn.met_outage


def _claim(tx: Tx, destination: str) -> _Turn | None:
    # Read for each stream, so that a pause, a new address or a new secret takes hold at once.
    subscription, webhook = subscriptions.ready(tx, destination), store.find(tx, id_behind(destination))
    if not (subscription and webhook and (claim := streams.claim_next(tx, destination, LEASE))):
        return None
    turn = _Turn(webhook, subscription, Delivery(claim))
    try:
        turn.url, turn.secrets = sealed.url_of(tx, webhook), sealed.signing_secrets(tx, webhook)
    except CannotDecrypt:
        # As a failure of the stream it is seen, and backs off like any other.
        turn.delivery.error_code = "cannot-decrypt"
    return turn


def _post(turn: _Turn, event: Outgoing, session: Session, clock: Clock) -> None:
    delivery, now, started = turn.delivery, clock(), time.monotonic()
    attempt_no, turn.answer = delivery.failures + 1, None
    try:
        turn.answer = session.post(
            turn.url, rules.signed_headers(event, turn.secrets, now) | traces.headers(), event.body
        )
        delivery.error_code = turn.answer.error_code
    except Undeliverable as error:
        delivery.error_code = error.code
    except Exception as error:
        # Let through, it would repeat with each lease and never show as a failure.
        log.error("webhook_crashed", destination=delivery.claim.destination, exc_info=error)
        delivery.error_code = "internal-error"
    turn.attempts.append(
        Attempt(
            id=new_id(),
            webhook_id=turn.webhook.id,
            document_id=delivery.claim.document_id,
            event_id=event.id,
            event_type=event.type,
            event_sequence=event.sequence,
            attempt_no=attempt_no,
            attempted_at=now,
            duration_ms=round((time.monotonic() - started) * 1000),
            response_status=turn.status,
            error_code=delivery.error_code,
        )
    )


def _record(tx: Tx, turn: _Turn) -> bool:
    """Whether the claim still held its stream."""
    if turn.status == rules.GONE:
        directory.prepare_to_configure(tx)
    webhook = store.keep(tx, turn.webhook.id)
    if webhook is None:
        return False
    store.log(tx, turn.attempts, tx.now - LOG_KEPT_FOR)
    # What an earlier address answered says nothing about the present one.
    if webhook.version == turn.webhook.version:
        if turn.status == rules.GONE:
            endpoints.pause_as_gone(tx, webhook)
        elif turn.met_outage:
            subscriptions.note_outage(tx, turn.subscription, turn.answer.retry_after if turn.answer else None)
        elif turn.attempts and turn.subscription.outage_count:
            subscriptions.note_service(tx, webhook.destination)
    return bool(streams.settle(tx, [turn.delivery]))
