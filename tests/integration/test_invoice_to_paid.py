import pytest

from app.client import Conflict
from app.workers.kafka_settings import KafkaSettings
from examples.consumer.sources import read_kafka
from tests.support.paying import IBAN
from tests.support.policies import invoice_of
from tests.workers.running import eventually, running


def test_an_invoice_is_submitted_approved_consumed_released_and_paid(acme, db, kafka, topic, client_of, consumer):
    erp, content = client_of("erp"), invoice_of("18750.00 SEK", payeeAccounts=[IBAN])["content"]

    def consume(count):
        eventually(lambda: len(kafka.read(topic)) >= count)
        servers = kafka.bootstrap_servers
        read_kafka(consumer, lambda _: consumer.books.counts()["applied"] >= count, topic, bootstrap_servers=servers)

    def release(payment_ref):
        return erp.release(invoice.document_id, "18750.00", "SEK", payee_account=IBAN, payment_ref=payment_ref)

    with running(db, KafkaSettings(kafka.bootstrap_servers, topic)):
        invoice = erp.create_document("SUPPLIER_INVOICE", content, external_ref="se/7731", submit=True)
        with pytest.raises(Conflict, match="not-approved"):
            release("too-early")
        for approver in map(client_of, ("anna", "bo", "fia")):
            approver.approve(next(approver.inbox()))
        consume(8)
        ((document_id, external_ref, version_id, event_id),) = consumer.books.run("select * from payables")

        assert (external_ref, release("pay-1").state) == ("se/7731", "RELEASED")
        assert erp.acknowledge(
            document_id, "PAID", event_id=event_id, version_id=version_id, downstream_ref="V-1"
        ).applied
        consume(10)

    assert erp.document(document_id).downstream_state == "PAID"
    assert [event.event_type.rpartition(".")[2] for event in erp.document_events(document_id, 7)] == [
        "approved",
        "payment-released",
        "downstream-changed",
    ]
    # The second reading went on from the bookmarks.
    assert consumer.books.counts() == {"applied": 10}
