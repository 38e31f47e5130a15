"""UN/CEFACT Cross Industry Invoices, as EN 16931, XRechnung and every Factur-X and ZUGFeRD profile bind them."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import partial

from app.formats.cii_layouts import Layout
from app.formats.cii_lines import Line, read_lines
from app.formats.errors import InvalidInvoice
from app.formats.fields import Fields, parse_day
from app.formats.invoice_rules import (
    Totals,
    currency_of,
    currency_warnings,
    other_currency,
    ref_from_name,
    sum_warnings,
    total,
)
from app.formats.model import CREDIT_TYPE_CODES, Invoice, InvoiceWarning
from app.formats.xml import Element

# UNTDID 2379: a day (102), and a day with a time (203, 204) and a zone (205, 208, 303, 304).
_DAY_FORMATS = (None, "102", "203", "204", "205", "208", "303", "304")
_COMPACT_DAY = re.compile(r"([0-9]{8})(?:[0-9]{4}(?:[0-9]{2})?(?:[+-][0-9]{2,4}|[A-Z]{1,3})?)?")
_MONTH, _WEEK = "610", "616"


def read_cii(root: Element, layout: Layout) -> Invoice:
    document = Fields(root, layout.namespaces)
    agreement, settlement, totals = layout.agreement, layout.settlement, layout.settlement + layout.totals
    gross_path, payable_path = totals + "ram:GrandTotalAmount", totals + "ram:DuePayableAmount"
    number = document.text(layout.header + "ram:ID", required=True)
    type_code = document.text(layout.header + "ram:TypeCode")
    issue_date = _issue_date(document, layout.header + "ram:IssueDateTime")
    due_dates = _days(document, settlement + "ram:SpecifiedTradePaymentTerms/ram:DueDateDateTime")
    starts = _days(document, settlement + "ram:BillingSpecifiedPeriod/ram:StartDateTime")
    ends = _days(document, settlement + "ram:BillingSpecifiedPeriod/ram:EndDateTime", last=True)
    currency = currency_of(document, settlement + "ram:InvoiceCurrencyCode", payable_path, gross_path)
    seller_name = _name(document, agreement + "ram:SellerTradeParty/")
    seller_ref = _seller_ref(document, agreement + "ram:SellerTradeParty/", seller_name)
    tax = _tax(document, totals + "ram:TaxTotalAmount", currency)
    gross = _total(document, gross_path, currency)
    payable = _total(document, payable_path, currency, required=not document.first(gross_path))
    lines = read_lines(document, layout)
    if document.errors or not (number and issue_date and currency and seller_ref):
        raise document.refusal(InvalidInvoice)

    line_total, allowances, charges, net, prepaid, rounding = (
        _total(document, f"{totals}ram:{name}Amount", currency)
        for name in ("LineTotal", "AllowanceTotal", "ChargeTotal", "TaxBasisTotal", "TotalPrepaid", "Rounding")
    )
    # The MINIMUM profile has no place for a prepayment, so there it explains nothing if less is due.
    checked_payable = None if line_total is None and prepaid is None else payable
    stated = Totals(line_total, allowances, charges, net, tax, gross, prepaid, rounding, checked_payable)
    return Invoice(
        syntax=layout.syntax,
        type_code=type_code,
        number=number,
        is_credit=type_code in CREDIT_TYPE_CODES,
        issue_date=issue_date,
        # Later terms are alternatives, such as the last day of a cash discount.
        due_date=due_dates[0] if due_dates else None,
        period_start=min(starts, default=None),
        period_end=max(ends, default=None),
        currency=currency,
        gross_amount=gross,
        payable_amount=payable,
        tax_amount=tax,
        seller_name=seller_name,
        seller_ref=seller_ref,
        buyer_name=_name(document, agreement + "ram:BuyerTradeParty/"),
        payee_name=_name(document, settlement + "ram:PayeeTradeParty/"),
        payee_accounts=_accounts(document, settlement),
        order_ref=document.first(f"{agreement}ram:BuyerOrderReferencedDocument/{layout.reference_id}"),
        credited_invoice_refs=document.texts(f"{settlement}ram:InvoiceReferencedDocument/{layout.reference_id}"),
        project_ref=document.first(agreement + "ram:SpecifiedProcuringProject/ram:ID"),
        lines=tuple(line.read for line in lines),
        warnings=(
            *_unpriced_warnings(lines),
            *sum_warnings(document, [line.read for line in lines if line.priced], stated),
            *currency_warnings([line.fields for line in lines], layout.line_amount, currency),
        ),
    )


def _issue_date(document: Fields, path: str) -> date | None:
    path += "/udt:DateTime" if document.first(path + "/udt:DateTime") else "/udt:DateTimeString"
    code = document.attribute(path, "format")
    # A month or a week is no day of issue.
    return document.day(path, required=True, parse=partial(_parse_day, code))


def _days(document: Fields, path: str, *, last: bool = False) -> list[date]:
    """A month or a week gives its first day, or its `last`."""
    return [
        day
        for form in ("/udt:DateTimeString", "/udt:DateTime")
        for each in document.each(path + form)
        for day in each.days(".", partial(_parse_period, each.attribute(".", "format"), last))
    ]


def _parse_period(code: str | None, last: bool, text: str) -> date:
    if code in (_MONTH, _WEEK) and re.fullmatch("[0-9]{6}", text):
        year, part = int(text[:4]), int(text[4:])
        with suppress(ValueError):
            if code == _WEEK:
                return date.fromisocalendar(year, part, 7 if last else 1)
            return date(year, part, calendar.monthrange(year, part)[1] if last else 1)
    return _parse_day(code, text)


def _parse_day(code: str | None, text: str) -> date:
    with suppress(ValueError):
        if code in _DAY_FORMATS:
            compact = _COMPACT_DAY.fullmatch(text)
            return date.fromisoformat(compact[1]) if compact else parse_day(text.partition("T")[0])
    raise ValueError('Write a calendar date as YYYYMMDD, with format="102".')


def _total(document: Fields, path: str, currency: str | None, *, required: bool = False) -> Decimal | None:
    # The EXTENDED profile may state a total again in the accounting currency.
    stated = [each for each in document.each(path) if each.first(".")]
    own = [each for each in stated if not other_currency(each, ".", currency)]
    if len(stated) > 1 and len(own) == 1:
        return own[0].amount(".")
    return total(document, path, currency, required=required)


def _tax(document: Fields, path: str, currency: str | None) -> Decimal | None:
    own = [each for each in document.each(path) if each.first(".") and not other_currency(each, ".", currency)]
    marked = [each for each in own if each.attribute(".", "currencyID")]
    return (marked or own)[0].amount(".") if own else None


def _name(document: Fields, party: str) -> str | None:
    return document.first(party + "ram:Name", party + "ram:SpecifiedLegalOrganization/ram:TradingBusinessName")


def _seller_ref(document: Fields, seller: str, name: str | None) -> str | None:
    for registration in document.each(seller + "ram:SpecifiedTaxRegistration/ram:ID"):
        # The other scheme, FC, holds a local tax number.
        if (registration.attribute(".", "schemeID") or "").upper() in ("VA", "VAT"):
            return registration.first(".")
    ids = ("ram:SpecifiedLegalOrganization/ram:ID", "ram:URIUniversalCommunication/ram:URIID")
    ref = document.first(*(seller + each for each in ids)) or ref_from_name(name)
    if not ref:
        document.fault(seller + "ram:Name", "required", "Add the seller's name, VAT id or registration number.")
    return ref or None


def _accounts(document: Fields, settlement: str) -> tuple[str, ...]:
    path = settlement + "ram:SpecifiedTradeSettlementPaymentMeans/ram:PayeePartyCreditorFinancialAccount"
    # An IBAN and a national number side by side are one account.
    found = (each.texts("ram:IBANID") or each.texts("ram:ProprietaryID") for each in document.each(path))
    return tuple(account for accounts in found for account in accounts)


def _unpriced_warnings(lines: list[Line]) -> Iterator[InvoiceWarning]:
    if numbers := [number for number, line in enumerate(lines, 1) if not line.priced]:
        more = f", as do {len(numbers) - 1:,} more" if numbers[1:] else ""
        yield InvoiceWarning("line-without-amount", f"Line {numbers[0]} states no amount and counts as 0{more}.")
