import pytest

from tests.deliveries.office import WITH_MAIL, workers
from tests.support.company import Company
from tests.support.deployment import deployed
from tests.support.servers.certificates import write_certificates
from tests.support.servers.mailpit import running_mailpit


@pytest.fixture(scope="session")
def worked_deployment(postgres_url):
    """Workers serve every tenant of a database, so they would take up other tests' work in the shared one."""
    with deployed(postgres_url) as deployment, deployment.database("worker") as deployment.worker_db:
        yield deployment


@pytest.fixture
def deployment(worked_deployment):
    yield worked_deployment
    worked_deployment.clock.reset()
    # Or the next test's workers would send what this one left waiting.
    worked_deployment.sql("update outbox_feeds set held = true; delete from jobs")


@pytest.fixture
def db(deployment):
    return deployment.worker_db


@pytest.fixture
def company(deployment):
    return Company(deployment, WITH_MAIL)


@pytest.fixture(scope="session")
def shared_mailpit(tmp_path_factory):
    with running_mailpit(tmp_path_factory.mktemp("mailpit")) as server:
        yield server


@pytest.fixture
def mailpit(shared_mailpit):
    shared_mailpit.take()
    return shared_mailpit


@pytest.fixture
def mail(db, mailpit):
    """Lets the workers do all that is due, and gives the mail that came of it."""

    def collect():
        workers(db, mailpit.smtp()).drain()
        return mailpit.take()

    return collect


@pytest.fixture
def work(db):
    """Does all that is due, with no mail server."""
    return workers(db).drain


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return write_certificates(tmp_path_factory.mktemp("certificates"))
