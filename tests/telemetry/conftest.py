import pytest

from tests.deliveries.office import WITH_MAIL
from tests.support.company import Company
from tests.support.deployment import deployed


@pytest.fixture(scope="package")
def watched_deployment(postgres_url):
    """The gauges cover every tenant of a database, so these tests have one to themselves."""
    with deployed(postgres_url) as deployment, deployment.database("worker") as deployment.worker_db:
        yield deployment


@pytest.fixture
def deployment(watched_deployment):
    yield watched_deployment
    watched_deployment.clock.reset()


@pytest.fixture
def db(deployment):
    return deployment.worker_db


@pytest.fixture
def company(deployment):
    return Company(deployment, WITH_MAIL)
