from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from uuid import uuid4

import pytest

from app.db import shares as module
from app.db.shares import ShareExhausted, Shares

BUSY, LIGHT = uuid4(), uuid4()
LONG = 30


@pytest.fixture
def shares(monkeypatch):
    """The busy tenant has two transactions under way."""
    monkeypatch.setattr(module, "BRIEF", LONG)
    shares = Shares(most=2)
    with shares.held(BUSY, 0), shares.held(BUSY, 0):
        yield shares


def waits(shares, tenant):
    return shares.give_way(tenant, 0.2) <= 0


def test_a_tenant_holds_no_more_than_its_share_and_a_refused_try_counts_for_nothing(shares):
    with ExitStack() as stack:
        with pytest.raises(ShareExhausted):
            stack.enter_context(shares.held(BUSY, 0))
        stack.enter_context(shares.held(LIGHT, 0))
        stack.enter_context(shares.held(LIGHT, 0))

        assert not waits(shares, BUSY)


def test_the_busier_tenant_gives_way_for_as_long_as_its_patience_lasts(shares):
    assert not waits(shares, BUSY)
    with shares.held(LIGHT, 0):
        assert (waits(shares, BUSY), waits(shares, LIGHT)) == (True, False)


def test_it_goes_on_as_soon_as_the_other_is_served(shares):
    with ThreadPoolExecutor(1) as threads:
        with shares.held(LIGHT, 0):
            left = threads.submit(shares.give_way, BUSY, LONG)
            assert not wait([left], 0.1).done

        assert left.result() > 0


def test_nobody_waits_for_a_transaction_that_is_itself_stuck(shares, monkeypatch):
    monkeypatch.setattr(module, "BRIEF", 0)
    with shares.held(LIGHT, 0):
        assert not waits(shares, BUSY)
