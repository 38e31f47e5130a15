from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import uuid4

import psycopg
import pytest

from app.db import wire as wire_module
from app.db.sql import Sql
from app.db.tx import PLATFORM
from app.db.wire import Statement, Wire


@pytest.fixture(params=[True, False], ids=["prepared", "unprepared"])
def wire(request, shared_deployment):
    with shared_deployment.connect(prepare_threshold=None) as connection:
        yield Wire(connection, prepares=request.param)


@pytest.fixture
def scratch(deployment):
    """Other tests compare the same database's tables with the declared ones."""
    yield deployment
    deployment.sql("drop table if exists kept, grown")


def answers(wire, *queries, **params):
    statements = [Statement(Sql(query), params) for query in queries]
    wire.exchange(statements)
    return [statement.rows for statement in statements]


def prepared_on(wire):
    return wire.connection.execute("select count(*) from pg_prepared_statements").fetchone()[0]


def test_values_come_back_as_they_went(wire):
    now = datetime(2031, 3, 3, 10, 0, 0, 5000, UTC)
    values = ["Å%s$1'\\", 7, 2**40, True, b"\0\xff", Decimal("-0.10"), uuid4(), [uuid4()], date(2031, 3, 3), now, None]

    assert [answers(wire, "select :given as echo", given=value)[0][0].echo for value in values] == values


def test_a_parameter_may_be_used_twice_and_a_percent_sign_is_itself(wire):
    assert answers(wire, "select :b - :a, :b % 4, '5%s'", a=1, b=7) == [[(6, 3, "5%s")]]


def test_a_failure_is_raised_skips_the_rest_and_leaves_the_connection_usable(wire):
    answers(wire, "create temporary table kept (n integer)")
    insert = "insert into kept values (1)"

    for failing, error in (("select 1 / 0", psycopg.errors.DivisionByZero), ("selec", psycopg.errors.SyntaxError)):
        with pytest.raises(error):
            answers(wire, "begin", "select 1", failing, insert, "commit")
        answers(wire, "rollback")

    assert answers(wire, "select count(*) from kept", insert, "select n from kept") == [[(0,)], [], [(1,)]]


def test_a_value_that_cannot_be_sent_sends_nothing(wire):
    answers(wire, "create temporary table kept (n integer)")

    with pytest.raises(psycopg.DataError):
        answers(wire, "insert into kept values (1)", "select :text", text="\0")

    assert answers(wire, "select count(*) from kept") == [[(0,)]]


def test_a_batch_and_its_answers_may_both_be_larger_than_the_sockets_hold(wire):
    large = b"x" * 4_000_000

    assert answers(wire, *["select :large"] * 8, large=large) == [[(large,)]] * 8


def test_a_session_that_the_server_ends_says_why(wire):
    with pytest.raises(psycopg.errors.AdminShutdown):
        answers(wire, "select pg_terminate_backend(pg_backend_pid())", "select 1")

    assert wire.connection.broken


def test_the_server_holds_a_bounded_number_of_statements(shared_deployment, monkeypatch):
    monkeypatch.setattr(wire_module, "MOST_PREPARED", 5)
    with shared_deployment.connect(prepare_threshold=None) as connection:
        wire = Wire(connection, prepares=True)
        for number in [*range(20), 0, 0]:
            assert answers(wire, f"select {number}") == [[(number,)]]

        assert prepared_on(wire) == 5


@pytest.mark.parametrize("change", ["alter table kept add b integer", "deallocate all"])
def test_an_outdated_statement_is_prepared_again(scratch, change):
    everything = Sql("select * from pg_catalog.generate_series(1, 1) left join kept on true")
    scratch.sql("create table kept (a integer); grant select on kept to public")
    with scratch.database(pool_size=1) as db:
        db.run(PLATFORM, lambda tx: tx.rows(everything))
        with db._pool.connection() if "deallocate" in change else scratch.connect() as connection:
            connection.execute(change)

        assert db.run(PLATFORM, lambda tx: tx.rows(everything)) == [(1, None, None) if "add" in change else (1, None)]


def test_a_plan_made_for_an_empty_table_does_not_last(scratch):
    scratch.sql("create table grown (n integer primary key) with (autovacuum_enabled = off)")
    scratch.sql("insert into grown values (0); analyze grown; grant select on grown to public")
    find, scans = Sql("select n from grown where n = :n"), Sql("select pg_stat_get_xact_numscans('grown'::regclass)")

    def scans_of_the_table(tx):
        tx.reuse_plans()
        before, _, after = (tx.rows(statement, n=0) for statement in (scans, find, scans))
        return after[0][0] - before[0][0]

    with scratch.database(pool_size=1) as db:
        assert db.run(PLATFORM, scans_of_the_table) == 1
        scratch.sql("insert into grown select generate_series(1, 20000)")
        seen = [db.run(PLATFORM, scans_of_the_table) for _ in range(70)]

    assert (seen[0], seen[-1]) == (1, 0)


def test_a_cursors_rows_have_the_columns_of_its_latest_declaration(wire):
    def fetched(columns):
        declare = f"declare walk cursor for select {columns}"
        return answers(wire, "begin", declare, "fetch 1 from walk", "commit")[2][0]._asdict()

    assert [fetched("1 a"), fetched("1 a, 2 b"), fetched("2 b, 3 c")] == [{"a": 1}, {"a": 1, "b": 2}, {"b": 2, "c": 3}]
