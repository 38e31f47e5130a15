import os

import pytest

from tests.reconcile.operating import Operator
from tests.support.company import Company
from tests.support.deployment import deployed
from tests.support.policies import step, template


@pytest.fixture(scope="session")
def quiet_deployment(postgres_url):
    """Apart from the one that all tests share, whose queues these tests would have to work off."""
    with deployed(postgres_url) as deployment:
        yield deployment


@pytest.fixture
def deployment(quiet_deployment):
    yield quiet_deployment
    quiet_deployment.clock.reset()


@pytest.fixture
def acme(deployment):
    """Anna approves everything, within two days."""
    company = Company(deployment)
    only = step("one", "anna", deadline={"basis": "ACTIVATED_AT", "after": "P2D"})
    company.publishes(template(only))
    return company


@pytest.fixture
def operator(deployment, monkeypatch):
    for name in [name for name in os.environ if name.startswith("ATTESTARY_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)
    return Operator(deployment)
