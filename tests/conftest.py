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
