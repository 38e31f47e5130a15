"""Running the workers in a test, and waiting for what they do."""

import threading
import time
from contextlib import contextmanager

from app.workers.supervisor import Workers

PATIENCE = 60


def eventually(look):
    """The first truthy answer. The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


@contextmanager
def running(db, kafka=None, **handlers):
    workers = Workers(db, kafka=kafka, handlers=handlers)
    workers.start()
    try:
        yield workers
    finally:
        workers.stop()


def drain(db, **handlers):
    Workers(db, kafka=None, handlers=handlers).drain()


def worker_threads():
    return [thread.name for thread in threading.enumerate() if thread.name.startswith("attestary-")]
