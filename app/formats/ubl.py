"""UBL 2 invoices and credit notes, as EN 16931, Peppol BIS 3 and XRechnung bind them."""

from collections.abc import Iterator
from decimal import Decimal

from app.formats.errors import InvalidInvoice
from app.formats.fields import Fields, parse_amount
from app.formats.invoice_rules import (
    Totals,
    currency_of,
    currency_warnings,
    other_currency,
    ref_from_name,
    refuse_lines,
    sum_warnings,
    total,
)
from app.formats.model import CREDIT_TYPE_CODES, MAX_LINES, Invoice, InvoiceLine, InvoiceWarning
from app.formats.xml import Element, name_of

UBL = "urn:oasis:names:specification:ubl:schema:xsd:"
NAMESPACES = {"cac": UBL + "CommonAggregateComponents-2", "cbc": UBL + "CommonBasicComponents-2"}
BINARY_OBJECT = f"{{{NAMESPACES['cbc']}}}EmbeddedDocumentBinaryObject"

_SELLER = "cac:AccountingSupplierParty/cac:Party/"
_BUYER = "cac:AccountingCustomerParty/cac:Party/"
_PAYEE = "cac:PayeeParty/"
_ACCOUNT = "cac:PaymentMeans/cac:PayeeFinancialAccount"
_LEGAL_NAME = "cac:PartyLegalEntity/cbc:RegistrationName"
_TRADING_NAME = "cac:PartyName/cbc:Name"
_TOTAL = "cac:LegalMonetaryTotal/cbc:"
_GROSS = _TOTAL + "TaxInclusiveAmount"
_PAYABLE = _TOTAL + "PayableAmount"
_LINE_AMOUNT = "cbc:LineExtensionAmount"


def read_ubl(root: Element) -> Invoice:
    kind = name_of(root)[1]
    document = Fields(root, NAMESPACES)
    number = document.text("cbc:ID", required=True)
    issue_date = document.day("cbc:IssueDate", required=True)
    due_dates = (
        document.days("cbc:DueDate")
        or document.days("cac:PaymentMeans/cbc:PaymentDueDate")
        or document.days("cac:PaymentTerms/cbc:PaymentDueDate")
    )
    type_code = document.text(f"cbc:{kind}TypeCode")
    currency = currency_of(document, "cbc:DocumentCurrencyCode", _PAYABLE, _GROSS)
    starts = document.days("cac:InvoicePeriod/cbc:StartDate")
    ends = document.days("cac:InvoicePeriod/cbc:EndDate")
    seller_name = document.first(_SELLER + _LEGAL_NAME, _SELLER + _TRADING_NAME)
    seller_ref = _seller_ref(document, seller_name)
    tax = _tax(document, currency)
    gross = total(document, _GROSS, currency)
    payable = total(document, _PAYABLE, currency, required=not document.first(_GROSS))
    line_elements = _line_elements(document, kind)
    lines = tuple(line for element in line_elements if (line := _line(element)))
    if document.errors or not (number and issue_date and currency and seller_ref):
        raise document.refusal(InvalidInvoice)

    is_credit = kind == "CreditNote" or type_code in CREDIT_TYPE_CODES
    order_ref = document.first("cac:OrderReference/cbc:ID")
    return Invoice(
        syntax="ubl",
        type_code=type_code,
        number=number,
        is_credit=is_credit,
        issue_date=issue_date,
        due_date=min(due_dates, default=None),
        period_start=min(starts, default=None),
        period_end=max(ends, default=None),
        currency=currency,
        gross_amount=gross,
        payable_amount=payable,
        tax_amount=tax,
        seller_name=seller_name,
        seller_ref=seller_ref,
        buyer_name=document.first(_BUYER + _LEGAL_NAME, _BUYER + _TRADING_NAME),
        payee_name=document.first(_PAYEE + _TRADING_NAME, _PAYEE + _LEGAL_NAME),
        payee_accounts=tuple(account for each in document.each(_ACCOUNT) for account in each.texts("cbc:ID")),
        # Peppol has "NA" written here when there is only the seller's own order number to give.
        order_ref=None if order_ref == "NA" else order_ref,
        credited_invoice_refs=document.texts("cac:BillingReference/cac:InvoiceDocumentReference/cbc:ID"),
        project_ref=_project_ref(document),
        lines=lines,
        warnings=(
            *_sum_warnings(document, lines, tax, gross, payable),
            *currency_warnings(line_elements, _LINE_AMOUNT, currency),
        ),
    )


