"""Starting and stopping a process's loops together."""

import time
from collections.abc import Mapping
from functools import partial
from threading import Event

import structlog

from app.db.database import Database
from app.db.jobs import Handler
from app.notifications.service import sending
from app.workers.dispatcher import Dispatcher
from app.workers.job_runner import JobRunner
from app.workers.kafka_settings import KafkaSettings
from app.workers.loop import Loop
from app.workers.notifier import Notifier
from app.workers.relay import Relay
from app.workers.sequencer import Gathering, sequence_audit, sequence_events

log = structlog.get_logger()

STOP_SECONDS = 3.0
# The longest that an idle worker leaves a new event or a due job unseen.
LOOK_SECONDS = 0.3
# The other loops are woken by the sequencer. On their own they look only for retries and for other workers' leavings.
FOLLOW_SECONDS = 2.0
# Under load, how long events gather into one batch. Shorter than LOOK_SECONDS, so that no follower looks in between.
GATHER_EVENTS_SECONDS = 0.2
# The same for audit entries and notifications, which are less urgent.
GATHER_OTHERS_SECONDS = 0.5


class Workers:
    """`db` logs in as a member of attestary_worker. Only jobs of the kinds in `handlers` are claimed.

    Without `post`, notifications and webhooks are left to other workers.
    """

    def __init__(
        self,
        db: Database,
        *,
        kafka: KafkaSettings | None,
        handlers: Mapping[str, Handler],
        post: sending.Post | None = None,
    ) -> None:
        self._db = db
        self._kafka = kafka
        self._handlers = {**handlers, **sending.handlers(post)} if post else handlers
        self._post = post
        self._stopping = Event()
        self._loops: list[Loop] = []

    @property
    def db(self) -> Database:
        return self._db

    def stuck(self) -> list[str]:
        """The loops that only a restart would bring back."""
        return [loop.name for loop in self._loops if loop.is_stuck()]

    def start(self) -> None:
        """Returns at once, whether or not the database and the broker can be reached."""
        if self._loops:
            return
        # A new signal, or a loop that outlasted the last stop would come back to life.
        self._stopping = stopping = Event()
        runner = JobRunner(self._db, self._handlers)
        looking = partial(Loop, stopping=stopping, longest_rest=LOOK_SECONDS)
        following = partial(Loop, stopping=stopping, shortest_rest=LOOK_SECONDS, longest_rest=FOLLOW_SECONDS)
        jobs = looking(
            "jobs", runner.step, shortest_rest=LOOK_SECONDS, wake=runner.thread_freed, finish=runner.wait_for_running
        )
        events = Gathering(partial(sequence_events, self._db, stopping), GATHER_EVENTS_SECONDS, stopping)
        entries = Gathering(partial(sequence_audit, self._db, stopping), GATHER_OTHERS_SECONDS, stopping)
        followers = [following("audit-sequencer", entries.step)]
        if self._kafka:
            relay = Relay(self._db, self._kafka, stopping)
            followers.append(following("relay", relay.step, finish=relay.close))
        if self._post:
            dispatcher = Dispatcher(self._db, self._post.egress, stopping)
            followers += [
                following("notifier", Notifier(self._db, self._post).step, gather=GATHER_OTHERS_SECONDS, feeds=[jobs]),
                following("webhooks", dispatcher.step, finish=dispatcher.wait_for_lanes),
            ]
        sequencer = looking("event-sequencer", events.step, feeds=followers)
        self._loops = [sequencer, jobs, *followers]
        for loop in self._loops:
            loop.start()

    def stop(self) -> None:
        """Returns within STOP_SECONDS. Unfinished work is taken up by another worker when its lease runs out."""
        self._stopping.set()
        deadline = time.monotonic() + STOP_SECONDS
        loops, self._loops = self._loops, []
        for loop in loops:
            if not loop.join(max(0, deadline - time.monotonic())):
                log.warning("worker_left_behind", loop=loop.name)

    def drain(self) -> None:
        """Do what is due on the caller's thread until nothing is left. It sends nothing to Kafka."""
        steps = [JobRunner(self._db, self._handlers).run_due]
        if self._post:
            steps += [Notifier(self._db, self._post).step, Dispatcher(self._db, self._post.egress, Event()).run_due]
        while any([sequence_events(self._db), sequence_audit(self._db), *(step() for step in steps)]):
            pass
