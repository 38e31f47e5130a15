"""The loop that claims due jobs and runs their handlers."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from threading import Event, Thread

import structlog
from opentelemetry.trace import Span, SpanKind

from app.db import jobs
from app.db.database import Database
from app.db.jobs import Handler, Job, LeaseLost
from app.db.tx import PLATFORM
from app.kernel.refusal import cause_of
from app.kernel.telemetry import metrics, traces, watches
from app.workers.loop import described

log = structlog.get_logger()

# For each kind and not shared, or a queue of slow exports would take every thread from the timers.
THREADS_PER_KIND = 3
RENEW_AFTER = jobs.LEASE / 3
# A handler that has run this long is taken to hang: its lease is left to run out, so the job is tried again.
LONGEST_RUN = timedelta(hours=1)


@dataclass(slots=True)
class _Running:
    job: Job
    started_at: datetime
    renewed_at: datetime
    ended: Event


class JobRunner:
    def __init__(self, db: Database, handlers: Mapping[str, Handler]) -> None:
        self.thread_freed = Event()
        self._db = db
        self._handlers = dict(handlers)
        self._running: list[_Running] = []
        for kind in handlers:
            # At 0 from the start, or the first failure would not show as an increase.
            metrics.JOBS.labels(kind, "failed")

    def step(self) -> bool:
        """Renew the running jobs' leases, and start a due job on each free thread."""
        self._running = [running for running in self._running if not running.ended.is_set()]
        self._renew()
        busy = Counter(running.job.kind for running in self._running)
        claimed = self._claim({kind: THREADS_PER_KIND - busy[kind] for kind in self._handlers})
        now = self._db.clock()
        for job in claimed:
            running = _Running(job, now, now, Event())
            # A daemon: a job that outlasts the process is tried again when its lease runs out.
            Thread(target=self._run_on_thread, args=[running], name=f"attestary-job-{job.kind}", daemon=True).start()
            self._running.append(running)
        return bool(claimed)

    def run_due(self) -> bool:
        """Run one due job of each kind on the caller's thread."""
        claimed = self._claim(dict.fromkeys(self._handlers, 1))
        for job in claimed:
            self._run(job)
        return bool(claimed)

    def wait_for_running(self) -> None:
        for running in self._running:
            running.ended.wait()

    def _claim(self, free: Mapping[str, int]) -> list[Job]:
        return self._db.run(PLATFORM, lambda tx: jobs.claim(tx, free)) if any(free.values()) else []

    def _renew(self) -> None:
        now = self._db.clock()
        due = [r for r in self._running if now - r.renewed_at >= RENEW_AFTER and now - r.started_at < LONGEST_RUN]
        if due:
            self._db.run(PLATFORM, lambda tx: jobs.extend(tx, [running.job for running in due]))
        for running in due:
            running.renewed_at = now

    def _run_on_thread(self, running: _Running) -> None:
        try:
            self._run(running.job)
        except Exception as error:
            log.error("job_outcome_not_recorded", job_id=str(running.job.id), **described(error))
        finally:
            running.ended.set()
            self.thread_freed.set()

    def _run(self, job: Job) -> None:
        payload = dict(job.payload)
        traceparent = payload.pop(watches.TRACEPARENT, None)
        about = {"tenant_id": str(job.tenant_id), "job_id": str(job.id), "kind": job.kind, "attempt": job.attempt_count}
        attributes = {f"attestary.{name}": str(value) for name, value in about.items()}
        with (
            traces.resume(traceparent, f"job {job.kind}", SpanKind.CONSUMER, attributes) as span,
            metrics.JOB_SECONDS.labels(job.kind).time(),
        ):
            outcome = self._attempt(replace(job, payload=payload), about, span)
        metrics.JOBS.labels(job.kind, outcome).inc()

    def _attempt(self, job: Job, about: Mapping[str, object], span: Span) -> str:
        try:
            self._handlers[job.kind](self._db, job)
        except LeaseLost:
            log.info("job_lease_lost", **about)
            return "lease-lost"
        except Exception as error:
            log.warning("job_attempt_failed", **about, **described(error))
            traces.fail(span, type(error).__name__)
            code = cause_of(error)
            with suppress(LeaseLost):
                if not self._db.run(job.tenant_id, lambda tx: jobs.fail(tx, job, code)):
                    log.error("job_failed", **about, cause=code)
                    return "failed"
            return "retried"
        # The lease is also gone when the handler has completed or postponed the job itself.
        with suppress(LeaseLost):
            self._db.run(job.tenant_id, lambda tx: jobs.complete(tx, job))
        return "done"
