"""The `postgres_url` fixture and the `slow` marker."""

import os
from contextlib import ExitStack

import pytest

from app.dev.postgres import BinariesUnavailable, embedded_postgres, scratch_dir
from tests.support.servers.missing import missing_server


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: starts Kafka or whole processes")


@pytest.fixture(scope="session")
def postgres_url():
    """A superuser's URL. Each xdist worker has its own server, unless ATTESTARY_TEST_DATABASE_URL names one."""
    if url := os.environ.get("ATTESTARY_TEST_DATABASE_URL"):
        yield url
        return
    with ExitStack() as stack:
        try:
            server = stack.enter_context(embedded_postgres(stack.enter_context(scratch_dir()), durable=False))
        except BinariesUnavailable as error:
            missing_server("PostgreSQL", str(error))
        yield server.url
