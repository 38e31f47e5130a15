from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from uuid import uuid4

import pytest

from app.db import shares as module
from app.db.shares import ShareExhausted, Shares

BUSY, LIGHT = uuid4(), uuid4()
LONG = 50


@pytest.fixture(autouse=True)
def nothing_grows_old(monkeypatch):
    for name in ("BRIEF", "PATIENCE", "REMEMBERED"):
        monkeypatch.setattr(module, name, LONG)


@pytest.fixture
def shares():
    return Shares(most=3)


def held(shares, tenant, *, takes_turns=True):
    return shares.held(tenant, 0, takes_turns=takes_turns)


def at_once(shares, tenant, **options):
    """How many transactions the tenant can begin."""
    with ExitStack() as stack:
        for count in range(10):
            try:
                stack.enter_context(held(shares, tenant, **options))
            except ShareExhausted:
                return count
    raise AssertionError("There is no limit.")


def test_a_tenant_alone_gets_its_share_and_a_refused_try_counts_for_nothing(shares):
    assert [at_once(shares, BUSY) for _ in range(2)] == [3, 3]


def test_while_another_is_about_requests_run_one_at_a_time(shares, monkeypatch):
    assert (at_once(shares, LIGHT), at_once(shares, BUSY), at_once(shares, LIGHT)) == (3, 1, 1)

    monkeypatch.setattr(module, "REMEMBERED", 0)
    assert at_once(shares, BUSY) == 3


def test_a_flooding_tenant_rests_for_as_long_as_it_ran_but_only_while_another_is_about(shares, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(module, "monotonic", lambda: now[0])
    monkeypatch.setattr(module, "BRIEF", 10)
    with held(shares, BUSY), held(shares, BUSY):
        now[0] += 20
        with held(shares, BUSY):
            now[0] += 4
        assert at_once(shares, BUSY) == 1

        with held(shares, BUSY):
            at_once(shares, LIGHT)
            now[0] += 4
        now[0] += 3
        assert at_once(shares, BUSY) == 0
        now[0] += 1
        assert at_once(shares, BUSY) == 1


def test_workers_neither_take_turns_nor_make_others_do_so(shares):
    at_once(shares, LIGHT, takes_turns=False)

    assert (at_once(shares, BUSY), at_once(shares, LIGHT, takes_turns=False)) == (3, 3)


def test_nobody_waits_for_a_transaction_that_is_itself_stuck(shares, monkeypatch):
    monkeypatch.setattr(module, "BRIEF", 1e-9)
    at_once(shares, LIGHT)

    assert at_once(shares, BUSY) == 3


def test_the_busier_tenant_pauses_until_the_other_is_served(shares):
    with held(shares, BUSY) as busy_pauses, held(shares, BUSY), ThreadPoolExecutor(1) as threads:
        with held(shares, LIGHT) as light_pauses:
            threads.submit(light_pauses).result(LONG / 2)
            paused = threads.submit(busy_pauses)
            assert not wait([paused], 0.1).done

        assert wait([paused], LONG / 2).done


def test_it_pauses_no_longer_than_its_patience(shares, monkeypatch):
    monkeypatch.setattr(module, "PATIENCE", 0.01)
    with held(shares, BUSY) as pauses, held(shares, BUSY), ThreadPoolExecutor(1) as threads, held(shares, LIGHT):
        assert wait([threads.submit(pauses)], LONG / 2).done
