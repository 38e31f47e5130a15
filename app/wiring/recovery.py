"""What backups and restores are given, and their failures in words that quote no secret and no row."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from sqlalchemy.exc import DBAPIError

from app.db.keyring import CannotDecrypt, parse_master_keys
from app.db.roles import DatabaseRole, unfit_for
from app.kernel.refusal import Refusal
from app.operations.recovery import catalogue
from app.operations.recovery.container import Backup
from app.operations.recovery.errors import RecoveryFailed
from app.wiring import database
from app.wiring.errors import CannotRun
from app.wiring.settings import Settings

PATTERN = "attestary-[0-9]*Z.backup"


def backup_keys(settings: Settings) -> list[bytes]:
    assert settings.backup_keys, "the command's checks do not require them"
    return parse_master_keys(settings.backup_keys.get_secret_value())


@contextmanager
def connected(url: str, role: DatabaseRole | None = None) -> Iterator[catalogue.Connection]:
    """At any revision, so that a release can take the backup that comes before its own migration."""
    connection = database.connect(url)
    try:
        if role and (unfit := unfit_for(connection, role)):
            raise CannotRun(f"ATTESTARY_DATABASE_URL: {unfit}")
        yield catalogue.prepared(connection)
    finally:
        connection.close()


@contextmanager
def opened(path: Path, settings: Settings) -> Iterator[Backup]:
    if path.is_dir():
        if not (found := sorted(path.glob(PATTERN))):
            raise CannotRun(f"{path} has no file named like {PATTERN}. Name the backup itself.")
        path = found[-1]
    with path.open("rb") as file:
        yield Backup(file, backup_keys(settings))


@contextmanager
def in_words() -> Iterator[None]:
    try:
        yield
    except (RecoveryFailed, CannotDecrypt, Refusal, OSError, psycopg.Error, DBAPIError) as error:
        raise CannotRun(_said(error), *getattr(error, "__notes__", ())) from None


def _said(error: BaseException) -> str:
    if isinstance(error, DBAPIError) and error.orig:
        return _said(error.orig)
    if isinstance(error, psycopg.Error):
        # The primary message alone, since the detail quotes rows. That of a bad value quotes the value.
        said = type(error).__name__ if isinstance(error, psycopg.DataError) else error.diag.message_primary
        return f"The database failed: {(said or 'the connection broke').rstrip('.')}."
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'} cannot be used: {error.strerror or type(error).__name__}."
    return error.detail if isinstance(error, Refusal) else str(error)
