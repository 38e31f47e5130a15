import gc

import pytest

# As the command sets it. Thousands of collected tests make each full collection slow.
gc.set_threshold(20_000, 20, 20)

pytest.register_assert_rewrite("tests.support")

pytest_plugins = [
    "tests.support.servers.postgres",
    "tests.support.servers.kafka",
    "tests.support.servers.kafka_mock",
    "tests.support.servers.clamav",
    "tests.support.servers.minio",
    "tests.support.fixtures",
    "tests.support.browser",
]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files with slow tests go first, or one core would finish them while the others stand idle."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)
