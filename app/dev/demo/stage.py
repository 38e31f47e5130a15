"""A deployment that lasts as long as one run of `attestary demo`."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from app.dev.client import Client
from app.dev.folder import Secrets
from app.dev.issuer import DevIssuer
from app.dev.logins import Logins, drop_logins, prepare_database
from app.dev.postgres import embedded_postgres, scratch_dir
from app.dev.serving import private_api, with_development_defaults
from app.kernel.clock import system_clock
from app.wiring.database import connect
from app.wiring.errors import CannotRun
from app.wiring.settings import Settings
from app.wiring.signals import wait_while
from app.wiring.workers import running_workers

_PATIENCE_SECONDS = 45
_STREAM = """
    select sent_sequence, last_error_code from outbox_streams where destination = 'kafka' and document_id = %s
"""


@dataclass(frozen=True, slots=True)
class Stage:
    client: Client
    logins: Logins

    def wait_for_feed(self, document_id: str) -> int:
        """The number of the document's events, once all of them have their positions."""
        query = "select count(*), count(position) from outbox_events where document_id = %s"
        deadline, stored, placed = time.monotonic() + _PATIENCE_SECONDS, 0, 0
        with connect(self.logins.operator) as operator:

            def is_behind() -> bool:
                nonlocal stored, placed
                stored, placed = operator.execute(query, [document_id]).fetchall()[0]
                return placed < stored and time.monotonic() < deadline

            wait_while(is_behind)
        if placed < stored:
            raise CannotRun(f"The events did not reach the feed in {_PATIENCE_SECONDS} seconds. See the log above.")
        return stored

    def wait_for_kafka(self, document_id: str, events: int) -> None:
        deadline, sent, cause = time.monotonic() + _PATIENCE_SECONDS, 0, None
        with connect(self.logins.operator) as operator:

            def is_behind() -> bool:
                nonlocal sent, cause
                sent, cause = operator.execute(_STREAM, [document_id]).fetchone() or (0, None)
                return sent < events and time.monotonic() < deadline

            wait_while(is_behind)
        if sent < events:
            raise CannotRun(
                f"Kafka took {sent} of {events} events in {_PATIENCE_SECONDS} seconds ({cause or 'no answer'}). "
                "Check the broker and the ATTESTARY_KAFKA_* variables, or unset them."
            )


@contextmanager
def staged(settings: Settings) -> Iterator[Stage]:
    keys = Secrets(login_prefix=f"attestary_demo_{secrets.token_hex(4)}")
    issuer = DevIssuer(None, system_clock)
    with ExitStack() as stack:
        settings = with_development_defaults(settings, issuer, keys, stack.enter_context(scratch_dir()))
        if settings.database_url:
            owner_url = settings.database
            stack.callback(drop_logins, owner_url, keys)
        else:
            owner_url = stack.enter_context(embedded_postgres(stack.enter_context(scratch_dir()), durable=False)).url
        logins = prepare_database(owner_url, keys)
        stack.enter_context(running_workers(settings.logged_in_as(logins.worker)))
        yield Stage(stack.enter_context(private_api(settings.logged_in_as(logins.app), issuer)), logins)
