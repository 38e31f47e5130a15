"""A damaged file of any format is imported or refused by the real API, and what is imported can be used."""

from collections import Counter

import pytest
from hypothesis import Phase, given, seed, settings

from tests.formats.test_mutations import mutated
from tests.support.company import Company, ok, refusal
from tests.support.invoices import cii_invoice, sbdh, ubl_attachment, ubl_invoice
from tests.support.payments import pain001, payment
from tests.support.pdfs import hybrid_pdf
from tests.support.policies import standard_template

UBL = ubl_invoice(lines=["600.00", "400.00"], payable="50", extra=ubl_attachment(b"hours"))
CII = cii_invoice(lines=["600.00"], order_ref="PO-1", credited=["F-1"], attachments=[(b"hours", "a.txt", "text/plain")])
PAYMENTS = [payment("31200.50", text="Rent", refs=["F-1"]), payment("27100.25", "EUR", transfer_currency="USD")]
FORMATS = [
    pytest.param([UBL, ubl_invoice(credit_note=True, seller_vat=None)], 100, id="UBL"),
    pytest.param([CII, cii_invoice(lines=[], credit_note=True)], 100, id="CII"),
    pytest.param([sbdh(UBL), sbdh(CII), sbdh(CII, binary=True)], 50, id="SBDH"),
    pytest.param([pain001(PAYMENTS), pain001(version="03"), pain001(purpose="SALA")], 100, id="pain.001"),
    pytest.param([hybrid_pdf(CII), hybrid_pdf(CII, compress=False)], 20, id="Factur-X", marks=pytest.mark.slow),
]


@pytest.fixture(scope="module")
def sender(shared_deployment):
    company = Company(shared_deployment)
    company.publishes(standard_template())
    return company.pia


@pytest.mark.parametrize(("originals", "examples"), FORMATS)
def test_no_mutation_of_a_valid_file_causes_a_500(sender, originals, examples):
    statuses = Counter()

    def imports(data):
        coding = {"legalEntityRef": "entity-se", "costCenterRef": "cc-410"}
        return sender.post("/documents/import", content=data, params=coding)

    @seed(16931)
    @settings(max_examples=examples, deadline=None, database=None, phases=[Phase.generate])
    @given(mutated(*originals))
    def is_imported_or_refused(data):
        response = imports(data)
        statuses[response.status_code] += 1
        if response.is_error:
            assert refusal(response)[0] == 422, response.text
            return
        draft = ok(sender.get(f"/documents/{response.json()['documentId']}"))
        if version_id := draft["draftVersionId"]:
            route = f"/documents/{draft['documentId']}/submit"
            submitted = sender.post(route, {"documentVersionId": version_id}, etag=draft["etag"])
            assert submitted.status_code in (201, 409, 422), submitted.text

    for original in originals:
        ok(imports(original), 201)
    is_imported_or_refused()

    # Or the mutations would be testing nothing behind the parser, or nothing but it.
    assert statuses[201] > 0
    assert statuses[422] > 0
