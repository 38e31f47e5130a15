"""The database roles, and the check that a process's login cannot get past row security."""

from enum import StrEnum

import psycopg
from psycopg import sql


class DatabaseRole(StrEnum):
    APP = "attestary_app"
    WORKER = "attestary_worker"
    ERASER = "attestary_eraser"
    OPERATOR = "attestary_operator"


# Membership is enough: a member can become the role at any time.
_REACHABLE = """
    select rolname, rolsuper, rolbypassrls, rolcreaterole,
           oid = (select relowner from pg_class where oid = to_regclass('documents')),
           pg_has_role(oid, 'usage')
      from pg_roles where pg_has_role(session_user, oid, 'member')
"""


def unfit_for(connection: psycopg.Connection, role: DatabaseRole) -> str | None:
    """Why the connection's login must not run a process meant for `role`, or None if it may."""
    reachable = connection.execute(_REACHABLE).fetchall()
    login = connection.info.user
    for position, danger in (
        (1, "is a superuser, which bypasses row security"),
        (2, "has BYPASSRLS, which bypasses row security"),
        (4, "owns the tables, and so can turn row security off"),
        (3, "has CREATEROLE, and so can grant itself a way past row security"),
    ):
        if any(row[position] for row in reachable):
            return f"The login {login} {danger}. Use a login that is only a member of {role}."
    if others := sorted({row[0] for row in reachable} & (set(DatabaseRole) - {role})):
        return f"The login {login} is a member of {others[0]}. Use a login that is only a member of {role}."
    if not any(row[0] == role and row[5] for row in reachable):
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
