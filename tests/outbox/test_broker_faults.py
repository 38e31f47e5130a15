"""Faults that a real broker cannot be told to have."""

import gc
import socket
import subprocess
import sys
from datetime import timedelta

import pytest

from app.outbox.service import delivery
from app.workers.kafka_settings import KafkaSettings
from app.workers.relay import ATTEMPTS
from tests.outbox.events import backlog, envelopes, send_all, sequences, stream, submitted
from tests.support.company import ok
from tests.support.servers.kafka_mock import MESSAGE_TOO_LARGE, NOT_ENOUGH_REPLICAS, TOPIC_AUTHORIZATION_FAILED
from tests.workers.running import PATIENCE, drain, running, worker_threads

# By their codes in the Kafka protocol. The client has no name for the last.
LASTING = {"invalid-timestamp": 32, "invalid-record": 87}

WORKER = """
import sys
from app.db.database import Database
from app.workers.kafka_settings import KafkaSettings
from app.workers.supervisor import Workers
Workers(Database(input()), kafka=KafkaSettings(*sys.argv[1:]), handlers={}).start()
sys.stdin.read()
"""


@pytest.fixture
def broker(faulty_kafka, topic):
    faulty_kafka.create_topic(topic, partitions=1)
    return faulty_kafka


@pytest.fixture
def invoice(acme, db):
    invoice = submitted(acme)
    drain(db)
    return invoice


def test_scenario_11_an_unacknowledged_event_is_not_marked_sent(acme, invoice, broker, topic, relay_to, clock):
    broker.withhold_ack()
    command = [sys.executable, "-c", WORKER, broker.bootstrap_servers, topic]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as worker:
        try:
            print(acme.deployment.url("worker"), file=worker.stdin, flush=True)
            broker.read(topic, lambda records: len(records) >= 1, timeout=60)
        finally:
            worker.kill()

    assert sequences(broker.read(topic), invoice) == [1]
    assert (stream(acme, invoice).sent_sequence, len(backlog(acme))) == (0, 2)

    clock.advance(seconds=delivery.LEASE.total_seconds())
    send_all(relay_to(broker))

    first, second = (event["eventId"] for event in acme.events(invoice))
    assert [event["eventId"] for event in envelopes(broker.read(topic), invoice)] == [first, first, second]
    assert backlog(acme) == []


def test_a_send_that_times_out_may_have_arrived_and_is_repeated(acme, invoice, broker, topic, relay_to, clock):
    broker.withhold_ack()
    relay_to(broker, send_seconds=2).step()

    left = stream(acme, invoice)
    assert (left.sent_sequence, left.last_error_code, left.parked_at) == (0, "AcknowledgementTimeout", None)

    clock.advance(seconds=1)
    send_all(relay_to(broker))
    assert sequences(broker.read(topic), invoice) == [1, 1, 2]


def test_a_passing_error_keeps_the_order(acme, invoice, broker, topic, relay_to):
    broker.fail_produce(NOT_ENOUGH_REPLICAS, times=3)

    send_all(relay_to(broker))

    assert (broker.pending_faults, backlog(acme)) == (0, [])
    assert sequences(broker.read(topic), invoice) == [1, 2]


def test_a_missing_right_parks_nothing_and_is_tried_ever_more_seldom(acme, invoice, broker, topic, relay_to, clock):
    clock.freeze()
    broker.fail_produce(TOPIC_AUTHORIZATION_FAILED, times=8)
    relay, waits = relay_to(broker), []

    for _ in range(8):
        relay.settle(relay.send(relay.claim()))
        assert relay.claim() == []
        waits.append((stream(acme, invoice).due_at - clock()) / timedelta(seconds=1))
        clock.advance(seconds=waits[-1])

    assert waits == [0.25, 0.5, 1, 2, 4, 8, 15, 15]
    assert {(row.attempt_count, row.last_error_code) for row in backlog(acme)} == {(8, "TopicAuthorizationFailedError")}
    send_all(relay)
    assert sequences(broker.read(topic), invoice) == [1, 2]


@pytest.mark.parametrize("error", LASTING.values(), ids=LASTING)
def test_any_error_that_one_event_keeps_meeting_parks_it(acme, invoice, broker, topic, relay_to, clock, error):
    # Each attempt is made twice: in its batch, and then alone.
    broker.fail_produce(error, times=2 * ATTEMPTS)
    relay, states = relay_to(broker), []

    for _ in range(ATTEMPTS):
        relay.settle(relay.send(relay.claim()))
        states += [each["state"] for each in ok(acme.erp.get("/failed-deliveries"))["items"]]
        clock.advance(minutes=1)

    assert states == ["RETRYING"] * (ATTEMPTS - 1) + ["PARKED"]
    assert (relay.claim(), broker.pending_faults) == ([], 0)
    assert ok(acme.wanda.post("/failed-deliveries/replay", {})) == {"streams": 1}
    send_all(relay)
    assert sequences(broker.read(topic), invoice) == [1, 2]


def test_a_batch_that_is_too_large_parks_none_of_its_events(acme, db, invoice, broker, topic, relay_to):
    second = submitted(acme)
    drain(db)
    broker.fail_produce(MESSAGE_TOO_LARGE)

    send_all(relay_to(broker))

    assert (broker.pending_faults, backlog(acme)) == (0, [])
    records = broker.read(topic)
    assert sequences(records, invoice) == sequences(records, second) == [1, 2]


@pytest.mark.parametrize("protocol", ["PLAINTEXT", "SSL"])
def test_stopping_hangs_up_on_a_broker_that_never_answers(acme, db, invoice, protocol):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        with running(db, KafkaSettings(f"127.0.0.1:{silent.getsockname()[1]}", security_protocol=protocol)):
            connection, _ = silent.accept()
        with connection:
            connection.settimeout(PATIENCE)
            while connection.recv(4096):
                pass
    gc.collect()  # A connection that was only dropped warns here.

    assert worker_threads() == []
    left = stream(acme, invoice)
    assert (left.sent_sequence, left.claim_id, left.attempt_count) == (0, None, 0)
