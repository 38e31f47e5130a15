import pytest

from tests.support.company import Company
from tests.support.deployment import deployed
from tests.support.policies import standard_template
from tests.support.servers.receiver import receiving


@pytest.fixture(scope="session")
def shared_deployment(postgres_url):
    with deployed(postgres_url) as deployment:
        yield deployment


@pytest.fixture
def deployment(shared_deployment):
    """Shared by the whole session, so other tests' tenants are in it too."""
    yield shared_deployment
    shared_deployment.clock.reset()


@pytest.fixture
def own_deployment(postgres_url):
    """For a test that needs a database to itself."""
    with deployed(postgres_url) as deployment:
        yield deployment


@pytest.fixture
def clock(deployment):
    return deployment.clock


@pytest.fixture
def company(deployment):
    """A fresh tenant with its people, and no policy."""
    return Company(deployment)


@pytest.fixture
def acme(company):
    """A fresh tenant with the standard three-step template published."""
    company.publishes(standard_template())
    return company


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver
