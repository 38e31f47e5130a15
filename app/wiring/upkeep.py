"""The loop that reconciles and prunes each tenant."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event

from app.db.database import Database
from app.operations.reconcile.rounds import Rounds
from app.wiring import files
from app.wiring.settings import Settings
from app.workers.loop import Loop

_LOOK_SECONDS = 60


@contextmanager
def keeping_up(db: Database, settings: Settings) -> Iterator[None]:
    stopping = Event()
    rounds = Rounds(db, files.place(settings), timedelta(seconds=settings.reconcile_seconds), stopping)

    def step() -> bool:
        # The wait comes first, so that a worker back from an outage works off its backlog before that is counted.
        if not stopping.wait(min(_LOOK_SECONDS, settings.reconcile_seconds)):
            rounds.run_due()
        return True

    loop = Loop("upkeep", step, stopping)
    loop.start()
    try:
        yield
    finally:
        stopping.set()
        loop.join(1)
