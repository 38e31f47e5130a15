"""aiokafka behind blocking calls that always return in time.

With the broker down, aiokafka retries a send for ever and its `stop()` waits for that. So each producer has an event
loop of its own, and giving up on one means cancelling everything on its loop.
"""

import asyncio
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event
from typing import Any, cast
from weakref import WeakSet

from aiokafka import AIOKafkaProducer, errors

from app.outbox.model import Delivery
from app.outbox.service import watching
from app.workers.kafka_record import event_headers, stream_headers
from app.workers.kafka_settings import KafkaSettings

TIMED_OUT = "AcknowledgementTimeout"
# The broker will never take these records.
REFUSALS = frozenset({errors.MessageSizeTooLargeError.__name__, errors.RecordListTooLargeError.__name__})
# These would meet any event, as would those that the client calls retriable. Any other error may be the event's own.
_OUTAGES = (
    errors.AuthenticationFailedError,
    errors.BrokerNotAvailableError,
    errors.ClusterAuthorizationFailedError,
    errors.InvalidTopicError,
    errors.KafkaTimeoutError,
    errors.KafkaUnavailableError,
    errors.ProducerClosed,
    errors.ReplicaNotAvailableError,
    errors.SaslAuthenticationFailed,
    errors.TopicAuthorizationFailedError,
    OSError,
)

_REQUEST_TIMEOUT_MS = 10_000
# On stopping, acknowledgements already on their way are awaited this long, or every restart would cause repeats.
_GRACE_SECONDS = 0.5
_CLOSE_SECONDS = 0.5


class _Loop(asyncio.SelectorEventLoop):
    """Knows its sockets. A TLS connection closes only when the broker answers, which may be after the loop has gone."""

    def __init__(self) -> None:
        super().__init__()
        self._sockets: WeakSet[socket.socket] = WeakSet()

    async def sock_connect(self, sock: socket.socket, address: Any) -> None:
        self._sockets.add(sock)
        await super().sock_connect(sock, address)

    async def hang_up(self) -> None:
        deadline = self.time() + _CLOSE_SECONDS
        while (left := [each for each in self._sockets if each.fileno() >= 0]) and self.time() < deadline:
            for each in left:
                # Its transport then reads the end, and closes it.
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
            await asyncio.sleep(0.001)


class Producer:
    """Connects on first use, and again after any failure. For one thread at a time."""

    def __init__(self, settings: KafkaSettings, stopping: Event) -> None:
        self._settings = settings
        self._stopping = stopping
        self._runner: asyncio.Runner | None = None
        self._client: AIOKafkaProducer | None = None

    def send(self, deliveries: Sequence[Delivery], deadline: float) -> None:
        """Send what remains of each delivery, and note in it how far it got by `deadline`, a `time.monotonic()`."""
        if self._runner is None:
            self._runner = asyncio.Runner(loop_factory=_Loop)
        for delivery in deliveries:
            delivery.error_code, delivery.suspect = None, False
        try:
            self._runner.run(self._send_until(deliveries, deadline))
        finally:
            # A failed batch leaves a gap in the producer's sequence numbers, and the broker refuses all that follows.
            if any(delivery.remaining for delivery in deliveries):
                self.close()
        if not self._stopping.is_set():
            for delivery in deliveries:
                if delivery.remaining and delivery.error_code is None:
                    delivery.error_code = TIMED_OUT

    def close(self) -> None:
        runner, client, self._runner, self._client = self._runner, self._client, None, None
        if runner:
            with runner:
                runner.run(_abandon(client))
                runner.run(cast(_Loop, runner.get_loop()).hang_up())

    async def _send_until(self, deliveries: Sequence[Delivery], deadline: float) -> None:
        sending = asyncio.create_task(self._send_all(deliveries))
        while not sending.done() and (left := deadline - time.monotonic()) > 0:
            await asyncio.wait([sending], timeout=min(left, 0.05))
            if self._stopping.is_set():
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
        sending.cancel()

    async def _send_all(self, deliveries: Sequence[Delivery]) -> None:
        try:
            client = self._client or await self._connect()
        except Exception as error:
            for delivery in deliveries:
                delivery.error_code = type(error).__name__
        else:
            await asyncio.gather(*(self._send_in_order(client, delivery) for delivery in deliveries))

    async def _send_in_order(self, client: AIOKafkaProducer, delivery: Delivery) -> None:
        claim, topic = delivery.claim, self._settings.topic
        key, shared, partition = str(claim.document_id).encode(), stream_headers(claim), None
        try:
            # One event of a document at a time: queued together, a later one could arrive though an earlier one
            # failed. Batches fill up across documents.
            for event in delivery.remaining:
                with watching.sending(claim, event):
                    headers = shared + event_headers(event)
                    stored = await client.send_and_wait(topic, event.body, key, partition, headers=headers)
                delivery.acknowledged += 1
                # The client would hash the key again for each event, in Python.
                partition = stored.partition
        except Exception as error:
            delivery.error_code = type(error).__name__
            delivery.suspect = not (isinstance(error, _OUTAGES) or getattr(error, "retriable", False))

    async def _connect(self) -> AIOKafkaProducer:
        settings = self._settings
        self._client = client = AIOKafkaProducer(
            bootstrap_servers=settings.servers,
            client_id="attestary",
            enable_idempotence=True,
            acks="all",
            max_batch_size=256 * 1024,
            request_timeout_ms=_REQUEST_TIMEOUT_MS,
            security_protocol=settings.security_protocol,
            ssl_context=settings.ssl_context(),
            sasl_mechanism=settings.sasl_mechanism,
            sasl_plain_username=settings.sasl_username,
            sasl_plain_password=settings.sasl_password,
        )
        await client.start()
        await client.partitions_for(settings.topic)
        return client


async def _abandon(client: AIOKafkaProducer | None) -> None:
    if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=_CLOSE_SECONDS)
    if client:
        # Its sender is gone, so this only closes the connections.
        with suppress(Exception):
            await asyncio.wait_for(client.stop(), _CLOSE_SECONDS)
