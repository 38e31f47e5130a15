"""The workers, put together from settings."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from app.notifications.channels.mail import Mailer
from app.wiring import deliveries
from app.wiring.build import open_database
from app.wiring.evidence import exporting_checkpoints
from app.wiring.handlers import job_handlers
from app.wiring.retention import erasing
from app.wiring.settings import Settings
from app.wiring.upkeep import keeping_up
from app.workers.supervisor import Workers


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
