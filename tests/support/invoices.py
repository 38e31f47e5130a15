"""Small Peppol BIS 3 files for tests."""

from decimal import Decimal
from xml.sax.saxutils import escape

UBL = "urn:oasis:names:specification:ubl:schema:xsd:"


def ubl_invoice(
    number="F-7731",
    gross="1250.00",
    currency="SEK",
    lines=None,
    credit_note=False,
    due_date="2027-01-29",
    *,
    issue_date="2026-12-22",
    tax=None,
    payable=None,
    seller_name="Nordkabel AB",
    seller_vat="SE556000000101",
    payee_accounts=("SE4550000000058398257466",),
    extra="",
):
    """An invoice whose totals add up. None leaves an element out.

    A line is an amount, or a tuple of amount, description and accounting cost. By default one line carries the
    gross amount. Tax is what the lines leave of the gross; what `payable` leaves of it is prepaid. `extra` is raw XML.
    """
    root = "CreditNote" if credit_note else "Invoice"
    if lines is None:
        lines = [Decimal(gross) - Decimal(tax or 0)]
    lines = [(*line, None, None)[:3] if isinstance(line, tuple) else (line, "Cable", None) for line in lines]
    net = sum(Decimal(line[0]) for line in lines) if lines else Decimal(gross) - Decimal(tax or 0)
    tax = Decimal(gross) - net if tax is None else tax
    prepaid = None if payable is None else Decimal(gross) - Decimal(payable)

    def money(name, amount):
        return "" if amount is None else f'<cbc:{name} currencyID="{currency}">{amount}</cbc:{name}>'

    vat_scheme = _group("TaxScheme", _value("ID", "VAT"))
    quantity = "CreditedQuantity" if credit_note else "InvoicedQuantity"
    parts = [
        _value("CustomizationID", "urn:cen.eu:en16931:2017#compliant#urn:fdc:peppol.eu:2017:poacc:billing:3.0"),
        _value("ID", number),
        _value("IssueDate", issue_date),
        _value("DueDate", None if credit_note else due_date),
        _value(f"{root}TypeCode", 381 if credit_note else 380),
        _value("DocumentCurrencyCode", currency),
        extra,
        _party(
            "AccountingSupplierParty",
            _group("PartyTaxScheme", _value("CompanyID", seller_vat), vat_scheme) if seller_vat else "",
            _group("PartyLegalEntity", _value("RegistrationName", seller_name)),
        ),
        _party("AccountingCustomerParty", _group("PartyLegalEntity", _value("RegistrationName", "Acme Sverige AB"))),
        *(
            _group(
                "PaymentMeans",
                _value("PaymentMeansCode", 30),
                _value("PaymentDueDate", due_date if credit_note else None),
                _group("PayeeFinancialAccount", _value("ID", account)) if account else "",
            )
            for account in payee_accounts or [None]
        ),
        _group("TaxTotal", money("TaxAmount", tax)),
        _group(
            "LegalMonetaryTotal",
            money("LineExtensionAmount", net),
            money("TaxExclusiveAmount", net),
            money("TaxInclusiveAmount", gross),
            money("PrepaidAmount", prepaid),
            money("PayableAmount", gross if payable is None else payable),
        ),
        *(
            _group(
                f"{root}Line",
                _value("ID", position),
                f'<cbc:{quantity} unitCode="C62">1</cbc:{quantity}>',
                money("LineExtensionAmount", amount),
                _value("AccountingCost", cost),
                _group("Item", _value("Name", description)),
            )
            for position, (amount, description, cost) in enumerate(lines, 1)
        ),
    ]
    return "\n".join(
        [
            '<?xml version="1.0" encoding="UTF-8"?>',
            f'<{root} xmlns="{UBL}{root}-2" xmlns:cac="{UBL}CommonAggregateComponents-2"'
            f' xmlns:cbc="{UBL}CommonBasicComponents-2">',
            *filter(None, parts),
            f"</{root}>\n",
        ]
    ).encode()


def _value(name, value):
    return "" if value is None else f"<cbc:{name}>{escape(str(value))}</cbc:{name}>"


def _group(name, *children):
    return f"<cac:{name}>{''.join(children)}</cac:{name}>"


def _party(role, *children):
    return _group(role, _group("Party", *children))
