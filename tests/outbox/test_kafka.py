"""Delivery to a real broker."""

import gc
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import jsonschema
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic
from structlog.testing import capture_logs

from app.outbox.model import KAFKA
from app.outbox.service import delivery
from app.workers.kafka_producer import Producer
from app.workers.kafka_settings import KafkaSettings
from tests.outbox.events import announce, approved, backlog, envelopes, feed, send_all, sequences, stream, submitted
from tests.support.company import ok
from tests.support.published import SAMPLES, needs_samples
from tests.workers.running import drain, eventually, running, worker_threads

CLOUDEVENTS = SAMPLES / "cloudevents/cloudevents.json"
TRACE = "00-7d1c04e9b2a6483f9e50c8a31f6b2d77-5a90e1c47b3d6f28-01"


def headers_of(record):
    return {name: value.decode() for name, value in record.headers.items()}


def test_an_approval_reaches_kafka_in_order_and_as_the_feed_tells_it(acme, db, kafka, topic):
    with running(db, KafkaSettings(kafka.bootstrap_servers, topic)):
        invoice = submitted(acme)
        acme.anna.approves(invoice)
        acme.bo.approves(invoice)
        task = acme.fia.task_for(invoice)
        ok(acme.fia.post(f"/tasks/{task['taskId']}/approve", {}, etag=task["etag"], headers={"traceparent": TRACE}))
        records = kafka.read(topic, lambda records: len(records) >= 8)

    sent = envelopes(records, invoice)
    assert [event | {"position": n} for n, event in enumerate(sent, 1)] == feed(acme)["items"]
    assert sequences(records, invoice) == [1, 2, 3, 4, 5, 6, 7, 8]
    traces = []
    for record, event in zip(records, sent, strict=True):
        headers = headers_of(record)
        traces.append(headers.pop("traceparent"))
        assert headers == {
            "ce_specversion": "1.0",
            "ce_id": event["eventId"],
            "ce_type": event["eventType"],
            "ce_source": f"/attestary/tenants/{acme.id}",
            "ce_subject": invoice.id,
            "ce_time": event["occurredAt"],
            "content-type": "application/json",
        }
    assert traces[6:] == [TRACE, TRACE]
    assert all(re.fullmatch(r"00-(?!0+-)[0-9a-f]{32}-(?!0+-)[0-9a-f]{16}-00", trace) for trace in traces[:6])


@needs_samples
def test_a_record_fits_the_cloudevents_schema(acme, db, kafka, topic, relay_to):
    submitted(acme)
    drain(db)
    send_all(relay_to(kafka))
    schema = json.loads(CLOUDEVENTS.read_text())

    record = kafka.read(topic)[0]

    headers = headers_of(record)
    event = {name.removeprefix("ce_"): value for name, value in headers.items() if name.startswith("ce_")}
    event |= {"datacontenttype": headers["content-type"], "data": json.loads(record.value)}
    jsonschema.validate(event, schema, format_checker=jsonschema.FormatChecker())
    assert set(event) <= set(schema["properties"])


def test_kafka_added_later_gets_everything_and_the_backlog_shows_until_then(acme, db, kafka, topic, relay_to):
    invoice = approved(acme)
    announce(db, acme, invoice, *[{}] * 40)
    drain(db)
    assert backlog(acme) == []

    relay = relay_to(kafka)
    claims = relay.claim()
    assert len(backlog(acme)) == 48
    relay.settle(relay.send(claims))
    assert [row.position for row in backlog(acme)] == list(range(21, 49))
    send_all(relay)

    assert backlog(acme) == []
    assert sequences(kafka.read(topic), invoice) == list(range(1, 49))


