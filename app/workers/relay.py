"""The loop that sends each document's events to Kafka, at least once and in order."""

import time
from collections import Counter
from collections.abc import Sequence
from threading import Event

import structlog

from app.db.database import Database
from app.db.tx import PLATFORM
from app.outbox.model import KAFKA, Claim, Delivery
from app.outbox.service import delivery as streams
from app.workers.kafka_producer import REFUSALS, Producer
from app.workers.kafka_settings import KafkaSettings
from app.workers.loop import IDLE_SECONDS, LONGEST_PAUSE_SECONDS

log = structlog.get_logger()

# Half the lease, which leaves the other half for settling.
SEND_SECONDS = streams.LEASE.total_seconds() / 2
# An error that does not say whether it will last parks a stream once it has lasted this many attempts.
ATTEMPTS = 8


class Relay:
    def __init__(
        self, db: Database, settings: KafkaSettings, stopping: Event, *, send_seconds: float = SEND_SECONDS
    ) -> None:
        self._db = db
        self._stopping = stopping
        self._send_seconds = send_seconds
        self._producer = Producer(settings, stopping)
        self._registered = False
        self._pause = IDLE_SECONDS

    def step(self) -> bool:
        claims = self.claim()
        if not claims:
            return False
        deliveries = self.send(claims)
        self.settle(deliveries)
        if any(delivery.acknowledged or delivery.refused for delivery in deliveries):
            self._pause = IDLE_SECONDS
        else:
            # Without this, an outage would be spent claiming and failing the whole backlog at full speed.
            self._stopping.wait(self._pause)
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
        return True

    def claim(self) -> list[Claim]:
        if not self._registered:
            self._db.run(PLATFORM, lambda tx: streams.register(tx, KAFKA))
            self._registered = True
        return self._db.run(PLATFORM, lambda tx: streams.claim(tx, KAFKA))

    def send(self, claims: Sequence[Claim]) -> list[Delivery]:
        deadline = time.monotonic() + self._send_seconds
        deliveries = [Delivery(claim) for claim in claims]
        self._producer.send(deliveries, deadline)
        self._single_out(deliveries, deadline)
        return deliveries

    def _single_out(self, sent: Sequence[Delivery], deadline: float) -> None:
        """The broker judges a batch as a whole, so an error may be the fault of another document's event.

        Those that met one go again in halves. One by one, they would keep every other stream waiting for seconds.
        """
        suspects = [delivery for delivery in sent if delivery.suspect]
        middle = len(suspects) // 2
        for half in filter(None, (suspects[:middle], suspects[middle:])):
            if self._stopping.is_set() or time.monotonic() >= deadline:
                return
            self._producer.send(half, deadline)
            if len(half) > 1:
                self._single_out(half, deadline)
            else:
                # Only an event that is refused when it travels alone parks its stream.
                half[0].refused = _is_hopeless(half[0])

    def settle(self, deliveries: Sequence[Delivery]) -> None:
        recorded = self._db.run(PLATFORM, lambda tx: streams.settle(tx, deliveries))
        if lost := len(deliveries) - len(recorded):
            log.warning("outbox_lease_lost", destination=KAFKA, streams=lost)
        for cause, count in Counter(d.error_code for d in recorded if d.error_code and not d.refused).items():
            log.warning("outbox_send_failed", destination=KAFKA, cause=cause, streams=count)
        for parked in (delivery for delivery in recorded if delivery.refused):
            log.error(
                "outbox_stream_parked",
                destination=KAFKA,
                tenant_id=str(parked.claim.tenant_id),
                document_id=str(parked.claim.document_id),
                event_id=str(parked.remaining[0].id),
                cause=parked.error_code,
            )

    def close(self) -> None:
        self._producer.close()


def _is_hopeless(alone: Delivery) -> bool:
    lasting = alone.failures >= ATTEMPTS and alone.error_code == alone.claim.last_error_code
    return alone.error_code in REFUSALS or (alone.suspect and lasting)
