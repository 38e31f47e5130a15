"""The latest counts of the workers' own reconciliation."""

from dataclasses import dataclass
from datetime import datetime

from app.db.sql import Sql
from app.db.tx import Tx, from_row
from app.operations.reconcile.tables import reconciliation_results

_TOTALS = Sql("""
    select check_name as "check", cast(sum(findings) as bigint) as findings, count(error_code) as unchecked,
           min(checked_at) as checked_at
      from reconciliation_results group by check_name order by check_name
""")
_CLEAN_SINCE = Sql("""
    select check_name from reconciliation_results
     where tenant_id = :tenant and findings = 0 and error_code is null and checked_at > :since
""")


@dataclass(frozen=True, slots=True)
class Total:
    check: str
    findings: int
    # Tenants whose last try failed. Their earlier findings still count.
    unchecked: int
    # Of the tenant that was checked longest ago.
    checked_at: datetime | None


def totals(tx: Tx) -> list[Total]:
    """Over all tenants, for the worker's or the operator's login."""
    return [from_row(Total, row) for row in tx.rows(_TOTALS)]


def clean_since(tx: Tx, since: datetime) -> set[str]:
    return {row.check_name for row in tx.rows(_CLEAN_SINCE, since=since)}


def save_count(tx: Tx, check: str, findings: int) -> None:
    row = {"check_name": check, "findings": findings, "checked_at": tx.now, "error_code": None}
    tx.upsert(reconciliation_results, row)


def save_failure(tx: Tx, check: str, code: str) -> None:
    tx.upsert(reconciliation_results, {"check_name": check, "error_code": code})
