"""Real worker processes, a real broker and the example consumer, while relays and broker are killed."""

import json
import signal
import subprocess
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from cloudevents.core.bindings.kafka import KafkaMessage, from_binary_event

from examples.consumer.sources import read_kafka
from tests.outbox.events import approved, feed, send_all
from tests.support.commands import Running
from tests.support.company import ok
from tests.support.deployment import MASTER_KEY
from tests.support.policies import invoice_of
from tests.support.servers.kafka_jars import find_jars, find_java
from tests.workers.running import drain, eventually

DOCUMENTS = 2000


@pytest.mark.timeout(600)
def test_every_event_is_applied_once_and_in_order_while_relays_and_broker_are_killed(acme, kafka, topic, consumer):
    deployment = acme.deployment
    settings = {"database_url": deployment.url("worker"), "master_keys": MASTER_KEY, "scanner": "none"}
    settings |= {"storage_dir": deployment.folder, "kafka_bootstrap_servers": kafka.bootstrap_servers}

    def stream_count(condition):
        return deployment.sql(f"select count(*) from outbox_streams where destination = 'kafka' and {condition}")[0][0]

    def one_document(number):
        invoice = acme.erp.submits(invoice_of("100.00 SEK"))
        for approver in (acme.anna, acme.fia) if number % 40 == 0 else ():
            ok(approver.tries_to_approve(invoice.task_of(approver.ref)))

    with ExitStack() as stack, ThreadPoolExecutor(3) as threads:

        def relay():
            return stack.enter_context(Running("worker", kafka_topic=topic, **settings))

        relays, work = [relay(), relay()], threads.map(one_document, range(DOCUMENTS))
        eventually(lambda: stream_count("sent_sequence > 0") > DOCUMENTS // 10)
        kafka.kill()
        # With the broker gone, the relays die holding leases on events that may or may not have been stored.
        eventually(lambda: stream_count("claim_id is not null"))
        for each in relays:
            each.stop(signal.SIGKILL)
        relays, sent = [relay(), relay()], stream_count("sent_sequence > 0")
        kafka.start()
        eventually(lambda: stream_count("sent_sequence > 0") > sent and stream_count("claim_id is not null"))
        relays[0].stop(signal.SIGKILL)
        relay()
        list(work)
        # As if the dead relays' leases had run out. It also takes live ones from their holders, who then send repeats.
        deployment.sql("update outbox_streams set due_at = now() where due_at is not null")
        eventually(lambda: not deployment.sql("select from outbox_messages where published_at is null limit 1"))

    stored = deployment.sql("select id::text, document_id::text, document_event_sequence from outbox_events order by 3")

    def has_read(count):
        return lambda idle: idle and consumer.books.counts().total() >= count

    on_topic = len(kafka.read(topic))
    read_kafka(consumer, has_read(on_topic), topic, bootstrap_servers=kafka.bootstrap_servers)
    applied = consumer.books.run("select event_id, document_id, sequence from applied order by rowid")
    assert by_document(applied) == by_document(stored)
    assert len(by_document(applied)) == DOCUMENTS
    # No gap had to be filled and nothing was set aside, so the topic itself had them all, and in order.
    assert consumer.books.counts() == +Counter(applied=len(stored), duplicates=on_topic - len(stored))

    consumer.books.forget_bookmarks()
    read_kafka(consumer, has_read(2 * on_topic), topic, bootstrap_servers=kafka.bootstrap_servers)
    assert consumer.books.counts() == {"applied": len(stored), "duplicates": 2 * on_topic - len(stored)}
    assert len(consumer.books.run("select * from payables")) == DOCUMENTS // 40


def by_document(events):
    found = defaultdict(list)
    for event_id, document_id, sequence in events:
        found[document_id].append((sequence, event_id))
    return found


def test_kafkas_own_console_consumer_and_the_cloudevents_library_read_the_records(acme, db, kafka, topic, relay_to):
    approved(acme)
    drain(db)
    send_all(relay_to(kafka))
    told = [{name: value for name, value in each.items() if name != "position"} for each in feed(acme)["items"]]
    console = [find_java(), "-XX:TieredStopAtLevel=1", "-cp", f"{find_jars()}/*"]
    console += ["org.apache.kafka.tools.consumer.ConsoleConsumer", "--bootstrap-server", kafka.bootstrap_servers]

    printed = subprocess.run(
        [*console, "--topic", topic, "--from-beginning", "--max-messages", "8"], capture_output=True, timeout=120
    )
    events = [from_binary_event(KafkaMessage(each.headers, each.key, each.value)) for each in kafka.read(topic)]

    assert [json.loads(line) for line in printed.stdout.splitlines()] == told, printed.stderr
    assert [(each.get_id(), each.get_type(), each.get_data()) for each in events] == [
        (each["eventId"], each["eventType"], each) for each in told
    ]
