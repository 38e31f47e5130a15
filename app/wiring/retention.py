"""The eraser's own login, which only the jobs that erase are given."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

import structlog

from app.db.database import Database
from app.db.jobs import Handler
from app.db.roles import DatabaseRole
from app.records.retention.service.purge import erasure_jobs
from app.wiring import files
from app.wiring.database import login_faults
from app.wiring.settings import Settings

log = structlog.get_logger()


def eraser_faults(settings: Settings) -> Iterator[str]:
    if settings.eraser_database_url:
        for fault in login_faults(settings.eraser_database_url.get_secret_value(), DatabaseRole.ERASER):
            yield fault.replace("ATTESTARY_DATABASE_URL", "ATTESTARY_ERASER_DATABASE_URL")


@contextmanager
def erasing(settings: Settings) -> Iterator[Mapping[str, Handler]]:
    """Without the login this worker claims no erasure, and leaves them to one that has it."""
    if settings.eraser_database_url is None:
        log.info("erasures_not_claimed", cause="ATTESTARY_ERASER_DATABASE_URL is not set")
        yield {}
        return
    url = settings.eraser_database_url.get_secret_value()
    with closing(Database(url, master_keys=settings.masters(), pool_size=4, statement_timeout=600)) as eraser:
        yield erasure_jobs(eraser, files.blobs(settings), region=settings.region)
