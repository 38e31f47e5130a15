"""Reading a topic back, with another client library than the one the product sends with."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition


@dataclass(frozen=True)
class Record:
    key: bytes | None
    value: bytes | None
    headers: dict[str, bytes | None]
    partition: int
    offset: int


Until = Callable[[list[Record]], bool]


def read_topic(bootstrap_servers: str, topic: str, until: Until | None, timeout: float) -> list[Record]:
    """Every record from the topic's start, in each partition's order, once `until` accepts them.

    It always reads to the end, so a duplicate behind the awaited record is seen. A topic that does not exist is empty.
    """
    deadline = time.monotonic() + timeout
    settings = {
        "bootstrap.servers": bootstrap_servers,
        "group.id": "attestary-tests",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "fetch.wait.max.ms": 50,
        "logger": logging.getLogger(__name__),
    }
    consumer = Consumer(settings)
    records: list[Record] = []
    partitions: list[int] = []
    unfinished: set[int] = set()
    try:
        while time.monotonic() < deadline:
            if not partitions:
                # Asking for all topics, since asking for this one could create it.
                found = consumer.list_topics(timeout=timeout).topics.get(topic)
                partitions = list(found.partitions) if found else []
                unfinished = set(partitions)
                consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])
            for message in consumer.consume(1000, timeout=0.05):
                if message.error() is None:
                    records.append(_record(message))
                    unfinished.add(message.partition())
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
                else:
                    raise KafkaException(message.error())
            if not unfinished and (until is None or until(records)):
                return records
    finally:
        consumer.close()
    raise AssertionError(f"After {timeout} s, {topic} held {len(records)} records, not those awaited: {records[-5:]}")


def _record(message) -> Record:
    return Record(message.key(), message.value(), dict(message.headers() or []), message.partition(), message.offset())
