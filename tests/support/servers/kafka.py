"""A real one-node Apache Kafka: the `kafka` fixture, and `kafka_broker()` for use outside pytest."""

import os
import random
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from app.dev.postgres.errors import last_lines
from tests.support.servers.certificates import write_certificates
from tests.support.servers.kafka_jars import KafkaUnavailable, find_jars, find_java
from tests.support.servers.kafka_records import Record, Until, read_topic
from tests.support.servers.missing import missing_server

_OVERRIDE = "ATTESTARY_TEST_KAFKA_BOOTSTRAP_SERVERS"
_START_SECONDS = 180


@dataclass(frozen=True)
class SecureListener:
    """A SASL_SSL way into the same broker."""

    bootstrap_servers: str
    ca_file: Path
    mechanism: str
    username: str
    password: str


class Broker:
    def __init__(self, folder: Path):
        self._java = [find_java(), "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{find_jars()}/*"]
        self._config, self._log = folder / "server.properties", folder / "server.log"
        self._process: subprocess.Popen | None = None
        self.bootstrap_servers, secure, controller = free_addresses(3)
        ca_file, keystore = write_certificates(folder)
        self.secure = SecureListener(secure, ca_file, "PLAIN", "attestary", secrets.token_hex(16))
        self._config.write_text(_properties(folder, self.bootstrap_servers, controller, self.secure, keystore))
        formatting = ["kafka.tools.StorageTool", "format", "-c", self._config, f"--cluster-id={secrets.token_hex(11)}"]
        result = subprocess.run([*self._java, *formatting], capture_output=True, text=True)
        if result.returncode != 0:
            raise RuntimeError(f"Kafka could not format its storage:\n{last_lines(result.stdout + result.stderr, 30)}")

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def start(self) -> None:
        """Start with the same ports and data, unless it is running."""
        if self._process and self._process.poll() is None:
            return
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*self._java, "kafka.Kafka", self._config], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + _START_SECONDS
        while "Kafka Server started" not in (output := self._log.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{last_lines(output, 30)}")
            time.sleep(0.1)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(60)
        self.kill()

    def kill(self) -> None:
        """Stop as in a crash."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def read(self, topic: str, until: Until | None = None, timeout: float = 60) -> list[Record]:
        return read_topic(self.bootstrap_servers, topic, until, timeout)


@dataclass(frozen=True)
class ExternalBroker:
    """A broker named in the environment. Tests that must control theirs are skipped."""

    bootstrap_servers: str

    @property
    def secure(self) -> SecureListener:
        pytest.skip(f"Kafka's SASL_SSL listener is not available: {_OVERRIDE} names a broker of your own.")

    def start(self) -> None:
        """It is always running."""

    def stop(self) -> None:
        pytest.skip(f"Kafka cannot be stopped: {_OVERRIDE} names a broker of your own.")

    kill = stop

    def read(self, topic: str, until: Until | None = None, timeout: float = 60) -> list[Record]:
        return read_topic(self.bootstrap_servers, topic, until, timeout)


@contextmanager
def kafka_broker() -> Iterator[Broker | ExternalBroker]:
    """A running broker whose data is deleted on leaving. Raises KafkaUnavailable where it cannot be had."""
    if address := os.environ.get(_OVERRIDE):
        yield ExternalBroker(address)
        return
    with tempfile.TemporaryDirectory(prefix="attestary-kafka-") as folder:
        broker = Broker(Path(folder))
        try:
            broker.start()
            yield broker
        finally:
            broker.kill()


@pytest.fixture(scope="session")
def kafka():
    with ExitStack() as stack:
        try:
            broker = stack.enter_context(kafka_broker())
        except KafkaUnavailable as error:
            missing_server("Kafka", str(error))
        yield broker


@pytest.fixture(autouse=True)
def _kafka_is_running(request):
    """A test that fails between stop() and start() must not fail all that follow."""
    if "kafka" in request.fixturenames:
        request.getfixturevalue("kafka").start()


@pytest.hookimpl(tryfirst=True)  # Before `-m` deselects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "kafka" in getattr(item, "fixturenames", ()):
            item.add_marker("slow")


def free_addresses(count: int) -> list[str]:
    # Below the range that the kernel hands out, or any connection could take a port while the broker is stopped.
    addresses = []
    for port in random.SystemRandom().sample(range(15000, 32000), 200):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            addresses.append(f"127.0.0.1:{port}")
        if len(addresses) == count:
            return addresses
    raise RuntimeError("There are no free loopback ports for Kafka.")


def _properties(folder: Path, plain: str, controller: str, secure: SecureListener, keystore: Path) -> str:
    login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://{plain},SASL_SSL://{secure.bootstrap_servers},CONTROLLER://{controller}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
        "log.dirs": folder / "data",
        "auto.create.topics.enable": "true",
        "num.partitions": 3,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "group.initial.rebalance.delay.ms": 0,
        "log.cleaner.dedupe.buffer.size": 4 * 2**20,  # The default is a third of the heap.
        "log.retention.ms": -1,  # Tests with an injected clock may send old timestamps.
        "sasl.enabled.mechanisms": secure.mechanism,
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{login} user_{secure.username}="{secure.password}";',
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
    }
    return "".join(f"{name}={value}\n" for name, value in settings.items())
