"""Races that really happen: a lock of the test's own holds every request back until all of them wait for it."""

import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

from psycopg import sql

_PATIENCE = 45
# Also those who wait for someone who waits for us, as the twin of a request does.
_HELD_BACK = """
    with recursive
    waiting as materialized (select pid, pg_blocking_pids(pid) as blockers from pg_locks where not granted),
    held_back(pid) as (
        select pg_backend_pid()
        union select waiting.pid from waiting join held_back on held_back.pid = any (waiting.blockers)
    )
    select count(*) - 1 from held_back
"""


def document_lock(document):
    """Stops every command on a document before it has read the document's state."""
    return sql.SQL("select from documents where id = {} for update").format(document.id)


def table_lock(table):
    """Lets a table be read and stops whoever writes to it: for races over rows that do not exist yet."""
    return sql.SQL("lock table {} in exclusive mode").format(sql.Identifier(table))


def race(deployment, lock, *requests, in_order=False):
    """Call the requests at once, let them go when the database shows all of them waiting, and give their results.

    With `in_order`, each starts once the one before it waits, so the first one wins. That fixes the whole order of
    two. Of more, PostgreSQL lets those behind the first overtake each other if it changes the locked row.
    """
    # The connection closes first, so a failure here frees the requests before their threads are joined.
    with ThreadPoolExecutor(len(requests)) as threads, deployment.connect(autocommit=False) as gate:
        gate.execute(lock)
        running = []
        for request in requests:
            running.append(threads.submit(request))
            if in_order or len(running) == len(requests):
                _until_held_back(gate, running)
        gate.rollback()
        return [each.result() for each in running]


def _until_held_back(gate, running):
    deadline = time.monotonic() + _PATIENCE
    while (waiting := gate.execute(_HELD_BACK).fetchone()[0]) < len(running):
        for finished in wait(running, timeout=0.005, return_when=FIRST_COMPLETED).done:
            result = finished.result()
            raise AssertionError(f"A request never waited for the lock: {result} {getattr(result, 'text', '')}")
        assert time.monotonic() < deadline, f"Only {waiting} of {len(running)} requests came to wait for the lock."
