import re
from dataclasses import replace
from datetime import date

import pytest

from app.formats.errors import InvalidInvoice
from tests.support.invoices import cii_date, cii_invoice, cii_line, ram, read_invoice, ubl_invoice


def edited(old, new, **invoice):
    text = cii_invoice(**invoice).decode()
    assert old in text
    return text.replace(old, new).encode()


def with_lines(*lines):
    start = "<rsm:SupplyChainTradeTransaction>"
    return edited(start, start + "".join(lines), lines=[])


def faults(data):
    with pytest.raises(InvalidInvoice) as caught:
        read_invoice(data)
    return [(error.pointer.rpartition("/")[2], error.code) for error in caught.value.errors]


@pytest.mark.parametrize(
    "facts",
    [
        {"lines": [("600.00", "Cable & clips", "cc-410"), "400.0"], "payable": "250.00", "payee_accounts": ["A", "B"]},
        {"credit_note": True, "seller_vat": None, "due_date": None},
        {"gross": "-10.50", "lines": []},
    ],
)
def test_an_invoice_is_the_same_in_either_syntax(facts):
    assert read_invoice(cii_invoice(**facts)) == replace(read_invoice(ubl_invoice(**facts)), syntax="cii")


def test_references_payee_and_period_are_read():
    period = cii_date("StartDateTime", "2026-11-01") + cii_date("EndDateTime", "2026-11-30")
    invoice = read_invoice(
        cii_invoice(
            order_ref="PO-9",
            credited=["F-1", "F-2"],
            agreement=ram("SpecifiedProcuringProject/ID", "P-1"),
            settlement=ram("PayeeTradeParty/Name", "Factor AB") + ram("BillingSpecifiedPeriod", period),
        )
    )

    assert (invoice.order_ref, invoice.credited_invoice_refs, invoice.project_ref) == ("PO-9", ("F-1", "F-2"), "P-1")
    assert invoice.payee_name == "Factor AB"
    assert (invoice.period_start, invoice.period_end) == (date(2026, 11, 1), date(2026, 11, 30))


def test_the_minimum_profile_has_no_lines_and_cannot_explain_a_prepayment():
    full = cii_invoice(lines=[], payable="250.00", due_date=None, payee_accounts=())

    invoice = read_invoice(re.sub(rb"<ram:(LineTotal|TotalPrepaid)Amount>.*?Amount>", b"", full))

    assert (invoice.gross_amount, invoice.payable_amount, invoice.lines, invoice.warnings) == (1250, 250, (), ())


def test_totals_that_do_not_add_up_are_a_warning():
    [warning] = read_invoice(edited("DuePayableAmount>1250.00", "DuePayableAmount>1200.00")).warnings

    assert warning.code == "totals-mismatch"
    assert "payable amount is 1200.00" in warning.message


def test_totals_in_the_accounting_currency_are_passed_over():
    euro = (
        '<ram:TaxTotalAmount currencyID="EUR">22</ram:TaxTotalAmount>'
        '<ram:GrandTotalAmount currencyID="EUR">110</ram:GrandTotalAmount>'
    )

    invoice = read_invoice(edited("<ram:TaxTotalAmount", euro + "<ram:TaxTotalAmount", lines=["1000.00"]))

    assert (invoice.tax_amount, invoice.gross_amount) == (250, 1250)


def test_the_last_day_of_a_cash_discount_is_not_the_due_date():
    discount = cii_date("SpecifiedTradePaymentTerms/DueDateDateTime", "2027-01-05")

    assert read_invoice(cii_invoice(settlement=discount)).due_date == date(2027, 1, 29)


@pytest.mark.parametrize(
    ("code", "written", "start", "end"),
    [
        ("610", "202802", "2028-02-01", "2028-02-29"),
        ("616", "202653", "2026-12-28", "2027-01-03"),
        ("203", "202611052359", "2026-11-05", "2026-11-05"),
    ],
)
def test_a_period_may_be_a_month_a_week_or_a_time(code, written, start, end):
    period = cii_date("StartDateTime", written, code) + cii_date("EndDateTime", written, code)

    invoice = read_invoice(cii_invoice(settlement=ram("BillingSpecifiedPeriod", period)))

    assert (str(invoice.period_start), str(invoice.period_end)) == (start, end)


