import pytest

pytest.register_assert_rewrite("tests.support")

pytest_plugins = [
    "tests.support.servers.postgres",
    "tests.support.servers.kafka",
    "tests.support.servers.kafka_mock",
    "tests.support.fixtures",
]
