import pytest


@pytest.fixture
def deployment(own_deployment):
    """Workers serve every tenant of a database, so they would take up other tests' work in a shared one."""
    return own_deployment


@pytest.fixture
def db(deployment):
    with deployment.database("worker") as db:
        yield db
