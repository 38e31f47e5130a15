"""Where events come from. Each source goes on from the bookmark in the consumer's own database."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition

from app.client import Conflict

from .consumer import Consumer, log
from .observing import processing

# Asked after each batch, with whether that batch was empty.
Stop = Callable[[bool], bool]
_IDLE_SECONDS = 1.0


def read_feed(consumer: Consumer, stop: Stop) -> None:
    books = consumer.books
    while True:
        try:
            page = consumer.client.events(books.bookmark("feed") or 0, epoch=books.bookmark("epoch"))
        except Conflict as conflict:
            if conflict.code != "epoch-changed":
                raise
            after = conflict.facts["resumeAfter"]
            log.warning("The server was restored from a backup. Reconcile what you read beyond position %s.", after)
            consumer.take([], {"feed": after, "epoch": conflict.facts["streamEpoch"]})
            continue
        consumer.take(page.items, {"feed": page.next, "epoch": page.stream_epoch})
        if stop(not page.items):
            return
        if not page.items:
            time.sleep(_IDLE_SECONDS)


def read_kafka(consumer: Consumer, stop: Stop, topic: str, **options: Any) -> None:
    """`options` go to AIOKafkaConsumer: `bootstrap_servers`, and whatever TLS or SASL needs."""
    asyncio.run(_read_kafka(consumer, stop, topic, options))


async def _read_kafka(consumer: Consumer, stop: Stop, topic: str, options: dict[str, Any]) -> None:
    def name(partition: TopicPartition) -> str:
        return f"{partition.topic}/{partition.partition}"

    # Without a group this process gets every partition, and Kafka stores no offsets that could disagree with ours.
    kafka = AIOKafkaConsumer(topic, group_id=None, enable_auto_commit=False, auto_offset_reset="earliest", **options)
    async with kafka:
        for partition in kafka.assignment():
            if (offset := consumer.books.bookmark(name(partition))) is not None:
                kafka.seek(partition, offset)
        while True:
            batches = await kafka.getmany(timeout_ms=int(_IDLE_SECONDS * 1000), max_records=500)
            with processing(record for records in batches.values() for record in records):
                consumer.take(
                    [record.value or b"" for records in batches.values() for record in records],
                    {name(partition): records[-1].offset + 1 for partition, records in batches.items()},
                )
            if stop(not batches):
                return