def test_sasl_ssl_delivers_and_a_wrong_password_or_authority_only_delays(acme, db, kafka, topic):
    door = kafka.secure
    right = KafkaSettings(
        door.bootstrap_servers, topic, "SASL_SSL", door.mechanism, door.username, door.password, door.ca_file
    )
    invoice = submitted(acme)
    drain(db)

    with capture_logs() as logs:
        for wrong in (replace(right, sasl_password="not-the-password"), replace(right, ssl_ca_file=None)):
            before = stream(acme, invoice).attempt_count
            with running(db, wrong):
                eventually(lambda before=before: stream(acme, invoice).attempt_count > before)
    assert (kafka.read(topic), stream(acme, invoice).parked_at) == ([], None)
    assert "outbox_send_failed" in str(logs)
    assert "not-the-password" not in str(logs)

    with running(db, right):
        assert sequences(kafka.read(topic, lambda records: len(records) >= 2), invoice) == [1, 2]
    # A connection that was left open warns now, and not in some later test.
    gc.collect()


def test_the_holder_of_an_expired_lease_can_repeat_events_but_not_move_the_stream(acme, db, kafka, topic, relay_to):
    invoice = submitted(acme)
    drain(db)
    old, new, meet = relay_to(kafka), relay_to(kafka), Barrier(2, timeout=60)

    def stall_after_claiming():
        claims = old.claim()
        meet.wait()
        meet.wait()
        old.settle(old.send(claims))
        return claims[0].id

    with ThreadPoolExecutor(1) as pool, capture_logs() as logs:
        stalled = pool.submit(stall_after_claiming)
        meet.wait()
        acme.anna.approves(invoice)
        drain(db)
        assert new.claim() == []
        acme.deployment.clock.advance(seconds=delivery.LEASE.total_seconds())
        claims = new.claim()
        taken_over = stream(acme, invoice)
        meet.wait()
        assert stalled.result() != taken_over.claim_id

    assert stream(acme, invoice) == taken_over
    assert (taken_over.sent_sequence, taken_over.claim_id) == (0, claims[0].id)
    assert "outbox_lease_lost" in str(logs)

    new.settle(new.send(claims))

    done = stream(acme, invoice)
    assert (done.sent_sequence, done.claim_id, done.due_at) == (4, None, None)
    records = kafka.read(topic)
    assert sequences(records, invoice) == [1, 2, 1, 2, 3, 4]
    assert [(r.headers, r.value) for r in records[:2]] == [(r.headers, r.value) for r in records[2:4]]
    assert len(acme.events(invoice)) == 4


def test_scenario_9_a_stalled_relay_holds_up_only_its_own_documents(acme, db, kafka, topic, relay_to):
    clock = acme.deployment.clock
    clock.freeze()
    stuck = submitted(acme)
    drain(db)
    stalled = relay_to(kafka)
    claims = stalled.claim()

    with running(db, KafkaSettings(kafka.bootstrap_servers, topic)):
        acme.anna.approves(stuck)
        flowing = approved(acme)
        records = kafka.read(topic, lambda records: len(records) >= 8)
        assert (sequences(records, flowing), sequences(records, stuck)) == ([1, 2, 3, 4, 5, 6, 7, 8], [])

        clock.advance(seconds=delivery.LEASE.total_seconds())
        eventually(lambda: not backlog(acme))
    stalled.settle(stalled.send(claims))

    assert sequences(kafka.read(topic), stuck) == [1, 2, 3, 4, 1, 2]
    assert stream(acme, stuck).sent_sequence == 4


def test_scenario_10_approving_outlives_the_broker_and_the_backlog_follows(acme, db, kafka, topic):
    settings = KafkaSettings(kafka.bootstrap_servers, topic)
    with running(db, settings):
        invoice = submitted(acme)
        eventually(lambda: acme.rows("outbox_streams", "destination = 'kafka' and sent_sequence = 2"))
        kafka.stop()
        for person in (acme.anna, acme.bo, acme.fia):
            person.approves(invoice)
        assert invoice.state == "APPROVED"
        eventually(lambda: stream(acme, invoice).claim_id and feed(acme)["next"] == 8)

    # Stopping waits only briefly, so a relay that hung on its producer would still be here.
    assert worker_threads() == []
    left = stream(acme, invoice)
    assert (left.sent_sequence, left.claim_id, left.parked_at, len(backlog(acme))) == (2, None, None, 6)

    with running(db, settings):
        eventually(lambda: backlog(acme)[0].last_error_code == "KafkaConnectionError")
        kafka.start()
        eventually(lambda: not backlog(acme))

    assert sequences(kafka.read(topic), invoice) == [1, 2, 3, 4, 5, 6, 7, 8]


