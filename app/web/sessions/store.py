from sqlalchemy import delete, select

from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx, Values
from app.web.sessions.tables import browser_sessions as sessions

_ONE = Sql(select(sessions).where(mine(sessions, "token_sha256")))
_REMOVE = Sql(delete(sessions).where(mine(sessions, "token_sha256")))
_REMOVE_EXPIRED = Sql(delete(sessions).where(mine(sessions), sessions.c.expires_at <= param("now", Moment)))


def find(tx: Tx, digest: bytes) -> Row | None:
    return tx.first(_ONE, token_sha256=digest)


def add(tx: Tx, session: Values) -> None:
    tx.stage(_REMOVE_EXPIRED, now=tx.now)
    tx.insert(sessions, session)


def touch(tx: Tx, digest: bytes) -> None:
    tx.update(sessions, token_sha256=digest, last_used_at=tx.now)


def remove(tx: Tx, digest: bytes) -> None:
    tx.stage(_REMOVE, token_sha256=digest)
