"""Bringing a database to the schema this release needs."""

from functools import cache
from pathlib import Path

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


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(_scripts()).replace("%", "%%"))
    return config


@cache
def known_revisions() -> tuple[str, ...]:
    """This release's revisions, oldest first."""
    return tuple(reversed([script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]))


def current_revision(connection: psycopg.Connection) -> str | None:
    try:
        row = connection.execute("select version_num from alembic_version").fetchone()
    except psycopg.errors.UndefinedTable:
        return None
    return str(row[0]) if row else None


def upgrade(url: str, revision: str = "head") -> None:
    """Several replicas may start this at once: one migrates, and the others wait and find nothing to do."""
    engine = create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(libpq_url(url), connect_timeout=10), poolclass=NullPool
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"select pg_advisory_lock({_MIGRATION_LOCK})")
        # A migration that queues behind a long transaction would make every request queue behind it in turn.
        connection.exec_driver_sql("set lock_timeout = '10s'")
        connection.commit()
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        connection.commit()
