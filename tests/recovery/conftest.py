import pytest

from tests.support.deployment import deployed


@pytest.fixture(scope="package")
def site(postgres_url):
    """Not the shared deployment: a backup would take in every other test's tenants."""
    with deployed(postgres_url) as deployment:
        yield deployment
