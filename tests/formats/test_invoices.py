import re
from datetime import date
from decimal import Decimal

import pytest

from app.formats.errors import InvalidInvoice
from app.formats.model import InvoiceLine
from tests.support.invoices import read_invoice, ubl_invoice


def edited(old, new, **invoice):
    text = ubl_invoice(**invoice).decode()
    assert old in text
    return text.replace(old, new).encode()


def without(*elements):
    text = ubl_invoice().decode()
    for element in elements:
        text, found = re.subn(f"<(c.c:{element})[ >].*?</\\1>", "", text)
        assert found
    return text.encode()


def with_gross(text):
    return edited(">1250.00</cbc:TaxInclusiveAmount>", f">{text}</cbc:TaxInclusiveAmount>")


def refusal_of(data):
    with pytest.raises(InvalidInvoice) as caught:
        read_invoice(data)
    return caught.value


def test_an_invoice_gives_its_header_parties_and_lines():
    invoice = read_invoice(
        ubl_invoice(
            lines=[("600.00", "Cable & clips", "cc-410"), ("400.0", "Fitting")],
            payable="250.00",
            payee_accounts=["NL57 RABO 0000", "123-4567", "123-4567"],
            extra="<cac:InvoicePeriod><cbc:StartDate>2026-11-01</cbc:StartDate>"
            "<cbc:EndDate>2026-11-30+01:00</cbc:EndDate></cac:InvoicePeriod>"
            "<cac:OrderReference><cbc:ID>PO-9</cbc:ID></cac:OrderReference>"
            "<cac:ProjectReference><cbc:ID>P-1</cbc:ID></cac:ProjectReference>"
            "<cac:PayeeParty><cac:PartyName><cbc:Name>Factor AB</cbc:Name></cac:PartyName></cac:PayeeParty>",
        )
    )

    assert (invoice.syntax, invoice.type_code, invoice.number, invoice.is_credit) == ("ubl", "380", "F-7731", False)
    assert (invoice.issue_date, invoice.due_date) == (date(2026, 12, 22), date(2027, 1, 29))
    assert (invoice.period_start, invoice.period_end) == (date(2026, 11, 1), date(2026, 11, 30))
    assert (invoice.gross_amount, invoice.payable_amount, invoice.tax_amount) == (1250, 250, 250)
    assert (invoice.seller_name, invoice.seller_ref) == ("Nordkabel AB", "SE556000000101")
    assert (invoice.buyer_name, invoice.payee_name) == ("Acme Sverige AB", "Factor AB")
    assert invoice.payee_accounts == ("NL57 RABO 0000", "123-4567", "123-4567")
    assert (invoice.currency, invoice.order_ref, invoice.project_ref) == ("SEK", "PO-9", "P-1")
    assert invoice.lines == (
        InvoiceLine(Decimal(600), "Cable & clips"),
        InvoiceLine(Decimal(400), "Fitting"),
    )
    assert invoice.warnings == ()


def test_a_credit_note_is_positive_and_names_what_it_credits():
    note = read_invoice(
        ubl_invoice(
            credit_note=True,
            extra="<cac:BillingReference><cac:InvoiceDocumentReference><cbc:ID>F-1</cbc:ID>"
            "</cac:InvoiceDocumentReference></cac:BillingReference><cac:AdditionalDocumentReference>"
            "<cbc:ID>P-2</cbc:ID><cbc:DocumentTypeCode>50</cbc:DocumentTypeCode></cac:AdditionalDocumentReference>",
        )
    )

    assert (note.is_credit, note.gross_amount, note.due_date, len(note.lines)) == (True, 1250, date(2027, 1, 29), 1)
    assert (note.credited_invoice_refs, note.project_ref) == (("F-1",), "P-2")


@pytest.mark.parametrize(("code", "is_credit"), [("381", True), ("261", True), ("384", False), ("389", False)])
def test_the_type_code_tells_a_credit_under_an_invoice_root(code, is_credit):
    assert read_invoice(edited(">380<", f">{code}<")).is_credit is is_credit


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("-10.50", "-10.50"),
        ("+007", "7"),
        (".5", "0.5"),
        ("5.", "5"),
        ("\n  12.30\t", "12.30"),
        ("1.23450000", "1.2345"),
        ("999999999999999.9999", "999999999999999.9999"),
        ("12<!-- c -->50.00", "1250.00"),
        ("<![CDATA[12]]>5<?pi?>0", "1250"),
    ],
)
def test_an_amount_keeps_its_sign_and_scale(written, read):
    assert str(read_invoice(with_gross(written)).gross_amount) == read


