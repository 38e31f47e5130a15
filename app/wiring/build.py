"""The database and the workers, put together from settings. Every command builds them here."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from app.db.database import Database
from app.notifications.channels.mail import Mailer
from app.wiring import deliveries
from app.wiring.evidence import exporting_checkpoints
from app.wiring.handlers import job_handlers
from app.wiring.retention import erasing
from app.wiring.settings import Settings
from app.wiring.upkeep import keeping_up
from app.workers import Workers


def open_database(settings: Settings, *, for_requests: bool = False) -> Database:
    return Database(
        settings.database,
        master_keys=settings.masters(),
        pool_size=settings.database_pool_size,
        pool_timeout=settings.database_pool_timeout_seconds,
        lock_timeout=settings.database_lock_timeout_seconds,
        statement_timeout=settings.database_statement_timeout_seconds * (1 if for_requests else 20),
        prepares=settings.database_prepared_statements,
    )


@contextmanager
def running_workers(settings: Settings, mailer: Mailer | None = None) -> Iterator[Workers]:
    """`mailer` takes the mail if the settings name no server."""
    with (
        closing(open_database(settings)) as db,
        exporting_checkpoints(db, settings),
        keeping_up(db, settings),
        erasing(settings) as erasures,
    ):
        post = deliveries.post(settings, mailer)
        workers = Workers(db, kafka=settings.kafka(), handlers={**job_handlers(settings), **erasures}, post=post)
        try:
            workers.start()
            yield workers
        finally:
            workers.stop()
