"""Whether the master keys are this database's, and the one that development keeps."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pydantic import SecretStr

from app.db import secrets
from app.db.database import Database
from app.db.keyring import CannotDecrypt, new_master_key, parse_master_keys
from app.db.tx import PLATFORM
from app.kernel.disk import write_private
from app.wiring.errors import CannotRun
from app.wiring.settings import Settings


def unhurried_database(settings: Settings) -> Database:
    """For a command that reads whole tables."""
    return Database(settings.database, master_keys=settings.masters(), pool_size=2, statement_timeout=0)


def master_key_faults(settings: Settings) -> Iterator[str]:
    """The first process to start makes the platform's data key, and every later one must be able to unwrap it.

    One with another master key would fail every request, and give new tenants keys that no other process can use.
    """
    try:
        with closing(unhurried_database(settings)) as db:
            db.run(PLATFORM, secrets.current_key)
    except CannotDecrypt as error:
        yield f"{error} This database is encrypted under it. List it, after any newer key."


def kept_master_key(folder: Path) -> SecretStr:
    """Made once. It has a file of its own, because the folder's other secrets can be deleted without loss."""
    path = folder / "master.key"
    if not path.exists():
        write_private(path, new_master_key() + "\n")
    try:
        parse_master_keys(listed := path.read_text(encoding="ascii"))
    except ValueError:
        raise CannotRun(f"{path} is damaged. Restore it: the folder's data cannot be read without it.") from None
    return SecretStr(listed)
