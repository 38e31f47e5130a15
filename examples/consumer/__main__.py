"""python -m examples.consumer --help"""

import argparse
import logging
import os
import sys
from contextlib import closing, suppress
from pathlib import Path

from aiokafka.errors import KafkaError

from app.client import Client, ClientError

from .books import Books
from .consumer import Consumer
from .observing import export_spans, serve_metrics
from .sources import read_feed, read_kafka


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep a table of what may be paid. The token is ATTESTARY_TOKEN.")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--tenant", required=True)
    parser.add_argument("--books", type=Path, default=Path("books.sqlite"), help="the consumer's own database")
    parser.add_argument("--kafka", metavar="HOST:PORT", help="read the topic, and not the feed")
    parser.add_argument("--topic", default="attestation.events.v1")
    parser.add_argument("--replay", action="store_true", help="read from the start again")
    parser.add_argument("--once", action="store_true", help="stop after a second with nothing new")
    parser.add_argument("--metrics-port", type=int, metavar="PORT", help="serve /metrics there, on loopback")
    given = parser.parse_args()
    token = os.environ.get("ATTESTARY_TOKEN") or parser.error("Set ATTESTARY_TOKEN to an integration's access token.")
    logging.basicConfig(format="%(message)s")

    def stop(idle: bool) -> bool:
        return given.once and idle

    with closing(Books(given.books)) as books, Client(given.url, given.tenant, token) as client:
        export_spans()
        if given.metrics_port:
            serve_metrics(given.books, given.metrics_port)
        if given.replay:
            books.forget_bookmarks()
        try:
            with suppress(KeyboardInterrupt):
                consumer = Consumer(books, client)
                if given.kafka:
                    read_kafka(consumer, stop, given.topic, bootstrap_servers=given.kafka)
                else:
                    read_feed(consumer, stop)
        except (ClientError, KafkaError) as error:
            sys.exit(str(error))
        finally:
            for name, value in books.counts().items():
                print(f"{value:>8} {name}")


if __name__ == "__main__":
    main()
