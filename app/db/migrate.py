"""Bringing a database to the schema this release needs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import psycopg
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine

from app.db.database import libpq_url

_PACKAGE = Path(__file__).resolve().parent.parent
_MIGRATION_LOCK = 0x41545445


@cache
def _scripts() -> Path:
    # Installed, `app/../alembic` is the Alembic library itself, so a folder counts only if it holds revisions.
    for folder in (_PACKAGE / "_migrations", _PACKAGE.parent / "alembic"):
        if (folder / "env.py").is_file() and (folder / "versions").is_dir():
            return folder
    raise FileNotFoundError("This installation has no migrations. Install the attestary package again.")


def _config(scripts: Path | None = None) -> Config:
    config = Config()
    config.set_main_option("script_location", str(scripts or _scripts()).replace("%", "%%"))
    return config


@cache
def known_revisions() -> tuple[str, ...]:
    """This release's revisions, oldest first."""
    return tuple(reversed([script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]))


def current_revision(connection: psycopg.Connection[Any]) -> str | None:
    try:
        row = connection.execute("select version_num from alembic_version").fetchone()
    except psycopg.errors.UndefinedTable:
        return None
    return str(row[0]) if row else None


@contextmanager
def schema_held(connection: psycopg.Connection[Any]) -> Iterator[None]:
    """Wait for a migration that is under way, and keep the next one waiting. The connection is in autocommit."""
    _acquire(connection, "pg_try_advisory_lock_shared")
    yield
    # After an error, closing the connection does it.
    connection.execute(f"select pg_advisory_unlock_shared({_MIGRATION_LOCK})")


def _acquire(connection: psycopg.Connection[Any], function: str) -> None:
    # A statement that waited would hold a snapshot, which an index being built concurrently waits for: a deadlock.
    while not connection.execute(f"select {function}({_MIGRATION_LOCK})").fetchall()[0][0]:
        time.sleep(0.2)


def upgrade(url: str, revision: str = "head", *, lock_timeout: float = 10, scripts: Path | None = None) -> None:
    """Several replicas may start this at once: one migrates, and the others wait and find nothing to do.

    Each revision commits by itself, so one that fails leaves those before it.
    """

    def locked() -> psycopg.Connection:
        connection = psycopg.connect(libpq_url(url), connect_timeout=10, autocommit=True)
        _acquire(connection, "pg_try_advisory_lock")
        # A migration that queues behind a long transaction would make every request queue behind it in turn.
        connection.execute(f"set lock_timeout = {round(lock_timeout * 1000)}")
        connection.autocommit = False
        return connection

    with create_engine("postgresql+psycopg://", creator=locked, poolclass=NullPool).connect() as connection:
        config = _config(scripts)
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        connection.commit()
