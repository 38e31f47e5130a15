"""The database, opened from settings. Every command opens it here."""

from app.db.database import Database
from app.wiring.settings import Settings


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