def _tax(document: Fields, currency: str | None) -> Decimal | None:
    totals = [each for each in document.each("cac:TaxTotal") if not other_currency(each, "cbc:TaxAmount", currency)]
    # Each total with a breakdown is a tax of its own. One without repeats the sum in the accounting currency.
    taxes = [each for each in totals if each.count("cac:TaxSubtotal")] or totals[:1]
    amounts = [amount for each in taxes if (amount := each.amount("cbc:TaxAmount")) is not None]
    if not amounts:
        return None
    try:
        return parse_amount(f"{sum(amounts[1:], amounts[0]):f}")
    except ValueError as error:
        document.fault("cac:TaxTotal/cbc:TaxAmount", "invalid-amount", f"The taxes add up to too much. {error}")
        return None


def _seller_ref(document: Fields, name: str | None) -> str | None:
    for scheme in document.each(_SELLER + "cac:PartyTaxScheme"):
        # Other schemes hold local tax numbers, or a sentence such as Sweden's "Godkänd för F-skatt".
        is_vat = (scheme.first("cac:TaxScheme/cbc:ID") or "").upper() == "VAT"
        if is_vat and (vat_id := scheme.first("cbc:CompanyID")):
            return vat_id
    ref = document.first(_SELLER + "cac:PartyLegalEntity/cbc:CompanyID", _SELLER + "cbc:EndpointID")
    ref = ref or ref_from_name(name)
    if not ref:
        document.fault(_SELLER + _LEGAL_NAME, "required", "Add the seller's name, VAT id or registration number.")
    return ref or None


def _project_ref(document: Fields) -> str | None:
    # A UBL 2.1 credit note has no ProjectReference, so EN 16931 uses a document reference of type 50.
    references = document.each("cac:AdditionalDocumentReference")
    return document.first("cac:ProjectReference/cbc:ID") or next(
        (each.first("cbc:ID") for each in references if each.first("cbc:DocumentTypeCode") == "50"), None
    )


def _line_elements(document: Fields, kind: str) -> list[Fields]:
    path = f"cac:{kind}Line"
    stray = "cac:InvoiceLine" if kind == "CreditNote" else "cac:CreditNoteLine"
    if document.first(stray + "/" + _LINE_AMOUNT):
        document.fault(stray + "/" + _LINE_AMOUNT, "misplaced", f"The lines of this document must be {kind}Line.")
    if (count := document.count(path)) > MAX_LINES:
        refuse_lines(document, path, count)
        return []
    return document.each(path)


def _line(line: Fields) -> InvoiceLine | None:
    amount = line.amount(_LINE_AMOUNT, required=True)
    if amount is None:
        return None
    description = line.first("cac:Item/cbc:Name", "cac:Item/cbc:Description", "cbc:Note")
    return InvoiceLine(amount, description)


def _sum_warnings(
    document: Fields,
    lines: tuple[InvoiceLine, ...],
    tax: Decimal | None,
    gross: Decimal | None,
    payable: Decimal | None,
) -> Iterator[InvoiceWarning]:
    checked = ("LineExtension", "TaxExclusive", "AllowanceTotal", "ChargeTotal", "Prepaid", "PayableRounding")
    line_total, net, allowances, charges, prepaid, rounding = (
        document.amount(f"{_TOTAL}{name}Amount") for name in checked
    )
    # XRechnung adds what is collected for third parties to the amount due.
    collected = sum(each.amount("cbc:PaidAmount") or 0 for each in document.each("cac:PrepaidPayment"))
    if not any("xrechnung" in each for each in document.texts("cbc:CustomizationID")):
        collected = 0
    totals = Totals(line_total, allowances, charges, net, tax, gross, prepaid, rounding, payable, Decimal(collected))
    return sum_warnings(document, lines, totals)
