import pytest

from tests.support.paying import paying_company


@pytest.fixture(scope="module")
def acme(shared_deployment):
    """One tenant for a module, where each test minds its own documents."""
    return paying_company(shared_deployment)
