"""Making events, and reading them back from the feed, a topic and the streams."""

import json
from uuid import UUID

from app.kernel.ids import new_id
from app.outbox.model import Aggregate, DocumentRef, Event
from app.outbox.service.publish import publish
from tests.support.company import ok
from tests.support.policies import invoice_of


def submitted(acme):
    """An invoice with two events, and three approvals to go."""
    return acme.erp.submits(invoice_of("18750.00 SEK"))


def approved(acme):
    """An invoice with eight events."""
    invoice = submitted(acme)
    for person in (acme.anna, acme.bo, acme.fia):
        person.approves(invoice)
    return invoice


def announce(db, acme, document, *members):
    """Events that no command makes, one for each dictionary of members."""
    about = DocumentRef(UUID(document.id), new_id(), "SUPPLIER_INVOICE", "erp", "test")
    events = [Event("attestation.test.noted", each) for each in members]
    db.run(UUID(acme.id), lambda tx: publish(tx, about, Aggregate("TEST", new_id(), 0), 0, events))


def feed(acme, **params):
    return ok(acme.erp.get("/events", **{"limit": 200} | params))


def envelopes(records, document):
    return [json.loads(record.value) for record in records if record.key.decode() == document.id]


def sequences(records, document):
    return [envelope["document"]["eventSequence"] for envelope in envelopes(records, document)]


def stream(acme, document):
    (row,) = acme.rows("outbox_streams", "destination = 'kafka' and document_id = %s", document.id)
    return row


def backlog(acme):
    """The unpublished events, as an operator sees them."""
    with acme.deployment.connect("operator") as operator:
        query = "select * from outbox_messages where tenant_id = %s and published_at is null order by position"
        return operator.execute(query, [acme.id]).fetchall()


def send_all(relay):
    while relay.step():
        pass
