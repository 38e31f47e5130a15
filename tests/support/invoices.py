"""Small invoices for tests: UBL, CII and the envelope around them."""

import re
from base64 import encodebytes
from decimal import Decimal
from xml.sax.saxutils import escape

from app.formats.documents import read_document

UBL = "urn:oasis:names:specification:ubl:schema:xsd:"
UNECE = "urn:un:unece:uncefact:data:standard:"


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


def ubl_attachment(data, filename="timesheet.pdf", media_type="application/pdf"):
    """For `extra`. Bytes are encoded, and a str is written as it is."""
    binary = (
        f"<cbc:EmbeddedDocumentBinaryObject {_binary(data, filename, media_type)}</cbc:EmbeddedDocumentBinaryObject>"
    )
    return _group("AdditionalDocumentReference", _value("ID", "A-1"), _group("Attachment", binary))


def cii_invoice(
    number="F-7731",
    gross="1250.00",
    currency="SEK",
    lines=None,
    credit_note=False,
    due_date="2027-01-29",
    *,
    issue_date="2026-12-22",
    payable=None,
    seller_name="Nordkabel AB",
    seller_vat="SE556000000101",
    payee_accounts=("SE4550000000058398257466",),
    order_ref=None,
    credited=(),
    attachments=(),
    agreement="",
    settlement="",
):
    """The same invoice as `ubl_invoice`. With `lines=[]` it is of the profile BASIC WL.

    An attachment is a tuple of data, file name and media type. `agreement` and `settlement` are raw XML.
    """
    lines = [gross] if lines is None else lines
    lines = [(*line, None, None)[:3] if isinstance(line, tuple) else (line, "Cable", None) for line in lines]
    net = sum(Decimal(line[0]) for line in lines) if lines else Decimal(gross)
    vat = seller_vat and f'<ram:ID schemeID="VA">{seller_vat}</ram:ID>'
    parts = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<rsm:CrossIndustryInvoice xmlns:rsm="{UNECE}CrossIndustryInvoice:100"'
        f' xmlns:ram="{UNECE}ReusableAggregateBusinessInformationEntity:100"'
        f' xmlns:udt="{UNECE}UnqualifiedDataType:100">',
        "<rsm:ExchangedDocumentContext>",
        ram("GuidelineSpecifiedDocumentContextParameter/ID", "urn:cen.eu:en16931:2017"),
        "</rsm:ExchangedDocumentContext><rsm:ExchangedDocument>",
        ram("ID", escape(number)),
        ram("TypeCode", 381 if credit_note else 380),
        cii_date("IssueDateTime", issue_date),
        "</rsm:ExchangedDocument><rsm:SupplyChainTradeTransaction>",
        *(cii_line(position, *line) for position, line in enumerate(lines, 1)),
        "<ram:ApplicableHeaderTradeAgreement>",
        ram("SellerTradeParty", ram("Name", escape(seller_name)), ram("SpecifiedTaxRegistration", vat)),
        ram("BuyerTradeParty/Name", "Acme Sverige AB"),
        ram("BuyerOrderReferencedDocument/IssuerAssignedID", order_ref),
        *(
            ram(
                "AdditionalReferencedDocument",
                f"<ram:AttachmentBinaryObject {_binary(*each)}</ram:AttachmentBinaryObject>",
            )
            for each in attachments
        ),
        agreement,
        "</ram:ApplicableHeaderTradeAgreement><ram:ApplicableHeaderTradeDelivery/><ram:ApplicableHeaderTradeSettlement>",
        ram("InvoiceCurrencyCode", currency),
        *(
            ram("SpecifiedTradeSettlementPaymentMeans/PayeePartyCreditorFinancialAccount/IBANID", account)
            for account in payee_accounts
        ),
        cii_date("SpecifiedTradePaymentTerms/DueDateDateTime", due_date),
        settlement,
        ram(
            "SpecifiedTradeSettlementHeaderMonetarySummation",
            ram("LineTotalAmount", net),
            ram("TaxBasisTotalAmount", net),
            f'<ram:TaxTotalAmount currencyID="{currency}">{Decimal(gross) - net}</ram:TaxTotalAmount>',
            ram("GrandTotalAmount", gross),
            ram("TotalPrepaidAmount", None if payable is None else Decimal(gross) - Decimal(payable)),
            ram("DuePayableAmount", gross if payable is None else payable),
        ),
        *(ram("InvoiceReferencedDocument/IssuerAssignedID", ref) for ref in credited),
        "</ram:ApplicableHeaderTradeSettlement></rsm:SupplyChainTradeTransaction></rsm:CrossIndustryInvoice>\n",
    ]
    return "\n".join(filter(None, parts)).encode()


def cii_line(line_id, amount, description="Cable", cost=None, *, parent=None, kind=None):
    return ram(
        "IncludedSupplyChainTradeLineItem",
        ram(
            "AssociatedDocumentLineDocument",
            ram("LineID", line_id),
            ram("ParentLineID", parent),
            ram("LineStatusReasonCode", kind),
        ),
        ram("SpecifiedTradeProduct/Name", description and escape(description)),
        ram(
            "SpecifiedLineTradeSettlement",
            ram("SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount", amount),
            ram("ReceivableSpecifiedTradeAccountingAccount/ID", cost),
        ),
    )


def cii_date(path, day, code="102"):
    return ram(path, day and f'<udt:DateTimeString format="{code}">{day.replace("-", "")}</udt:DateTimeString>')


def ram(path, *children):
    """Nested CII elements around raw XML, or nothing if there is none."""
    inner = "".join(str(child) for child in children if child is not None)
    for name in reversed(path.split("/")):
        inner = inner and f"<ram:{name}>{inner}</ram:{name}>"
    return inner


def sbdh(payload, *, binary=False):
    """An envelope around XML, or around a PDF or other `binary` content as base64."""
    if binary or payload.startswith(b"%PDF"):
        media_type = "application/pdf" if payload.startswith(b"%PDF") else "application/xml"
        body = (
            f'<BinaryContent xmlns="http://peppol.eu/xsd/ticc/envelope/1.0" mimeType="{media_type}">'
            f"{encodebytes(payload).decode()}</BinaryContent>"
        )
    else:
        body = re.sub(r"^<\?xml.*?>", "", payload.decode())
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<sh:StandardBusinessDocument xmlns:sh="http://www.unece.org/cefact/namespaces/StandardBusinessDocumentHeader">'
        "<sh:StandardBusinessDocumentHeader><sh:HeaderVersion>1.0</sh:HeaderVersion>"
        f"</sh:StandardBusinessDocumentHeader>\n{body}</sh:StandardBusinessDocument>\n"
    ).encode()


def _binary(data, filename, media_type):
    content = data if isinstance(data, str) else encodebytes(data).decode()
    return f'mimeCode="{media_type}" filename="{filename}">{content}'


def _value(name, value):
    return "" if value is None else f"<cbc:{name}>{escape(str(value))}</cbc:{name}>"


def _group(name, *children):
    return f"<cac:{name}>{''.join(children)}</cac:{name}>"


def _party(role, *children):
    return _group(role, _group("Party", *children))


def read_invoice(data):
    return read_document(data).document
