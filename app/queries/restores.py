"""Whether a tenant is held after a restore. Until that ends, its rows may lack what has happened in the world."""

from app.db.sql import Sql
from app.db.tx import Later, Tx

_HELD = Sql("select held from outbox_feeds where tenant_id = :tenant")


def ask_held(tx: Tx) -> Later[bool]:
    return tx.ask(_HELD).map(lambda rows: any(row.held for row in rows))
