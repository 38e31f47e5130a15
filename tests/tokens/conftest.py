import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from app.authz.tokens import TokenVerifier
from app.authz.tokens.key_cache import FETCH_TASK
from tests.support.key_server import KeyServer


class MovableClock:
    def __init__(self):
        self.now = datetime(2027, 1, 4, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **period):
        self.now += timedelta(**period)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def clock():
    return MovableClock()


@pytest.fixture
def server(clock):
    with KeyServer(clock) as running:
        yield running


@pytest.fixture
async def trusting(clock):
    made = []

    def make(*issuers, platform_issuer=None, static_keys=None):
        made.append(TokenVerifier(issuers, platform_issuer=platform_issuer, clock=clock, static_keys=static_keys))
        return made[-1]

    yield make
    for verifier in made:
        await verifier.aclose()


@pytest.fixture
def verifier(trusting, server):
    return trusting(server.issuer())


@pytest.fixture
def refreshed():
    """Waits for the fetches under way, and starts none."""

    async def wait():
        await asyncio.gather(*(task for task in asyncio.all_tasks() if task.get_name() == FETCH_TASK))

    return wait
