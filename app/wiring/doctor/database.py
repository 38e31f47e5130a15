"""The database, its logins and its keys. Nothing here writes."""

from contextlib import closing

import psycopg

from app.db import secrets
from app.db.keyring import CannotDecrypt
from app.db.migrate import current_revision, known_revisions
from app.db.roles import DatabaseRole, unfit_for
from app.db.tx import PLATFORM
from app.queries.evidence import all_tenants
from app.wiring.database import connect
from app.wiring.doctor.errors import NotTried, require_none
from app.wiring.errors import CannotRun
from app.wiring.keys import unhurried_database
from app.wiring.retention import eraser_faults
from app.wiring.settings import Settings

_OLDEST = 15
_GOOD_FOR = {
    DatabaseRole.APP: "`serve` and `repair`",
    DatabaseRole.WORKER: "`worker`",
    DatabaseRole.OPERATOR: "`reconcile` and `audit verify`",
    DatabaseRole.ERASER: "`keys`",
}


def server(settings: Settings) -> str:
    if settings.database_url is None:
        raise CannotRun("ATTESTARY_DATABASE_URL is not set. Set it to postgresql://login:password@host:5432/database.")
    with connect(settings.database) as connection:
        major, encrypted = connection.info.server_version // 10_000, connection.pgconn.ssl_in_use
        read_only = connection.execute("show transaction_read_only").fetchone() == ("on",)
        writes = any(unfit_for(connection, role) is None for role in (DatabaseRole.APP, DatabaseRole.WORKER))
    if major < _OLDEST:
        raise CannotRun(f"The server is PostgreSQL {major}. Upgrade it to {_OLDEST} or later.")
    if read_only and writes:
        raise CannotRun("The server takes no writes from this login. Point ATTESTARY_DATABASE_URL at the primary.")
    return f"PostgreSQL {major}, {'with' if encrypted else 'without'} TLS."


def login(settings: Settings) -> str:
    with _connected(settings) as connection:
        held = connection.execute("select rolname from pg_roles where pg_has_role(oid, 'member')").fetchall()
        role = next((role for role in _GOOD_FOR if (role,) in held), DatabaseRole.APP)
        if unfit := unfit_for(connection, role):
            raise CannotRun(unfit)
    return f"A member of {role} alone, which is right for {_GOOD_FOR[role]}."


def schema(settings: Settings) -> str:
    revision, known = _revision(settings), known_revisions()
    if revision is None or revision in known[:-1]:
        raise CannotRun(
            f"It is at {f'revision {revision}' if revision else 'no revision'}, and this release needs {known[-1]}. "
            "Run `attestary migrate` with the owner's login."
        )
    return f"Revision {revision}." if revision in known else f"Revision {revision}, which is a later release's."


def master_keys(settings: Settings) -> str:
    if settings.master_keys is None:
        raise CannotRun("ATTESTARY_MASTER_KEYS is not set. Give it the keys that the other processes have.")
    if (revision := _revision(settings)) is None or revision in known_revisions()[:-1]:
        raise NotTried("The schema is not up to date.")
    try:
        with closing(unhurried_database(settings)) as db:
            owners = [PLATFORM, *db.run(PLATFORM, all_tenants, snapshot=True).values()]
            opened = sum(len(db.run(owner, secrets.every_key, snapshot=True)) for owner in owners)
    except CannotDecrypt as error:
        raise CannotRun(f"{error} List every key that is in use, the newest first.") from None
    if not opened:
        raise NotTried("This login sees no data key yet to try them on.")
    return f"They open every data key that this login sees: {opened}."


def eraser(settings: Settings) -> str:
    if settings.eraser_database_url is None:
        raise NotTried("ATTESTARY_ERASER_DATABASE_URL is not set. One worker needs it, or nothing is ever erased.")
    require_none(eraser_faults(settings))
    return f"A member of {DatabaseRole.ERASER} alone."


def _revision(settings: Settings) -> str | None:
    try:
        with _connected(settings) as connection:
            return current_revision(connection)
    except psycopg.errors.InsufficientPrivilege:
        raise NotTried("This login may not read the schema's revision.") from None


def _connected(settings: Settings) -> psycopg.Connection:
    try:
        if settings.database_url:
            return connect(settings.database)
    except CannotRun:
        pass
    raise NotTried("The database cannot be reached.")
