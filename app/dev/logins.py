"""From an owner's URL to a migrated database with a restricted login for each process."""

import hmac
from dataclasses import dataclass
from urllib.parse import quote, urlencode

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from app.db.roles import DatabaseRole, ensure_login
from app.dev.folder import Secrets
from app.wiring.database import connect, login_faults, migrate
from app.wiring.errors import CannotRun

_ROLES = (DatabaseRole.APP, DatabaseRole.WORKER, DatabaseRole.OPERATOR, DatabaseRole.ERASER)


@dataclass(frozen=True, slots=True, repr=False)
class Logins:
    """Each is a postgresql:// URL."""

    app: str
    worker: str
    operator: str
    eraser: str


def prepare_database(owner_url: str, secrets: Secrets) -> Logins:
    """Development serves under the same row security as production, whatever login it was given."""
    migrate(owner_url)
    urls = {}
    with connect(owner_url) as owner:
        for role in _ROLES:
            login = _login(secrets, role)
            password = hmac.new(secrets.password_seed.encode(), role.encode(), "sha256").hexdigest()[:32]
            try:
                ensure_login(owner, login, password, role)
            except psycopg.errors.InsufficientPrivilege:
                raise CannotRun(
                    f"ATTESTARY_DATABASE_URL: the login {owner.info.user} may not create logins in {role}. "
                    f"Use a superuser, or the database's owner with CREATEROLE and ADMIN OPTION on {role}."
                ) from None
            urls[role] = _url(owner_url, owner.info, login, password)
    # The server may admit the owner and no one else.
    for role, url in urls.items():
        if faults := list(login_faults(url, role)):
            raise CannotRun(f"The login {_login(secrets, role)} was created, but cannot be used.", *faults)
    return Logins(*urls.values())


def drop_logins(owner_url: str, secrets: Secrets) -> None:
    with connect(owner_url) as owner:
        for role in _ROLES:
            if owner.execute("select from pg_roles where rolname = %s", [_login(secrets, role)]).fetchone() is not None:
                owner.execute(sql.SQL("drop role {}").format(sql.Identifier(_login(secrets, role))))


def _login(secrets: Secrets, role: DatabaseRole) -> str:
    return f"{secrets.login_prefix}_{role.name.lower()}"


def _url(owner_url: str, reached: psycopg.ConnectionInfo, login: str, password: str) -> str:
    replaced = ("user", "password", "host", "hostaddr", "port", "dbname")
    options = {name: value for name, value in conninfo_to_dict(owner_url).items() if name not in replaced}
    host = f"[{reached.host}]" if ":" in reached.host and "/" not in reached.host else quote(reached.host, safe="")
    url = f"postgresql://{login}:{password}@{host}:{reached.port}/{quote(reached.dbname, safe='')}"
    return f"{url}?{urlencode(options, quote_via=quote)}" if options else url
