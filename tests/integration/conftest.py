from contextlib import ExitStack, closing

import pytest

from app.client import Client
from examples.consumer.books import Books
from examples.consumer.consumer import Consumer
from tests.outbox.conftest import db, deployment, relay_to, topic

__all__ = ["db", "deployment", "relay_to", "topic"]


@pytest.fixture
def client_of(company):
    with ExitStack() as stack:
        url = str(company.http.base_url)
        yield lambda ref, **options: stack.enter_context(
            Client(url, company.slug, company.deployment.token(ref), **options)
        )


@pytest.fixture
def consumer(client_of, tmp_path):
    with closing(Books(tmp_path / "books.sqlite")) as books:
        yield Consumer(books, client_of("erp"))
