"""A batch of statements, there and back in one round trip.

It uses libpq's pipeline directly. psycopg's own builds a cursor for each statement, which was a third of all that an
approve cost. Values are still converted by psycopg's adapters.
"""

from collections import OrderedDict, namedtuple
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import count
from typing import Any

from psycopg import Connection, errors
from psycopg.abc import PQGen
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult
from psycopg.waiting import Wait

from app.db.sql import Sql

Row = Any
_Key = tuple[bytes, tuple[int, ...]]

# Each holds a plan in the server's memory.
MOST_PREPARED = 200
_BINARY, _ROWS, _FAILED, _END = Format.BINARY, ExecStatus.TUPLES_OK, ExecStatus.FATAL_ERROR, ExecStatus.PIPELINE_SYNC
# What a prepared statement answers once a migration has changed its columns, or the server no longer has it.
OUTDATED = (errors.FeatureNotSupported, errors.InvalidSqlStatementName)


class Statement:
    """`rows` is None until it has been answered."""

    __slots__ = ("params", "rows", "sql")

    def __init__(self, sql: Sql, params: dict[str, Any]) -> None:
        self.sql = sql
        self.params = params
        self.rows: list[Row] | None = None


class _Prepared:
    __slots__ = ("make_row", "name")

    def __init__(self, name: bytes) -> None:
        self.name = name
        self.make_row: Callable[[Iterable[Any]], Row] | None = None


class Wire:
    """With `prepares` it keeps statements on the server, so nothing else may deallocate any on that connection."""

    def __init__(self, connection: Connection[Any], *, prepares: bool) -> None:
        self.connection = connection
        self._prepares = prepares
        self._adapter = Transformer(connection)
        self._prepared: OrderedDict[_Key, _Prepared] = OrderedDict()
        self._numbers = count()
        self._unwanted: list[bytes] = []

    def exchange(self, statements: Sequence[Statement]) -> None:
        """Gives each its rows, or raises the first error. The statements after a failed one are not run."""
        # First, so that a value which cannot be sent leaves nothing half sent.
        bound = [self._bind(statement) for statement in statements]
        pgconn = self.connection.pgconn
        pgconn.enter_pipeline_mode()
        # One for each result to come. None is for a result that only says whether something was prepared or closed.
        expected: list[tuple[Statement, _Prepared] | None] = []
        while self._unwanted:
            pgconn.send_close_prepared(self._unwanted.pop())
            expected.append(None)
        new: list[_Key] = []
        for statement, (key, values, formats) in zip(statements, bound, strict=True):
            if prepared := self._prepared.get(key):
                self._prepared.move_to_end(key)
            else:
                prepared = _Prepared(b"s%d" % next(self._numbers) if self._prepares else b"")
                pgconn.send_prepare(prepared.name, *key)
                expected.append(None)
                if self._prepares:
                    self._prepared[key] = prepared
                    new.append(key)
            pgconn.send_query_prepared(prepared.name, values, formats, _BINARY)
            expected.append((statement, prepared))
        pgconn.pipeline_sync()
        try:
            results = self.connection.wait(self._results())
        except BaseException as error:
            self._forget(list(self._prepared) if isinstance(error, OUTDATED) else new)
            raise
        while len(self._prepared) > MOST_PREPARED:
            self._forget([next(iter(self._prepared))])
        for result, waiting in zip(results, expected, strict=True):
            if waiting:
                waiting[0].rows = self._rows(result, waiting[1]) if result.status == _ROWS else []

    def _bind(self, statement: Statement) -> tuple[_Key, Sequence[Any], Sequence[Format] | None]:
        sql, params, adapter = statement.sql, statement.params, self._adapter
        values = adapter.dump_sequence([params[name] for name in sql.names], [PyFormat.AUTO] * len(sql.names))
        return (sql.query, adapter.types or ()), values, adapter.formats

    def _results(self) -> PQGen[list[PGresult]]:
        pgconn = self.connection.pgconn
        results: list[PGresult] = []
        failure: errors.Error | None = None
        try:
            # Reading too, or a large batch and its answers could each wait for the other to make room.
            while pgconn.flush():
                if (yield Wait.RW):
                    pgconn.consume_input()
            while True:
                while pgconn.is_busy():
                    if (yield Wait.R):
                        pgconn.consume_input()
                if (result := pgconn.get_result()) is None:
                    raise errors.OperationalError("The server's answer ended early.")
                if result.status == _END:
                    break
                if result.status == _FAILED and failure is None:
                    failure = errors.error_from_result(result)
                results.append(result)
                # The end of this statement's results, which libpq gives without waiting.
                pgconn.get_result()
        except errors.OperationalError as lost:
            # A server that ends a session says why before it hangs up.
            raise failure or lost from None
        pgconn.exit_pipeline_mode()
        if failure:
            raise failure
        return results

    def _rows(self, result: PGresult, prepared: _Prepared) -> list[Row]:
        if not result.ntuples:
            return []
        # The server refuses a query whose columns have changed, but a FETCH gives whatever its cursor now has.
        if prepared.make_row is None or (result.command_status or b"").startswith(b"FETCH"):
            prepared.make_row = _row_maker(*(result.fname(column) or b"" for column in range(result.nfields)))
        self._adapter.set_pgresult(result)
        try:
            return self._adapter.load_rows(0, result.ntuples, prepared.make_row)
        finally:
            # Or an idle connection would hold its last answer, however large.
            self._adapter.set_pgresult(None)

    def _forget(self, keys: Iterable[_Key]) -> None:
        # Closing a statement that the server never prepared is no error.
        self._unwanted += [self._prepared.pop(key).name for key in keys]


@lru_cache(1024)
def _row_maker(*columns: bytes) -> Callable[[Iterable[Any]], Row]:
    kind = namedtuple("Row", [column.decode() for column in columns], rename=True)  # type: ignore[misc]
    return partial(tuple.__new__, kind)
