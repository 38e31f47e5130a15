"""The loop that reads each document's events and queues the notifications they call for."""

from collections.abc import Sequence
from itertools import groupby

import structlog

from app.db.database import Database
from app.db.tx import PLATFORM, Tx
from app.kernel.refusal import Unavailable, cause_of
from app.kernel.telemetry import traces
from app.notifications.service import planning
from app.notifications.service.sending import Post
from app.outbox.model import NOTIFICATIONS, Claim, Delivery
from app.outbox.service import delivery as streams
from app.outbox.service import watching
from app.workers.loop import described

log = structlog.get_logger()

STREAMS_PER_STEP = 100
ATTEMPTS = 8


class Notifier:
    def __init__(self, db: Database, post: Post) -> None:
        self._db = db
        self._can_mail = post.mailer is not None

    def step(self) -> bool:
        claims = self._db.run(PLATFORM, lambda tx: streams.claim(tx, NOTIFICATIONS, STREAMS_PER_STEP))
        untraced = []
        for claim in claims:
            # Alone, so that the jobs it queues join its own trace.
            if traced := [event for event in claim.events if traces.is_sampled(event.traceparent)]:
                with watching.sending(claim, traced[-1]):
                    self._plan([claim])
            else:
                untraced.append(claim)
        for _, of_tenant in groupby(untraced, lambda claim: claim.tenant_id):
            self._plan(list(of_tenant))
        return bool(claims)

    def _plan(self, claims: Sequence[Claim]) -> None:
        def work(tx: Tx) -> None:
            planning.plan(tx, claims, can_mail=self._can_mail)
            streams.settle(tx, [Delivery(claim, acknowledged=len(claim.events)) for claim in claims])

        try:
            self._db.run(claims[0].tenant_id, work)
        except Unavailable:
            raise
        except Exception as error:
            if len(claims) == 1:
                self._fail(claims[0], error)
                return
            # One at a time, so that the fault stays with its own document.
            for claim in claims:
                self._plan([claim])

    def _fail(self, claim: Claim, error: Exception) -> None:
        failed = Delivery(claim, error_code=cause_of(error))
        failed.refused = failed.failures >= ATTEMPTS
        self._db.run(claim.tenant_id, lambda tx: streams.settle(tx, [failed]))
        about = {"destination": NOTIFICATIONS, "tenant_id": str(claim.tenant_id), "document_id": str(claim.document_id)}
        log.error("outbox_stream_parked" if failed.refused else "outbox_send_failed", **about, **described(error))
