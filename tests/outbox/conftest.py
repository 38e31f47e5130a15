import secrets
from contextlib import ExitStack, closing
from threading import Event

import pytest

from app.workers.kafka_settings import KafkaSettings
from app.workers.relay import Relay
from tests.workers.conftest import db, deployment

__all__ = ["db", "deployment"]


@pytest.fixture
def topic():
    return f"events-{secrets.token_hex(6)}"


@pytest.fixture
def relay_to(db, topic):
    """Makes relays that the test moves step by step."""
    with ExitStack() as stack:

        def make(broker, **options):
            relay = Relay(db, KafkaSettings(broker.bootstrap_servers, topic), Event(), **options)
            return stack.enter_context(closing(relay))

        yield make
