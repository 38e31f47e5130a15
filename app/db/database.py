"""The connection pool, and the only place where a transaction begins and ends."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

import psycopg
import structlog
from psycopg import errors
from psycopg.types.json import JsonbDumper, set_json_loads
from psycopg_pool import ConnectionPool
from pydantic_core import from_json

from app.db.keyring import Keyring
from app.db.shares import ShareExhausted, Shares
from app.db.tx import PLATFORM, Tx
from app.db.wire import OUTDATED, Wire
from app.kernel.actor import Origin
from app.kernel.clock import Clock, system_clock
from app.kernel.refusal import FieldError, Invalid, Unavailable
from app.kernel.telemetry import metrics, watches

T = TypeVar("T")
log = structlog.get_logger()

ATTEMPTS = 3
# In transactions of one connection.
_EARLY_REPLANS, _REPLAN_EVERY = (64, 128, 256, 512), 1024
BACKGROUND = Origin(request_id="background", channel="WORKER")


def libpq_url(url: str) -> str:
    """Accept SQLAlchemy's spelling of a URL too."""
    return url.replace("postgresql+psycopg://", "postgresql://", 1)


class _Connection(psycopg.Connection[Any]):
    wire: Wire
    _transactions = 0

    def plans_are_old(self) -> bool:
        """A plan made for a nearly empty table reads all of it, and the server keeps it until the next ANALYZE."""
        self._transactions += 1
        return self._transactions in _EARLY_REPLANS or self._transactions % _REPLAN_EVERY == 0


def _configure(connection: _Connection, *, prepares: bool) -> None:
    connection.adapters.register_dumper(dict, JsonbDumper)
    set_json_loads(from_json, connection)
    connection.wire = Wire(connection, prepares=prepares)


class Database:
    def __init__(
        self,
        url: str,
        *,
        master_keys: Sequence[bytes] = (),
        clock: Clock = system_clock,
        pool_size: int = 10,
        pool_timeout: float = 10,
        lock_timeout: float = 20,
        statement_timeout: float = 30,
        prepares: bool = True,
    ) -> None:
        """Timeouts are in seconds. A `statement_timeout` of 0 is none."""
        self.clock = clock
        self.keyring = Keyring(master_keys)
        self._lock_timeout, self._statement_timeout = lock_timeout, statement_timeout
        # A fifth of the pool is beyond any one tenant, so that a tenant whose commands are stuck stops no other.
        self.shares = Shares(max(1, pool_size - max(1, pool_size // 5)))
        self.pool_timeout = pool_timeout
        self._pool: ConnectionPool[_Connection] = ConnectionPool(
            libpq_url(url),
            connection_class=_Connection,
            min_size=1,
            max_size=pool_size,
            timeout=pool_timeout,
            # The pool backs off between attempts; giving up early keeps it quick to notice a server that is back.
            reconnect_timeout=5,
            kwargs={"autocommit": True, "prepare_threshold": None, "connect_timeout": 10},
            configure=partial(_configure, prepares=prepares),
            open=True,
        )
        metrics.POOL_SIZE.inc(pool_size)

    def close(self) -> None:
        if not self._pool.closed:
            metrics.POOL_SIZE.dec(self._pool.max_size)
        self._pool.close()

    def run(
        self,
        tenant_id: UUID,
        work: Callable[[Tx], T],
        origin: Origin = BACKGROUND,
        *,
        snapshot: bool = False,
        wait: float | None = None,
    ) -> T:
        """Do `work` in one transaction pinned to a tenant, and commit. It may be run again after a deadlock.

        With `snapshot`, the transaction only reads, and all its statements see the same moment.
        `wait` bounds the seconds spent waiting for a connection.
        """
        # Nobody is waiting for a worker's answer, so its tenants share only the connections.
        takes_turns = tenant_id != PLATFORM and origin.channel != BACKGROUND.channel
        with watches.Transaction() as watch:
            try:
                with self.shares.held(tenant_id, wait or self.pool_timeout, takes_turns=takes_turns) as give_way:
                    attempt = partial(self._attempt, tenant_id, work, origin, snapshot, wait, watch, give_way)
                    return self._retrying(attempt)
            except ShareExhausted:
                raise unavailable("TenantShareExhausted") from None

    def _retrying(self, transaction: Callable[[], T]) -> T:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return transaction()
            except _WORTH_ANOTHER_TRY as error:
                _note_failure("transaction_retried", type(error).__name__, attempt=attempt)
            except (errors.IntegrityError, errors.DataError) as error:
                raise _as_field_error(error) from error
            except errors.OperationalError as error:
                raise unavailable(type(error).__name__) from error
        raise Unavailable(headers={"Retry-After": "1"})

    def _attempt(
        self,
        tenant_id: UUID,
        work: Callable[[Tx], T],
        origin: Origin,
        snapshot: bool,
        wait: float | None,
        watch: watches.Transaction,
        give_way: Callable[[], None],
    ) -> T:
        give_way()
        connection = self._pool.getconn(wait)
        watch.connected()
        tx = Tx(
            connection.wire,
            self.clock,
            tenant_id,
            origin,
            keyring=self.keyring,
            lock_timeout=self._lock_timeout,
            statement_timeout=self._statement_timeout,
            snapshot=snapshot,
            give_way=give_way,
        )
        try:
            if connection.plans_are_old():
                tx.discard_plans()
            result = work(tx)
            tx.commit()
        except BaseException as error:
            if not connection.broken:
                tx.discard()
            elif isinstance(error, psycopg.Error) and not tx.commit_sent:
                # The server went away, so the idle connections are as dead as this one.
                self._pool.check()
                raise _StaleConnection from error
            raise
        finally:
            self._pool.putconn(connection)
        return result


class _StaleConnection(Exception):
    """The connection broke before the commit was sent, so nothing took effect."""


_WORTH_ANOTHER_TRY = (errors.DeadlockDetected, errors.SerializationFailure, _StaleConnection, *OUTDATED)


def unavailable(cause: str) -> Unavailable:
    """The refusal for a database that cannot be had just now, with its cause logged and counted."""
    _note_failure("database_unavailable", cause)
    return Unavailable(headers={"Retry-After": "1"})


def _note_failure(event: str, cause: str, **more: int) -> None:
    metrics.DB_FAILURES.labels(cause).inc()
    log.warning(event, cause=cause, **more)


def _as_field_error(error: psycopg.Error) -> Invalid:
    # The server's message can quote the row, so only the constraint's name is logged or shown.
    rule = error.diag.constraint_name or type(error).__name__
    log.error("constraint_violated", constraint=rule, table=error.diag.table_name)
    return Invalid(errors=[FieldError("", "constraint-violated", f"The request breaks the storage rule {rule}.")])
