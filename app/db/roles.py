"""The database roles, and the check that a process's login cannot get past row security."""

from enum import StrEnum

import psycopg
from psycopg import sql
from psycopg.rows import dict_row


class DatabaseRole(StrEnum):
    APP = "attestary_app"
    WORKER = "attestary_worker"
    ERASER = "attestary_eraser"
    OPERATOR = "attestary_operator"


# Membership is enough: a member can become the role at any time.
_REACHABLE = """
    select rolname as name, rolsuper as superuser, rolbypassrls as bypasses, rolcreaterole as creates_roles,
           rolreplication as replicates, pg_has_role(oid, 'usage') as inherited,
           oid in (select relowner from pg_class where relrowsecurity) as owns
      from pg_roles where pg_has_role(session_user, oid, 'member')
"""
_DANGERS = {
    "superuser": "is a superuser, which bypasses row security",
    "bypasses": "has BYPASSRLS, which bypasses row security",
    "owns": "owns a table, and so can turn its row security off",
    "creates_roles": "has CREATEROLE, and so can grant itself a way past row security",
    "replicates": "has REPLICATION, and so can copy every tenant's rows",
}
# PostgreSQL's own roles that reach the data through the server's files, or get past the grants.
_TOO_MIGHTY = {"pg_read_server_files", "pg_write_server_files", "pg_execute_server_program", "pg_write_all_data"}


def unfit_for(connection: psycopg.Connection, role: DatabaseRole) -> str | None:
    """Why the connection's login must not run a process meant for `role`, or None if it may."""
    with connection.cursor(row_factory=dict_row) as cursor:
        reachable = {row["name"]: row for row in cursor.execute(_REACHABLE)}
    login = connection.info.user
    for trait, danger in _DANGERS.items():
        if any(row[trait] for row in reachable.values()):
            return f"The login {login} {danger}. Use a login that is only a member of {role}."
    if others := sorted(reachable.keys() & ({*DatabaseRole, *_TOO_MIGHTY} - {role})):
        return f"The login {login} is a member of {others[0]}. Use a login that is only a member of {role}."
    if role not in reachable or not reachable[role]["inherited"]:
        return f"The login {login} does not inherit {role}. Run: GRANT {role} TO {login};"
    return None


def ensure_login(connection: psycopg.Connection, login: str, password: str, role: DatabaseRole) -> None:
    """Create a login in one of the roles, or reset its password."""
    name, secret = sql.Identifier(login), sql.Literal(password)
    if connection.execute("select from pg_roles where rolname = %s", [login]).fetchone() is None:
        create = sql.SQL("create role {} login password {} in role {}")
        connection.execute(create.format(name, secret, sql.Identifier(role)))
    else:
        connection.execute(sql.SQL("alter role {} password {}").format(name, secret))
