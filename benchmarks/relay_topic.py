"""The benchmark's topic, and what a consumer finds in it."""

import json
import secrets
import syslog
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

PARTITIONS = 3
# Above the producer's batches and below its own limit, so that it is the broker that refuses a larger event.
LARGEST_BYTES = 300_000
_PATIENCE_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Arrivals:
    # Each document's event ids, in the order of their first arrival.
    streams: dict[str, list[str]]
    repeats: int
    # For each first arrival, in seconds since 1970: the time of its command, and when the broker stored it.
    times: list[tuple[float, float]]


class Topic:
    """Making one creates it."""

    def __init__(self, servers: str) -> None:
        self.servers, self.name = servers, f"bench-{secrets.token_hex(6)}"
        config = {"max.message.bytes": str(LARGEST_BYTES), "message.timestamp.type": "LogAppendTime"}
        admin = AdminClient({"bootstrap.servers": servers, "log_level": syslog.LOG_WARNING})
        admin.create_topics([NewTopic(self.name, PARTITIONS, config=config)])[self.name].result(_PATIENCE_SECONDS)

    def arrivals(self) -> Arrivals:
        streams: defaultdict[str, list[str]] = defaultdict(list)
        times, repeats = [], 0
        for value, stored_at in self._records():
            event = json.loads(value)
            stream = streams[event["document"]["id"]]
            if event["eventId"] in stream:
                repeats += 1
            else:
                stream.append(event["eventId"])
                times.append((datetime.fromisoformat(event["occurredAt"]).timestamp(), stored_at))
        return Arrivals(dict(streams), repeats, times)

    def _records(self) -> Iterator[tuple[bytes, float]]:
        settings = {"group.id": self.name, "enable.auto.commit": False, "enable.partition.eof": True}
        unfinished = set(range(PARTITIONS))
        with closing(Consumer({"bootstrap.servers": self.servers, **settings})) as consumer:
            consumer.assign([TopicPartition(self.name, number, OFFSET_BEGINNING) for number in unfinished])
            while unfinished:
                if (message := consumer.poll(_PATIENCE_SECONDS)) is None:
                    raise RuntimeError(f"The broker gave the consumer nothing for {_PATIENCE_SECONDS} s.")
                if (error := message.error()) is None:
                    yield message.value() or b"", message.timestamp()[1] / 1000
                elif error.code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
                else:
                    raise KafkaException(error)
