"""The loop that gives each webhook with something to send its own threads, so that none waits for another."""

from collections import Counter
from threading import Event, Thread

import structlog

from app.db.database import Database
from app.db.tx import PLATFORM
from app.downstream.webhooks.service import sending
from app.outbox.egress.client import Egress
from app.outbox.model import Demand
from app.outbox.service import subscriptions
from app.workers.loop import LONGEST_PAUSE_SECONDS, described

log = structlog.get_logger()

LANES_PER_WEBHOOK = 4
# Bounds only the lanes beyond each webhook's first. A limit on those as well could be filled by receivers that hang.
EXTRA_LANES = 100


class Dispatcher:
    def __init__(self, db: Database, egress: Egress, stopping: Event) -> None:
        self._db = db
        self._egress = egress
        self._stopping = stopping
        self._lanes: dict[Thread, str] = {}

    def step(self) -> bool:
        """Always False: lanes claim their own streams, so looking again at once would only count the same ones."""
        self._lanes = {lane: destination for lane, destination in self._lanes.items() if lane.is_alive()}
        busy = Counter(self._lanes.values())
        for demand in self._demand():
            room = LANES_PER_WEBHOOK if len(self._lanes) - len(busy) < EXTRA_LANES else 1
            # In an outage one request at a time finds out whether it is over.
            room = 1 if demand.outage_count >= subscriptions.OUTAGES_BEFORE_REST else room
            for _ in range(min(demand.streams, room - busy[demand.destination])):
                # A daemon: a stream whose sender outlasts the process is taken up when its lease runs out.
                lane = Thread(target=self._run_lane, args=[demand], name="attestary-webhook", daemon=True)
                lane.start()
                self._lanes[lane] = demand.destination
                busy[demand.destination] += 1
        return False

    def run_due(self) -> bool:
        """Serve one webhook after another on the caller's thread."""
        found = self._demand()
        for demand in found:
            self._serve(demand)
        return bool(found)

    def wait_for_lanes(self) -> None:
        for lane in self._lanes:
            lane.join()

    def _demand(self) -> list[Demand]:
        return self._db.run(PLATFORM, lambda tx: subscriptions.demand(tx, LANES_PER_WEBHOOK))

    def _run_lane(self, demand: Demand) -> None:
        try:
            self._serve(demand)
        except Exception as error:
            log.error("worker_step_failed", loop="webhooks", destination=demand.destination, **described(error))
            # The lane stays taken meanwhile, or the same fault would be met ten times a second.
            self._stopping.wait(LONGEST_PAUSE_SECONDS)

    def _serve(self, demand: Demand) -> None:
        with self._egress.session() as session:
            while not self._stopping.is_set():
                if not sending.serve_next(self._db, session, demand.tenant_id, demand.destination, self._stopping):
                    return
