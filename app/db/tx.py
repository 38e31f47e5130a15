"""One database transaction. Statements wait in queues and travel together, a round trip per batch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, Generic, TypeVar
from uuid import UUID

from psycopg.pq import TransactionStatus
from sqlalchemy import Table

from app.db.keyring import Keyring
from app.db.sql import Sql, as_json, insert_rows, replacing, update_row
from app.db.wire import Statement, Wire
from app.kernel.actor import Origin
from app.kernel.canonical import sha256
from app.kernel.clock import Clock
from app.kernel.telemetry import traces

T = TypeVar("T")
U = TypeVar("U")
Row = Any
Values = Mapping[str, Any]

_BEGIN = Sql("begin isolation level read committed")
_BEGIN_SNAPSHOT = Sql("begin isolation level repeatable read read only")
_COMMIT, _ROLLBACK = Sql("commit"), Sql("rollback")
# Answers with the tenant's newest data key, so that sealing costs no statement and never uses a replaced key.
_PIN = Sql("select id, generation, master_key_id, wrapped from pin_tenant(:tenant, :lock_timeout, :statement_timeout)")
# Such a plan guesses that a LIMIT lets a tenth of the rows through. On a large table it then looks dear enough to
# compile at every execution, or to start workers for, and either takes many times as long as the statement.
_GENERIC_PLANS = Sql(
    "select set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),"
    " set_config('max_parallel_workers_per_gather', '0', true)"
)
_DISCARD_PLANS = Sql("discard plans")
_LOCK = Sql("select pg_advisory_xact_lock(:key)", locks=True)
_LOCK_SHARED = Sql("select pg_advisory_xact_lock_shared(:key)", locks=True)

# Stands for "no tenant": platform commands and the workers' queues. No tenant's rows match it.
PLATFORM = UUID(int=0)


class Later(Generic[T]):
    """An answer that is fetched, along with all else asked so far, when it is first needed."""

    __slots__ = ("_compute", "_value")

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute
        self._value: list[T] = []

    def get(self) -> T:
        if not self._value:
            self._value.append(self._compute())
        return self._value[0]

    def map(self, convert: Callable[[T], U]) -> "Later[U]":
        return Later(lambda: convert(self.get()))


class Tx:
    """Reads never see staged writes, unless `flush` is called. Every statement gets the parameter `tenant`."""

    def __init__(
        self,
        wire: Wire,
        clock: Clock,
        tenant_id: UUID,
        origin: Origin,
        *,
        keyring: Keyring,
        lock_timeout: float,
        statement_timeout: float,
        snapshot: bool = False,
        give_way: Callable[[], None] = lambda: None,
    ) -> None:
        """`give_way` is called between round trips, and may wait."""
        self.tenant_id = tenant_id
        self.origin = origin
        self.keyring = keyring
        self.is_snapshot = snapshot
        self.commit_sent = False
        # What modules keep for the length of the transaction, by a key of their own.
        self.memo: dict[object, Any] = {}
        # Counts what has happened, which it has not until the commit.
        self.after_commit: list[Callable[[], None]] = []
        self._wire = wire
        self._give_way = give_way
        self._clock = clock
        self._now: datetime | None = None
        self._timeouts = {
            "lock_timeout": f"{round(lock_timeout * 1000)}ms",
            "statement_timeout": f"{round(statement_timeout * 1000)}ms",
        }
        self._asked = [self._call(_BEGIN_SNAPSHOT if snapshot else _BEGIN, {})]
        self._pinned = self.ask_first(_PIN, **self._timeouts)
        self._staged: list[Statement] = []
        self._appended: dict[Table, list[Values]] = {}

    @property
    def now(self) -> datetime:
        """The transaction's one time. It is read after the locks, so time never runs backwards on a document."""
        if self._now is None:
            self.await_locks()
            self._now = self._clock()
        return self._now

    def newest_data_key(self) -> Row | None:
        """As of when the tenant was pinned. One that the transaction creates has none."""
        return self._pinned.get()

    def reuse_plans(self) -> None:
        """For work that finds its rows by key, where no parameter's value could give a better plan.

        Left to itself, the server plans every statement that takes a list of ids anew, and badly for a tenant that is
        newer than its statistics.
        """
        self.ask(_GENERIC_PLANS)

    def discard_plans(self) -> None:
        self.ask(_DISCARD_PLANS)

    def await_locks(self) -> None:
        if any(call.sql.locks for call in self._asked):
            self._send_asked()

    def ask(self, sql: Sql, **params: Any) -> Later[list[Row]]:
        call = self._call(sql, params)
        self._asked.append(call)
        if sql.locks:
            self._now = None

        def rows() -> list[Row]:
            if call.rows is None:
                self._send_asked()
            return call.rows or []

        return Later(rows)

    def ask_first(self, sql: Sql, **params: Any) -> Later[Row | None]:
        return self.ask(sql, **params).map(lambda rows: rows[0] if rows else None)

    def rows(self, sql: Sql, **params: Any) -> list[Row]:
        return self.ask(sql, **params).get()

    def first(self, sql: Sql, **params: Any) -> Row | None:
        return self.ask_first(sql, **params).get()

    def lock(self, name: str, *, shared: bool = False) -> None:
        """Take the tenant's advisory lock of that name until the transaction ends, before whatever is asked next."""
        key = int.from_bytes(sha256(self.tenant_id.bytes + name.encode())[:8], signed=True)
        self.ask(_LOCK_SHARED if shared else _LOCK, key=key)

    def stage(self, sql: Sql, **params: Any) -> None:
        self._staged.append(self._call(sql, params))

    def insert(self, table: Table, *rows: Values, on_conflict: str = "") -> None:
        """Stage new rows, which all have the same columns."""
        if rows:
            self.stage(insert_rows(table, tuple(rows[0]), on_conflict), rows=as_json(rows))

    def upsert(self, table: Table, *rows: Values) -> None:
        if rows:
            self.insert(table, *rows, on_conflict=replacing(table, tuple(rows[0])))

    def update(self, table: Table, **values: Any) -> None:
        """Stage a change to one row; the values include its key."""
        self.stage(update_row(table, tuple(values)), **values)

    def append(self, table: Table, row: Values) -> None:
        """Stage a row that nothing else refers to. All such rows of a table go out last, as one statement."""
        self._appended.setdefault(table, []).append(row)

    def flush(self) -> None:
        self._close_appended()
        self._asked += self._staged
        self._staged = []
        self._send_asked()

    def switch_tenant(self, tenant_id: UUID) -> None:
        """Continue in another tenant, as the platform's commands do. What has been staged is sent first."""
        self.flush()
        self.tenant_id = tenant_id
        self._pinned = self.ask_first(_PIN, **self._timeouts)

    def commit(self) -> None:
        self._close_appended()
        self.stage(_COMMIT)
        self.commit_sent = True
        self.flush()
        for count in self.after_commit:
            count()

    def discard(self) -> None:
        """End without effect."""
        if self._wire.connection.info.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            self._wire.exchange([self._call(_ROLLBACK, {})])

    def _call(self, sql: Sql, params: Values) -> Statement:
        return Statement(sql, {"tenant": self.tenant_id, **params})

    def _close_appended(self) -> None:
        for table, rows in self._appended.items():
            self.insert(table, *rows)
        self._appended = {}

    def _send_asked(self) -> None:
        calls: Sequence[Statement] = self._asked
        self._asked = []
        # Each statement still takes its own snapshot when its turn comes, so one that follows a lock sees
        # what was committed during the wait.
        with traces.span("db round trip", attributes={"db.operation.batch.size": len(calls)}):
            self._wire.exchange(calls)
        if not self.commit_sent:
            self._give_way()


def from_row(kind: type[T], row: Row) -> T:
    """A dataclass from the columns that have its fields' names."""
    return kind(**{field.name: getattr(row, field.name) for field in fields(kind)})  # type: ignore[arg-type]
