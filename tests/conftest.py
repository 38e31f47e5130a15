import pytest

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
