"""An export's file in storage, and how it goes: by expiry, erasure, cancellation or failure."""

import pytest

from app.attachments.blobs import Blobs
from app.db import jobs
from app.queries.reports import source
from tests.support.books import Export, amounts, report, run_export_jobs, totals
from tests.support.company import ok, refusal
from tests.support.policies import invoice_of, step, template
from tests.support.retention import erase
from tests.support.stored import tables_holding

MARKER = "Zebrafink"


@pytest.fixture
def invoice(company):
    """The second of two, and approved."""
    company.publishes(template(step("only", "anna")))
    company.erp.submits(invoice_of("100.00 EUR", legalEntityRef="entity-de"))
    second = company.erp.submits(invoice_of("7654.32 SEK", supplierName=MARKER) | {"externalRef": MARKER})
    company.anna.approves(second)
    return second


def files_of(company):
    return list((company.deployment.folder / company.id / "exports").glob("*"))


class Interrupted(Blobs):
    """Storage that lets something happen once, after it has taken some of a tenant's file."""

    def __init__(self, company, after_pieces, happen):
        super().__init__(company.deployment.folder)
        self._tenant, self._after, self._pending = company.id, after_pieces, [happen]

    def write(self, key, pieces, file_key):
        def taken():
            for count, piece in enumerate(pieces, 1):
                yield piece
                if key.startswith(self._tenant) and count == self._after and self._pending:
                    self._pending.pop()()

        return super().write(key, taken(), file_key)


def test_neither_storage_nor_the_database_holds_an_export_in_the_clear(company, invoice):
    export = Export(company.audrey, "population", "CSV").written()

    (file,) = files_of(company)
    assert MARKER.encode() in export.download()
    assert MARKER.encode() not in file.read_bytes()
    assert not {"exports", "operations", "jobs"} & tables_holding(company, "7654.32")

    file.write_bytes(file.read_bytes()[:-1])
    assert refusal(export.tries_to_download())[1] == "attachment-damaged"


def test_an_export_expires_on_time_and_a_worker_then_removes_it(company, invoice, clock):
    clock.freeze()
    export = Export(company.audrey, "population").written()
    clock.advance(days=7, milliseconds=-1)
    run_export_jobs(company.deployment)
    assert len(export.rows()) == 2

    clock.advance(milliseconds=1)
    assert (export.state, refusal(export.tries_to_download())) == ("EXPIRED", (410, "export-gone"))
    run_export_jobs(company.deployment)

    assert (
        files_of(company) == company.rows("export_documents") == company.rows("exports", "file_key is not null") == []
    )


def test_erasure_removes_the_exports_that_hold_the_document_and_no_others(company, invoice):
    holding = [Export(company.audrey, "population"), Export(company.audrey, "audit")]
    other = Export(company.audrey, "population", legalEntityRef="entity-de").written()

    erase(company, invoice)

    for export in holding:
        assert (export.state, export.read()["totals"]) == ("ERASED", None)
        assert refusal(export.tries_to_download()) == (410, "export-gone")
    assert (len(files_of(company)), len(other.rows())) == (1, 1)


def test_an_erased_document_stays_in_the_population_as_a_tombstone(company, invoice):
    before = report(company.audrey, "population")[1]

    erase(company, invoice)

    gone = dict.fromkeys(("externalRef", "displayRef", "supplierRef", "supplierName")) | {"amounts": [], "erased": True}
    assert report(company.audrey, "population")[1] == before | gone
    added = totals(company.audrey, "population")
    assert (added["rows"], added["erasedRows"], added["rowsWithoutAmount"], amounts(added)) == (2, 1, 1, ["100.00 EUR"])


@pytest.mark.parametrize("after_pieces", [1, 3], ids=["chosen but not yet read", "after the last row"])
def test_an_export_starts_over_when_one_of_its_documents_is_erased(company, invoice, monkeypatch, after_pieces):
    monkeypatch.setattr(source, "BYTES_AT_A_TIME", 1)
    export = Export(company.audrey, "population")

    export.written(blobs=Interrupted(company, after_pieces, lambda: erase(company, invoice)))

    assert [row["erased"] for row in export.rows()] == [False, True]
    assert MARKER.encode() not in export.download()
    assert len(files_of(company)) == 1


@pytest.mark.parametrize("after_pieces", [1, 3], ids=["between batches", "after the last"])
def test_a_cancelled_export_leaves_no_file(company, invoice, after_pieces):
    export = Export(company.audrey, "population")

    def cancel():
        assert export.state == "RUNNING"
        ok(company.audrey.post(f"/operations/{export.id}/cancel"), 204)

    run_export_jobs(company.deployment, batch=1, blobs=Interrupted(company, after_pieces, cancel))

    assert (export.state, files_of(company)) == ("CANCELLED", [])


def test_a_worker_that_dies_after_storing_is_replaced_and_its_file_removed(company, invoice, clock):
    class Dying(Blobs):
        def write(self, *arguments):
            super().write(*arguments)
            raise SystemExit

    run_export_jobs(company.deployment)
    export = Export(company.audrey, "population")
    with pytest.raises(SystemExit):
        run_export_jobs(company.deployment, blobs=Dying(company.deployment.folder))
    clock.advance(seconds=jobs.LEASE.total_seconds())
    export.written()
    assert len(files_of(company)) == 2

    clock.advance(hours=2)
    run_export_jobs(company.deployment)

    assert (len(files_of(company)), len(export.rows())) == (1, 2)
