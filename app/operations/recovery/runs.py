"""When backups and restore tests succeeded and failed. Use a transaction that is pinned to the platform."""

from datetime import datetime
from typing import Literal

from app.db.sql import Sql
from app.db.tx import Tx
from app.kernel.ids import new_id
from app.operations.recovery.tables import recovery_runs

Kind = Literal["BACKUP", "RESTORE_TEST"]

_LATEST = Sql("""
    select kind, succeeded, max(finished_at) as finished_at from recovery_runs
     where tenant_id = :tenant group by kind, succeeded
""")


def record(tx: Tx, kind: Kind, started_at: datetime, *, succeeded: bool) -> None:
    row = {"id": new_id(), "kind": kind, "succeeded": succeeded, "started_at": started_at, "finished_at": tx.now}
    tx.insert(recovery_runs, row)


def latest(tx: Tx) -> dict[tuple[Kind, bool], datetime]:
    """By kind, and whether it succeeded."""
    return {(row.kind, row.succeeded): row.finished_at for row in tx.rows(_LATEST)}
