import io
import zipfile
from uuid import UUID

import pytest

from app.db import secrets
from app.db.database import BACKGROUND
from app.records.keys import reencrypt, rotation
from app.records.keys.columns import COLUMNS
from app.records.takeout import archive
from tests.attachments.files import uploads
from tests.support.books import Export
from tests.support.company import ok
from tests.support.deliveries import idle_webhook
from tests.support.evidence import ledger_faults, story_of
from tests.support.policies import invoice_of, payslip_of
from tests.support.retention import erase
from tests.support.stored import acme_with_payroll


@pytest.fixture
def acme(deployment):
    """With something in every sealed column."""
    acme = acme_with_payroll(deployment)
    acme.invoice = acme.erp.submits(invoice_of("100.00 SEK"))
    acme.payslip = acme.pia.drafts(payslip_of("31415.92 SEK", displayRef="December bonus"))
    acme.file = uploads(acme.pia, acme.payslip, b"Net pay")
    acme.export = Export(acme.audrey, "population").written()
    hook = idle_webhook(acme.erp)
    ok(acme.erp.post(f"/webhooks/{hook['webhookId']}/rotate-secret", {}, etag=hook["etag"]))
    ok(acme.anna.put("/me/notification-chat", {"format": "SLACK", "url": "https://chat.example/hook"}))
    story_of(acme.invoice)
    return acme


def keys_in_use(acme):
    """By column, the keys that its values name. Read from the catalogue, so a column that rotation forgets shows."""
    found = {}
    columns = acme.deployment.sql(
        """select table_name as on_table, column_name as name from information_schema.columns
            where table_schema = 'public' and data_type = 'bytea'"""
    )
    for on_table, name in columns:
        named = acme.deployment.sql(
            f"""select distinct k.id from {on_table} t join data_keys k using (tenant_id)
                 where tenant_id = %s and substring(t.{name} from 2 for 16) = uuid_send(k.id)""",
            acme.id,
        )
        found |= {(on_table, name): {row.id for row in named}} if named else {}
    return found


def sweep(acme):
    with acme.deployment.database("eraser") as db:
        steps = list(reencrypt.reencrypt(db, acme.deployment.storage.blobs, UUID(acme.id)))
        return [each for step in steps for each in step.damaged], db.run(UUID(acme.id), reencrypt.backlog)


def rotate(acme):
    with acme.deployment.database("eraser") as db:
        return db.run(UUID(acme.id), rotation.rotate)


def found_by(acme, **search):
    return [each["documentId"] for each in ok(acme.pia.get("/documents", **search))["items"]]


def test_after_a_rotation_everything_opens_and_can_be_brought_under_the_new_key(acme):
    gone = acme.erp.drafts(body := invoice_of("1.00 SEK"))
    erase(acme, gone)
    new = rotate(acme)
    newer = acme.pia.drafts(payslip_of("1.00 SEK", displayRef="December pay"))
    assert (
        secrets.key_id_of(
            acme.deployment.sql("select body from document_drafts where document_id = %s", newer.id)[0].body
        )
        == new
    )
    assert (found_by(acme, q="dec"), found_by(acme, q="december bon")) == (
        [newer.id, acme.payslip.id],
        [acme.payslip.id],
    )

    assert sweep(acme) == ([], reencrypt.Backlog(0, 0))

    assert keys_in_use(acme) == {(each.table, each.column): {new} for each in COLUMNS}
    assert (found_by(acme, q="decemberb"), found_by(acme, q="ember")) == ([acme.payslip.id], [])
    assert (acme.file.download().content, len(acme.export.rows())) == (b"Net pay", 1)
    assert acme.erp.post("/documents", body).status_code == 409
    assert story_of(acme.invoice)
    assert ledger_faults(acme) == []


def test_a_damaged_body_is_named_and_stops_neither_encryption_nor_an_export_without_secrets(acme):
    (snapshot,) = acme.rows("contents", "kind = 'SNAPSHOT'")
    acme.deployment.sql("update contents set body = body || 'x' where id = %s", snapshot.id)
    # Sealing a body that someone has planted in clear would make it pass for the product's own.
    acme.deployment.sql("update contents set key_id = null, body = '{}' where id = %s", acme.invoice.id)
    rotate(acme)

    assert sweep(acme) == ([str(snapshot.id)], reencrypt.Backlog(1, 1))

    with acme.deployment.database() as db:
        into, blobs = io.BytesIO(), acme.deployment.storage.blobs
        written = archive.write(db, blobs, UUID(acme.id), into, BACKGROUND, {}, lambda name: None)
    assert (written.missing, written.files) == ([{"table": "contents", "id": str(snapshot.id), "cause": "DAMAGED"}], 1)
    with zipfile.ZipFile(into) as packed:
        everything = b"".join(packed.read(name) for name in packed.namelist())
        assert packed.read("tables/tenants.jsonl").count(b"\n") == 1
    assert [word for word in (b"whsec_", b"/hook", b"sealed_seed", b"file_key", b"wrapped") if word in everything] == []


def test_a_restricted_documents_number_is_hidden_and_its_duplicate_is_stopped_under_any_key(deployment):
    acme = acme_with_payroll(deployment)

    def sent(number):
        return acme.pia.tries_to_submit(payslip_of("1.00 SEK", supplierRef="agency", displayRef=number)).status_code

    assert sent("Quokka-007") == 201
    assert "quokka" not in str(acme.rows("document_purchases"))
    rotate(acme)
    assert (sent("quokka 7"), sent("quokka 8")) == (409, 201)
    sweep(acme)
    assert sent("QUOKKA7") == 409
