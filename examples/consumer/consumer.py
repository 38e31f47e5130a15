"""Applying each event once and in its document's order, however it is delivered."""

import hashlib
import logging
from collections.abc import Iterable, Mapping
from uuid import UUID

from pydantic import ValidationError

from app.client import Client, ClientError, Event

from .books import Books

log = logging.getLogger("consumer")


class Consumer:
    def __init__(self, books: Books, client: Client) -> None:
        self.books, self.client = books, client
        self._tenant_id = UUID(client.request("GET", "/me").json()["tenantId"])

    def take(self, envelopes: Iterable[Event | bytes], bookmarks: Mapping[str, int]) -> None:
        """The effects, the memory of them and the place in the source commit together, so a crash repeats nothing."""
        with self.books.transaction():
            for envelope in envelopes:
                if event := envelope if isinstance(envelope, Event) else self._parsed(envelope):
                    self._receive(event)
            for name, value in bookmarks.items():
                self.books.set_bookmark(name, value)
        self._fill_gaps()

    def _parsed(self, envelope: bytes) -> Event | None:
        try:
            return Event.model_validate_json(envelope)
        except ValidationError:
            self._quarantine(hashlib.sha256(envelope).hexdigest(), "unreadable", envelope.decode(errors="replace"))
            return None

    def _receive(self, event: Event) -> None:
        event_id, document_id, sequence = str(event.event_id), str(event.document.id), event.document.event_sequence
        if event.tenant_id != self._tenant_id:
            self.books.count("of other tenants")
        elif any(self.books.run(f"select 1 from {table} where event_id = ?", event_id) for table in _KNOWN):
            self.books.count("duplicates")
        elif sequence <= (last := self._last_sequence(document_id)):
            self._quarantine(event_id, "old-sequence", event.model_dump_json())
        elif sequence > last + 1:
            self.books.run(
                "insert into waiting values (?, ?, ?, ?)", event_id, document_id, sequence, event.model_dump_json()
            )
            self.books.count("ahead of their turn")
        else:
            self._apply(event)
            self._wake(document_id)

    def _wake(self, document_id: str) -> None:
        waiting = "select event_id, sequence, envelope from waiting where document_id = ? order by sequence"
        for event_id, sequence, envelope in self.books.run(waiting, document_id):
            if sequence > (last := self._last_sequence(document_id)) + 1:
                return
            self.books.run("delete from waiting where event_id = ?", event_id)
            if sequence <= last:
                self._quarantine(event_id, "old-sequence", envelope)
            else:
                self._apply(Event.model_validate_json(envelope))

    def _fill_gaps(self) -> None:
        """A document whose gap cannot be filled now stays blocked, and is tried again after the next batch."""
        last_waiting = "select document_id, max(sequence) from waiting group by document_id"
        for document_id, last in self.books.run(last_waiting):
            try:
                events = list(self.client.document_events(document_id, self._last_sequence(document_id)))
            except ClientError as error:
                log.warning("The gap in document %s is still open: %s", document_id, error)
                continue
            with self.books.transaction():
                for event in events:
                    if self._last_sequence(document_id) < event.document.event_sequence < last:
                        self._receive(event)
                if self._last_sequence(document_id) >= last:
                    self.books.count("gaps filled")

    def _apply(self, event: Event) -> None:
        """Replace the `match` with your own effect. A type or version that it does not know only takes its number."""
        document = event.document
        match event.event_type, event.event_version:
            case "attestation.workflow.approved", 1:
                payable = str(document.id), document.external_ref, str(document.version_id), str(event.event_id)
                # After a restore, a document can be approved again with no `superseded` in between.
                self.books.run("insert or replace into payables values (?, ?, ?, ?)", *payable)
            case "attestation.workflow.superseded", 1:
                self.books.run("delete from payables where document_id = ?", str(document.id))
        self.books.run(
            "insert into applied values (?, ?, ?)", str(event.event_id), str(document.id), document.event_sequence
        )
        self.books.count("applied")

    def _quarantine(self, event_id: str, reason: str, envelope: str) -> None:
        if self.books.run("insert or ignore into quarantine values (?, ?, ?) returning 1", event_id, reason, envelope):
            log.warning("Event %s is in quarantine: %s", event_id, reason)
            self.books.count("quarantined")

    def _last_sequence(self, document_id: str) -> int:
        return int(
            self.books.run("select ifnull(max(sequence), 0) from applied where document_id = ?", document_id)[0][0]
        )


_KNOWN = ("applied", "waiting", "quarantine")
