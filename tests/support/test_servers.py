"""The test servers do what other tests rely on."""

import asyncio
import ssl
from contextlib import asynccontextmanager
from uuid import uuid4

import psycopg
import pytest
from aiokafka import AIOKafkaProducer, errors

from tests.support.servers.kafka import kafka_broker
from tests.support.servers.kafka_jars import KafkaUnavailable
from tests.support.servers.kafka_mock import NOT_ENOUGH_REPLICAS, TOPIC_AUTHORIZATION_FAILED
from tests.support.servers.missing import missing_server


@pytest.fixture
def topic():
    return f"test-{uuid4()}"


@asynccontextmanager
async def producer_for(broker, **options):
    producer = AIOKafkaProducer(bootstrap_servers=broker.bootstrap_servers, **options)
    try:
        await producer.start()
        yield producer
    finally:
        await producer.stop()


def send(broker, topic, value, *, record=None, **options):
    async def sending():
        async with asyncio.timeout(60), producer_for(broker, **options) as producer:
            await producer.send_and_wait(topic, value, **(record or {}))

    asyncio.run(sending())


def values(records):
    return sorted(record.value for record in records)


def sign_in(secure, **changes):
    return {
        "security_protocol": "SASL_SSL",
        "ssl_context": ssl.create_default_context(cafile=secure.ca_file),
        "sasl_mechanism": secure.mechanism,
        "sasl_plain_username": secure.username,
        "sasl_plain_password": secure.password,
        **changes,
    }


def test_the_database_url_is_a_superusers(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("SHOW is_superuser").fetchone() == ("on",)


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_server_skips_by_name_but_fails_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="Kafka is not available: no") as raised:
        missing_server("Kafka", "no Java")
    assert raised.type is outcome


def test_kafka_without_java_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.delenv("ATTESTARY_TEST_KAFKA_BOOTSTRAP_SERVERS", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KafkaUnavailable, match="Java 17"), kafka_broker():
        pass


def test_a_broker_named_in_the_environment_is_used_but_never_controlled(monkeypatch, faulty_kafka, topic):
    monkeypatch.setenv("ATTESTARY_TEST_KAFKA_BOOTSTRAP_SERVERS", faulty_kafka.bootstrap_servers)
    faulty_kafka.create_topic(topic)
    send(faulty_kafka, topic, b"theirs")
    with kafka_broker() as broker:
        assert values(broker.read(topic)) == [b"theirs"]
        with pytest.raises(pytest.skip.Exception, match="cannot be stopped"):
            broker.stop()
        with pytest.raises(pytest.skip.Exception, match="SASL_SSL"):
            _ = broker.secure


def test_kafka_creates_a_topic_and_gives_back_whole_records(kafka, topic):
    assert kafka.read(topic) == []

    send(kafka, topic, b"approved", record={"key": b"invoice", "headers": [("type", b"event")], "partition": 2})

    [record] = kafka.read(topic, until=bool)
    assert (record.key, record.value, record.headers) == (b"invoice", b"approved", {"type": b"event"})
    assert (record.partition, record.offset) == (2, 0)


def test_kafka_keeps_its_address_and_data_through_a_restart(kafka, topic):
    send(kafka, topic, b"1")

    kafka.stop()
    with pytest.raises(errors.KafkaConnectionError):
        send(kafka, topic, b"lost")
    kafka.start()

    send(kafka, topic, b"2", enable_idempotence=True)
    assert values(kafka.read(topic)) == [b"1", b"2"]


def test_the_secure_listener_needs_the_password_and_the_authority(kafka, topic):
    secure = kafka.secure
    with pytest.raises(errors.KafkaError):
        send(secure, topic, b"guessed", **sign_in(secure, sasl_plain_password="wrong"))
    with pytest.raises(errors.KafkaConnectionError):
        send(secure, topic, b"unverified", **sign_in(secure, ssl_context=ssl.create_default_context()))

    send(secure, topic, b"signed in", **sign_in(secure))

    assert values(kafka.read(topic)) == [b"signed in"]


def test_reading_fails_when_the_awaited_records_never_come(faulty_kafka, topic):
    faulty_kafka.create_topic(topic)
    with pytest.raises(AssertionError, match="held 0 records"):
        faulty_kafka.read(topic, until=bool, timeout=2)


def test_only_the_next_produce_requests_fail(faulty_kafka, topic):
    faulty_kafka.create_topic(topic)
    faulty_kafka.fail_produce(TOPIC_AUTHORIZATION_FAILED, times=2)
    assert faulty_kafka.pending_faults == 2

    for _ in range(2):
        with pytest.raises(errors.TopicAuthorizationFailedError):
            send(faulty_kafka, topic, b"refused")
    send(faulty_kafka, topic, b"stored")

    assert values(faulty_kafka.read(topic)) == [b"stored"]


def test_an_idempotent_producer_rides_out_passing_errors(faulty_kafka, topic):
    faulty_kafka.create_topic(topic)
    faulty_kafka.fail_produce(NOT_ENOUGH_REPLICAS, times=3)

    send(faulty_kafka, topic, b"once", enable_idempotence=True)

    assert faulty_kafka.pending_faults == 0
    assert values(faulty_kafka.read(topic)) == [b"once"]


def test_a_record_whose_acknowledgement_is_withheld_is_stored_all_the_same(faulty_kafka, topic):
    faulty_kafka.create_topic(topic)
    faulty_kafka.withhold_ack()

    with pytest.raises(errors.RequestTimedOutError):
        send(faulty_kafka, topic, b"in doubt", request_timeout_ms=2000)

    assert values(faulty_kafka.read(topic)) == [b"in doubt"]


def test_a_delayed_acknowledgement_arrives_in_the_end(faulty_kafka, topic):
    faulty_kafka.create_topic(topic)
    faulty_kafka.delay_ack(0.2)

    send(faulty_kafka, topic, b"late")

    assert faulty_kafka.pending_faults == 0
    assert values(faulty_kafka.read(topic)) == [b"late"]


def test_the_faulty_broker_goes_down_and_comes_back_with_its_records(faulty_kafka, topic):
    faulty_kafka.create_topic(topic)
    send(faulty_kafka, topic, b"1")

    faulty_kafka.stop()
    with pytest.raises(errors.KafkaConnectionError):
        send(faulty_kafka, topic, b"lost")
    faulty_kafka.start()

    send(faulty_kafka, topic, b"2")
    assert values(faulty_kafka.read(topic)) == [b"1", b"2"]