def test_an_event_the_broker_refuses_parks_only_its_document_until_a_replay(acme, db, kafka, topic, relay_to):
    admin = AdminClient({"bootstrap.servers": kafka.bootstrap_servers})
    admin.create_topics([NewTopic(topic, 1, config={"max.message.bytes": "20000"})])[topic].result(60)
    poisoned, innocent = submitted(acme), approved(acme)
    announce(db, acme, poisoned, {"padding": "x" * 30_000}, {})
    drain(db)
    relay = relay_to(kafka)

    def replay(document):
        body = {"destination": KAFKA, "documentId": document.id}
        return ok(acme.erp.post("/failed-deliveries/replay", body))["streams"]

    with capture_logs() as logs:
        send_all(relay)
    acme.anna.approves(poisoned)
    acme.deployment.clock.advance(hours=1)
    drain(db)

    assert relay.claim() == []
    records = kafka.read(topic)
    assert (sequences(records, poisoned), sequences(records, innocent)) == ([1, 2], [1, 2, 3, 4, 5, 6, 7, 8])
    assert [(row.partition_key, row.attempt_count, row.last_error_code) for row in backlog(acme)] == [
        (poisoned.id, 1, "MessageSizeTooLargeError")
    ] * 4
    parked = [entry["event_id"] for entry in logs if entry["event"] == "outbox_stream_parked"]
    assert parked == [acme.events(poisoned)[2]["eventId"]]

    (listed,) = ok(acme.erp.get("/failed-deliveries"))["items"]
    assert (listed["destination"], listed["state"], listed["eventId"]) == (KAFKA, "PARKED", parked[0])

    assert (replay(innocent), replay(poisoned)) == (0, 1)
    send_all(relay)
    again = stream(acme, poisoned)
    assert (again.sent_sequence, again.attempt_count, bool(again.parked_at)) == (2, 2, True)

    raised = ConfigEntry("max.message.bytes", "100000", incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[raised])
    admin.incremental_alter_configs([resource])[resource].result(60)
    # The broker applies the setting a moment after it has accepted it.
    eventually(lambda: replay(poisoned) and relay.step() and not backlog(acme))

    assert sequences(kafka.read(topic), poisoned) == [1, 2, 3, 4, 5, 6]
    done = stream(acme, poisoned)
    assert (done.attempt_count, done.last_error_code, done.parked_at) == (0, None, None)


def test_refused_events_are_singled_out_without_sending_each_neighbour_alone(
    acme, db, kafka, topic, relay_to, monkeypatch
):
    admin = AdminClient({"bootstrap.servers": kafka.bootstrap_servers})
    admin.create_topics([NewTopic(topic, 1, config={"max.message.bytes": "40000"})])[topic].result(60)
    invoices = [submitted(acme) for _ in range(16)]
    poisoned = [invoices[0], invoices[11]]
    for invoice in invoices:
        announce(db, acme, invoice, {"padding": "x" * 50_000} if invoice in poisoned else {}, {})
    drain(db)
    sizes, send = [], Producer.send
    monkeypatch.setattr(Producer, "send", lambda *given: sizes.append(len(given[1])) or send(*given))

    relay_to(kafka).step()

    records = kafka.read(topic)
    for invoice in invoices:
        expected = ([1, 2], True) if invoice in poisoned else ([1, 2, 3, 4], False)
        assert (sequences(records, invoice), bool(stream(acme, invoice).parked_at)) == expected
    assert sizes.count(1) <= 2 * len(poisoned)
