import pytest

from tests.attachments.files import scanning_api


@pytest.fixture(scope="session")
def api_with_scanner(shared_deployment):
    with scanning_api(shared_deployment) as http:
        yield http


@pytest.fixture
def guarded(acme, api_with_scanner):
    """Acme, on an API that expects a scanner. Nothing is scanned until a test calls `work`."""
    return acme.through(api_with_scanner)
