"""Whether a database and a login will do, and migrating, each with faults in words that quote no secret."""

from collections.abc import Iterator
from contextlib import suppress

import psycopg
from sqlalchemy.exc import DBAPIError

from app.db.migrate import current_revision, known_revisions, upgrade
from app.db.roles import DatabaseRole, unfit_for
from app.wiring.errors import CannotRun

_NAME = "ATTESTARY_DATABASE_URL"
# libpq's messages quote the host and the port, which are pieces of the password if that has a bare @ or /.
_CAUSES = {
    "password": "the server refused the login or its password",
    'role "': "the server has no such login, or it may not log in",
    "does not exist": "the server has no such database",
    "pg_hba.conf": "the server's pg_hba.conf does not admit this login from here",
    "permission denied for database": "the login lacks CONNECT on the database",
    "too many": "the server has no connection to spare",
    "connection slots": "the server has no connection to spare",
    "the database system is": "the server is starting or stopping",
    "connection refused": "nothing listens at that host and port",
    "no such file": "nothing listens at that socket",
    "timeout": "the server did not answer in time",
    "resolve host": "the host name is unknown",
    "translate host": "the host name is unknown",
    "certificate": "a TLS certificate was missing or not accepted",
    "ssl": "TLS could not be agreed on",
}


def connect(url: str) -> psycopg.Connection:
    try:
        return psycopg.connect(url, autocommit=True, connect_timeout=10)
    except (psycopg.Error, UnicodeError) as error:
        said = str(error).lower()
        cause = next((words for sign, words in _CAUSES.items() if sign in said), "the connection failed")
        raise CannotRun(f"{_NAME} cannot be reached: {cause}. Check the URL and the server.") from None


def connection_faults(url: str) -> Iterator[str]:
    try:
        connect(url).close()
    except CannotRun as refusal:
        yield from refusal.reasons


def login_faults(url: str, role: DatabaseRole) -> Iterator[str]:
    try:
        with connect(url) as connection:
            if unfit := unfit_for(connection, role):
                yield f"{_NAME}: {unfit}"
            # A login outside the roles cannot read the revision, and has just been refused for that.
            with suppress(psycopg.errors.InsufficientPrivilege):
                if _is_behind(current_revision(connection)):
                    yield (
                        f"{_NAME} names a database that is not migrated to revision {known_revisions()[-1]}. "
                        "Run `attestary migrate` with the owner's login."
                    )
    except CannotRun as refusal:
        yield from refusal.reasons


def _is_behind(revision: str | None) -> bool:
    # An unknown revision is a later release's. During a rolling upgrade, this release must still start on it.
    return revision is None or revision in known_revisions()[:-1]


def migrate(url: str) -> tuple[str | None, str | None]:
    """The revisions before and after."""
    try:
        with connect(url) as connection:
            if _is_behind(before := current_revision(connection)):
                upgrade(url)
            return before, current_revision(connection)
    except (psycopg.Error, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        # The primary message alone: the detail quotes rows.
        said = cause.diag.message_primary if isinstance(cause, psycopg.Error) else None
        fix = "Run it again when that is put right."
        if isinstance(cause, psycopg.errors.InsufficientPrivilege):
            fix = "Migrate with the login that owns the database."
        raise CannotRun(
            f"{_NAME} could not be migrated: {(said or 'the connection broke').rstrip('.')}. {fix}"
        ) from None
