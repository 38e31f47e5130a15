"""Deleting what has expired and is no evidence, in short transactions."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from app.db.database import Database
from app.db.sql import Sql
from app.db.tx import Row, Tx

BATCH = 1000
_MONTH = timedelta(days=30)

# A job that is done keeps its dedupe key from being queued again. For these kinds, something else refuses a repeat
# too. A finished job of any other kind is kept for as long as it has a key.
REPEAT_IS_HARMLESS = {
    "step-timer": "the step lists the timers that have fired",
    "discard-blob": "it deletes only an object that no attachment names",
    "notification-mail": "only a notification that waits is sent",
    "notification-chat": "only a notification that waits is sent",
    "certify-erasure": "it is queued once, with its erasure",
    **dict.fromkeys(("erasure", "export", "policy-backtest", "submit-when-clean"), "its key is a new operation's id"),
}
_HARMLESS = ", ".join(f"'{kind}'" for kind in REPEAT_IS_HARMLESS)

# An export's and an erasure's operation is part of its record. A failed one stays until its job is dismissed.
_OPERATION_IS_OVER = """
    {0}.kind in ('policy-backtest', 'submit-when-clean') and coalesce({0}.finished_at, {0}.created_at) <= :before
    and not exists (select from jobs where (tenant_id, kind, dedupe_key) = (:tenant, {0}.kind, cast({0}.id as text))
                                       and state in ('WAITING', 'FAILED'))
"""


@dataclass(frozen=True, slots=True)
class Rule:
    table: str
    # What follows the tenant in the primary key. Walking that reads each row once, and needs no index on a hot table.
    key: str
    kept_for: timedelta
    expired: str
    start: object = UUID(int=0)

    def statement(self) -> Sql:
        # The condition stands twice, so that it is tested again on a row that a command has renewed in the meantime.
        return Sql(
            f"""
            with gone as (
                delete from {self.table} it where {self.expired} and ctid = any (array(
                    select ctid from {self.table} it
                     where tenant_id = :tenant and {self.key} >= :start and {self.expired}
                     order by {self.key} limit :batch))
                returning {self.key} as key
            )
            select key, count(*) over () as deleted from gone order by key desc limit 1
            """
        )


RULES = (
    Rule("idempotency_keys", "key_sha256", timedelta(), "expires_at <= :before", b""),
    Rule("browser_sessions", "token_sha256", timedelta(), "expires_at <= :before", b""),
    # One that was used shows how the operator of an override had signed in.
    Rule("step_up_proofs", "id", timedelta(days=1), "used_at is null and expires_at <= :before"),
    Rule(
        "backtest_changes",
        "operation_id",
        _MONTH,
        f"""exists (select from operations parent where (parent.tenant_id, parent.id) = (:tenant, it.operation_id)
                                                    and {_OPERATION_IS_OVER.format("parent")})""",
    ),
    Rule("operations", "id", _MONTH, _OPERATION_IS_OVER.format("it")),
    Rule(
        "jobs",
        "id",
        timedelta(days=7),
        # An operation that has not ended tells from its job when it failed.
        f"""state in ('DONE', 'CANCELLED') and finished_at <= :before and (dedupe_key is null or kind in ({_HARMLESS}))
            and not exists (select from operations
                             where (tenant_id, kind, cast(id as text)) = (:tenant, it.kind, it.dedupe_key)
                               and finished_at is null)""",
    ),
    # These two are also trimmed with each delivery, which never reaches a member who has left or a silent webhook.
    Rule("notifications", "id", _MONTH, "created_at <= :before and finished_at <= :before"),
    Rule("webhook_attempts", "id", _MONTH, "attempted_at <= :before"),
)
_STATEMENTS = [(rule, rule.statement()) for rule in RULES]


def prune(
    db: Database, tenant_id: UUID, pulse: Callable[[], None] = lambda: None, batch: int = BATCH
) -> dict[str, int]:
    """How many rows each table lost, if any. `pulse` is called before each batch, and may raise."""
    now, deleted = db.clock(), dict[str, int]()
    for rule, statement in _STATEMENTS:
        start = rule.start
        while True:
            pulse()
            last = db.run(tenant_id, partial(_delete, statement, start, now - rule.kept_for, batch))
            if last is not None:
                start, deleted[rule.table] = last.key, deleted.get(rule.table, 0) + last.deleted
            if last is None or last.deleted < batch:
                break
    return deleted


def _delete(statement: Sql, start: object, before: datetime, batch: int, tx: Tx) -> Row | None:
    return tx.first(statement, start=start, before=before, batch=batch)