@pytest.mark.parametrize("written", ["1,50", "1 000", "1e3", "NaN", "١٢", "1_0", ".", "0.00001", "1" + "0" * 15])
def test_an_amount_that_cannot_be_stored_exactly_is_refused_with_its_line_and_value(written):
    assert f'TaxInclusiveAmount at line 13 is "{written}"' in refusal_of(with_gross(written)).detail


def test_every_fault_is_listed_at_once():
    data = ubl_invoice(number=" ", issue_date="2026-02-30", due_date="29/01/2027", currency="kr", lines=["1.00001"])

    assert [(error.pointer, error.code) for error in refusal_of(data).errors] == [
        ("/Invoice/ID", "required"),
        ("/Invoice/IssueDate", "invalid-date"),
        ("/Invoice/DueDate", "invalid-date"),
        ("/Invoice/DocumentCurrencyCode", "invalid-currency"),
        ("/Invoice/TaxTotal/0/TaxAmount", "invalid-amount"),
        ("/Invoice/InvoiceLine/0/LineExtensionAmount", "invalid-amount"),
    ]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (edited("</cbc:PayableAmount>", "</cbc:PayableAmount><cbc:PayableAmount>9</cbc:PayableAmount>"), "repeated"),
        (edited('PayableAmount currencyID="SEK"', 'PayableAmount currencyID="EUR"'), "currency-mismatch"),
        (edited("cac:InvoiceLine", "cac:CreditNoteLine"), "misplaced"),
        (without("LegalMonetaryTotal"), "required"),
        (without("AccountingSupplierParty"), "required"),
    ],
    ids=["two amounts", "two currencies", "foreign lines", "no total", "no seller"],
)
def test_an_invoice_that_leaves_who_or_how_much_in_doubt_is_refused(data, code):
    assert [error.code for error in refusal_of(data).errors] == [code]


def test_what_plain_ubl_may_leave_out_is_none():
    invoice = read_invoice(without("DueDate", "TaxTotal", "TaxInclusiveAmount", "InvoiceLine", "DocumentCurrencyCode"))

    assert (invoice.due_date, invoice.tax_amount, invoice.gross_amount, invoice.lines) == (None, None, None, ())
    assert (invoice.payable_amount, invoice.currency) == (1250, "SEK")


def test_the_tax_is_the_total_in_the_documents_currency():
    in_euro = '<cac:TaxTotal><cbc:TaxAmount currencyID="EUR">22.00</cbc:TaxAmount></cac:TaxTotal>'

    assert read_invoice(ubl_invoice(tax="250.00", extra=in_euro)).tax_amount == 250


def test_the_seller_is_known_by_vat_id_then_legal_id_then_endpoint_then_name():
    text = edited(">VAT<", ">TAX<", seller_name="NORDKABEL \u00a0AB")
    assert read_invoice(text).seller_ref == "nordkabel ab"
    text = text.replace(b"<cac:Party>", b"<cac:Party><cbc:EndpointID>7300</cbc:EndpointID>")
    assert read_invoice(text).seller_ref == "7300"
    text = text.replace(b"<cac:PartyLegalEntity>", b"<cac:PartyLegalEntity><cbc:CompanyID>5560</cbc:CompanyID>")
    assert read_invoice(text).seller_ref == "5560"
    assert read_invoice(text.replace(b">TAX<", b">VAT<")).seller_ref == "SE556000000101"


def test_sub_lines_are_not_lines():
    sub_line = "<cac:SubInvoiceLine><cbc:LineExtensionAmount>1</cbc:LineExtensionAmount></cac:SubInvoiceLine>"

    assert [line.amount for line in read_invoice(edited("</cac:Item>", "</cac:Item>" + sub_line)).lines] == [1250]


def test_ten_thousand_lines_are_the_most():
    assert len(read_invoice(ubl_invoice(lines=["1"] * 10_000)).lines) == 10_000
    assert "10,001 lines" in refusal_of(ubl_invoice(lines=["1"] * 10_001)).detail


@pytest.mark.parametrize(
    ("data", "code", "said"),
    [
        (ubl_invoice(lines=["1000.00"], tax="200.00"), "totals-mismatch", "net amount and tax come to 1200.00"),
        (edited("1250.00</cbc:TaxExclusive", "n/a</cbc:TaxExclusive"), "totals-not-checked", '"n/a"'),
        (
            edited('LineExtensionAmount currencyID="SEK"', 'LineExtensionAmount currencyID="EUR"'),
            "line-currency",
            "EUR",
        ),
    ],
    ids=["sum", "subtotal", "currency"],
)
def test_figures_that_disagree_are_a_warning(data, code, said):
    [warning] = read_invoice(data).warnings

    assert warning.code == code
    assert said in warning.message