@pytest.mark.parametrize("written", ['"102">20260230', '"102">22.12.2026', '"610">202612', '"4">01022026'])
def test_an_issue_date_that_is_not_plainly_one_day_is_refused(written):
    assert faults(edited('"102">20261222', written)) == [("DateTimeString", "invalid-date")]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("<ram:DuePay", ram("DuePayableAmount", 9) + "<ram:DuePay", ("DuePayableAmount", "repeated")),
        ("<ram:GrandTotalAmount", '<ram:GrandTotalAmount currencyID="EUR"', ("GrandTotalAmount", "currency-mismatch")),
        ("GrandTotalAmount>1250.00", "GrandTotalAmount>1250,00", ("GrandTotalAmount", "invalid-amount")),
        ("SellerTradeParty", "Other", ("Name", "required")),
        ("HeaderMonetarySummation", "Other", ("DuePayableAmount", "required")),
    ],
)
def test_an_invoice_that_leaves_who_or_how_much_in_doubt_is_refused(old, new, fault):
    assert faults(edited(old, new)) == [fault]


def test_the_seller_is_known_by_vat_id_then_legal_id_then_endpoint_then_name():
    seller = b"<ram:SellerTradeParty>"
    text = edited('"VA"', '"FC"')
    assert read_invoice(text).seller_ref == "nordkabel ab"
    text = text.replace(seller, seller + ram("URIUniversalCommunication/URIID", 7300).encode())
    assert read_invoice(text).seller_ref == "7300"
    text = text.replace(seller, seller + ram("SpecifiedLegalOrganization/ID", 5560).encode())
    assert read_invoice(text).seller_ref == "5560"
    assert read_invoice(text.replace(b'"FC"', b'"VA"')).seller_ref == "SE556000000101"


def test_an_account_may_have_no_iban():
    assert read_invoice(edited("IBANID", "ProprietaryID", payee_accounts=["123-4567"])).payee_accounts == ("123-4567",)


def test_sub_lines_count_once_in_their_top_level_line():
    invoice = read_invoice(
        with_lines(
            cii_line("1.1", "100", parent=1, kind="DETAIL"),
            cii_line(1, "100", "Stated group", kind="GROUP"),
            cii_line(2, None, "Open group", kind="GROUP"),
            cii_line("2.1", "150", parent=2, kind="GROUP"),
            cii_line("2.1.1", "150", parent="2.1", kind="DETAIL"),
            cii_line(3, "1000", "Bundle", kind="DETAIL"),
            cii_line("3.1", "400", parent=3, kind="INFORMATION"),
            cii_line(4, "77", "Note", kind="INFORMATION"),
        )
    )

    assert [(line.description, line.amount) for line in invoice.lines] == [
        ("Stated group", 100),
        ("Open group", 150),
        ("Bundle", 1000),
        ("Note", 0),
    ]
    assert invoice.warnings == ()


def test_lines_that_are_each_others_parents_are_refused():
    data = with_lines(cii_line(1, "5", parent=2), cii_line(2, "5", parent=1))

    assert faults(data) == [("IncludedSupplyChainTradeLineItem", "circular-lines")]


def test_a_line_without_an_amount_counts_as_nothing_and_says_so():
    invoice = read_invoice(with_lines(cii_line(1, "1250.00"), cii_line(2, None)))

    assert [line.amount for line in invoice.lines] == [1250, 0]
    assert [warning.message for warning in invoice.warnings] == ["Line 2 states no amount and counts as 0."]


def test_ten_thousand_lines_are_the_most():
    assert len(read_invoice(cii_invoice(lines=["1"] * 10_000)).lines) == 10_000
    assert faults(cii_invoice(lines=["1"] * 10_001)) == [("IncludedSupplyChainTradeLineItem", "too-many-lines")]


def test_zugferd_1_gives_the_same_facts_under_its_own_names():
    data = cii_invoice(lines=[("1000.00", "Cable", "cc-410")], order_ref="PO-9")
    old = data.decode()
    for pattern, name in [
        (r"urn:un[\w:]*CrossIndustryInvoice:100", "urn:ferd:CrossIndustryDocument:invoice:1p0"),
        ("Entity:100", "Entity:12"),
        ("DataType:100", "DataType:15"),
        ("CrossIndustryInvoice", "CrossIndustryDocument"),
        ("ExchangedDocument>", "HeaderExchangedDocument>"),
        ("SupplyChainTradeTransaction", "SpecifiedSupplyChainTradeTransaction"),
        ("(Header|Line)Trade", "SupplyChainTrade"),
        ("(Header|Line)Monetary", "Monetary"),
        ("IssuerAssigned|Receivable", ""),
    ]:
        old = re.sub(pattern, name, old)

    assert read_invoice(old.encode()) == replace(read_invoice(data), syntax="zugferd1")
