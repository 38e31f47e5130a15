"""The `faulty_kafka` fixture: librdkafka's mock cluster, which speaks the wire protocol and fails on request.

It neither removes an idempotent producer's duplicates nor serves the topic-creation API, and it keeps only the last
few megabytes of a partition. What depends on those belongs on the real broker.
"""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, c_char_p, c_int, c_int16, c_int32, c_size_t, c_void_p
from functools import cache
from importlib.metadata import files

import pytest

from tests.support.servers.kafka_jars import KafkaUnavailable
from tests.support.servers.kafka_records import Record, Until, read_topic
from tests.support.servers.missing import missing_server

# Error codes of the Kafka protocol. Clients retry the first three.
NOT_ENOUGH_REPLICAS = 19
MESSAGE_TOO_LARGE = 10
TOPIC_AUTHORIZATION_FAILED = 29

_BROKER = 1
_PRODUCE = 0
_AN_HOUR = 3600
_SIGNATURES = {
    "rd_kafka_conf_new": (c_void_p, []),
    "rd_kafka_conf_set": (c_int, [c_void_p, c_char_p, c_char_p, c_char_p, c_size_t]),
    "rd_kafka_new": (c_void_p, [c_int, c_void_p, c_char_p, c_size_t]),
    "rd_kafka_destroy": (None, [c_void_p]),
    "rd_kafka_err2str": (c_char_p, [c_int]),
    "rd_kafka_mock_cluster_new": (c_void_p, [c_void_p, c_int]),
    "rd_kafka_mock_cluster_destroy": (None, [c_void_p]),
    "rd_kafka_mock_cluster_bootstraps": (c_char_p, [c_void_p]),
    "rd_kafka_mock_topic_create": (c_int, [c_void_p, c_char_p, c_int, c_int]),
    "rd_kafka_mock_broker_set_down": (c_int, [c_void_p, c_int32]),
    "rd_kafka_mock_broker_set_up": (c_int, [c_void_p, c_int32]),
    "rd_kafka_mock_broker_error_stack_cnt": (c_int, [c_void_p, c_int32, c_int16, POINTER(c_size_t)]),
    # Variadic: a pair of error code and delay follows.
    "rd_kafka_mock_broker_push_request_error_rtts": (c_int, [c_void_p, c_int32, c_int16, c_size_t]),
}


class FaultyKafka:
    """One broker. Faults queue up, and each produce request takes the next one."""

    def __init__(self, library: ctypes.CDLL, cluster: int):
        self._library = library
        self._cluster: int | None = cluster
        self.bootstrap_servers: str = library.rd_kafka_mock_cluster_bootstraps(cluster).decode()

    def create_topic(self, topic: str, partitions: int = 3) -> None:
        self._call("topic_create", topic.encode(), partitions, 1)

    def read(self, topic: str, until: Until | None = None, timeout: float = 30) -> list[Record]:
        return read_topic(self.bootstrap_servers, topic, until, timeout)

    def fail_produce(self, error_code: int, times: int = 1) -> None:
        """Refuse the next produce requests and store nothing of them."""
        self._queue_fault(error_code, 0, times)

    def delay_ack(self, seconds: float, times: int = 1) -> None:
        """Store the next produce requests at once and answer late. Later answers on that connection wait too."""
        self._queue_fault(0, seconds, times)

    def withhold_ack(self, times: int = 1) -> None:
        """Store the next produce requests and leave them unanswered."""
        self.delay_ack(_AN_HOUR, times)

    @property
    def pending_faults(self) -> int:
        """How many queued faults no request has met yet."""
        count = c_size_t()
        self._call("broker_error_stack_cnt", _BROKER, _PRODUCE, ctypes.byref(count))
        return count.value

    def stop(self) -> None:
        """Drop every connection and refuse new ones."""
        self._call("broker_set_down", _BROKER)

    def start(self) -> None:
        self._call("broker_set_up", _BROKER)

    def close(self) -> None:
        cluster, self._cluster = self._cluster, None
        if cluster:
            self._library.rd_kafka_mock_cluster_destroy(cluster)

    def _queue_fault(self, error_code: int, seconds: float, times: int) -> None:
        for _ in range(times):
            delay = c_int(round(seconds * 1000))
            self._call("broker_push_request_error_rtts", _BROKER, _PRODUCE, 1, c_int(error_code), delay)

    def _call(self, name: str, *arguments) -> None:
        if self._cluster is None:  # The call would crash the interpreter.
            raise RuntimeError("This mock cluster is closed.")
        if code := getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments):
            raise RuntimeError(f"{name} failed: {self._library.rd_kafka_err2str(code).decode()}")


@contextmanager
def mock_kafka() -> Iterator[FaultyKafka]:
    library = _librdkafka()
    problem = ctypes.create_string_buffer(512)
    settings = library.rd_kafka_conf_new()
    library.rd_kafka_conf_set(settings, b"log_level", b"3", problem, len(problem))
    with ExitStack() as stack:
        if not (owner := library.rd_kafka_new(0, settings, problem, len(problem))):
            raise RuntimeError(f"librdkafka did not start: {problem.value.decode()}")
        stack.callback(library.rd_kafka_destroy, owner)
        if not (cluster := library.rd_kafka_mock_cluster_new(owner, 1)):
            raise RuntimeError("librdkafka could not start its mock cluster.")
        broker = FaultyKafka(library, cluster)
        stack.callback(broker.close)
        yield broker


@pytest.fixture
def faulty_kafka():
    """A fresh cluster for each test, so that no fault outlives the test that asked for it."""
    with ExitStack() as stack:
        try:
            broker = stack.enter_context(mock_kafka())
        except KafkaUnavailable as error:
            missing_server("Kafka's mock cluster", str(error))
        yield broker


@cache
def _librdkafka() -> ctypes.CDLL:
    bundled = [file for file in files("confluent-kafka") or [] if file.name.startswith("librdkafka")]
    if not bundled:
        raise KafkaUnavailable("confluent-kafka was not installed from a wheel, so it has no librdkafka of its own.")
    library = ctypes.CDLL(str(bundled[0].locate()))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
