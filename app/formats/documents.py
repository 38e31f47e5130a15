"""The one place that decides which reader a file goes to."""

from collections.abc import Sequence
from dataclasses import replace

from app.formats import ubl
from app.formats.cii import read_cii
from app.formats.cii_layouts import CII, ZUGFERD_1
from app.formats.embedded import binary_objects
from app.formats.errors import EmptyFile, NoInvoiceData, UnreadableFile, UnsupportedFormat, printable, quoted
from app.formats.fields import Fields
from app.formats.model import Container, EmbeddedFile, Invoice, InvoiceWarning, PaymentFile, ReadFile
from app.formats.pain001 import VERSIONS, message_name, read_pain001
from app.formats.pdf import open_pdf
from app.formats.sbdh import SBDH, open_envelope
from app.formats.sniff import PDF, XML, sniff
from app.formats.xml import Element, name_of, parse_xml

_FIX = (
    "Send a UBL 2, CII, Factur-X, ZUGFeRD or XRechnung invoice, or a pain.001 payment file of version 03 to 12. "
    "Or create the document with typed-in facts, and attach the file to it."
)
_LAYOUTS = {
    (CII.namespaces["rsm"], "CrossIndustryInvoice"): CII,
    (ZUGFERD_1.namespaces["rsm"], "CrossIndustryDocument"): ZUGFERD_1,
}
# By the start of the root's namespace. Its name is not enough: Svefaktura's and ebInterface's is also `Invoice`.
_OTHER_FORMATS = {
    "urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:": "UN/CEFACT CII other than D16B or D22B",
    "urn:un:unece:uncefact:data:SCRDMCCBDACIOMessageStructure:": "Order-X",
    "urn:un:unece:uncefact:data:standard:CBFBUY:": "a draft of ZUGFeRD 1",
    "urn:ferd:": "a draft of ZUGFeRD 1",
    SBDH: "an SBDH header alone, or an envelope inside another file",
    "urn:iso:std:iso:20022:tech:xsd:pain.008": "ISO 20022 pain.008 direct debit",
    "urn:iso:std:iso:20022:": "ISO 20022 bank message",
    "urn:CBI:": "CBI bank message",
    "http://ivaservizi.agenziaentrate.gov.it/docs/xsd/fatture": "FatturaPA",
    "http://www.fatturapa.gov.it/": "FatturaPA",
    "urn:sfti:documents:": "Svefaktura",
    "http://rep.oio.dk/ubl/": "OIOXML",
    "http://www.ebinterface.at/": "ebInterface",
    "http://www.facturae.": "Facturae",
    "http://isdoc.cz/": "ISDOC",
    "http://www.w3.org/1999/xhtml": "HTML",
}
# In UTF-8, and in either byte order of UTF-16 and UTF-32.
_PAYMENT_MARKS = tuple(gap.join(word).encode() for word in ("pain.001", "PmtInf") for gap in ("", "\0", "\0\0\0"))


def read_document(data: bytes) -> ReadFile:
    """This takes time, and a process for a PDF: call it outside a transaction and off the event loop."""
    if sniff(data) == PDF:
        return _read_pdf(data)
    root = _root_of(data)
    if name_of(root) != (SBDH, "StandardBusinessDocument"):
        return _read_xml(root)
    payload = open_envelope(root)
    if not isinstance(payload, EmbeddedFile):
        return _carried(_read_xml(payload), "sbdh")
    del root  # Its memory is needed for the payload's tree.
    inner = _read_pdf(payload.data) if sniff(payload.data) == PDF else _read_xml(_root_of(payload.data))
    return _carried(inner, "sbdh", [payload])


def _root_of(data: bytes) -> Element:
    kind = sniff(data)
    if kind and kind.endswith(" image"):
        raise NoInvoiceData.because(f"The file is a photo or scan ({kind}), which holds no invoice data.")
    if kind not in (XML, None):
        raise UnsupportedFormat.named(str(kind), _FIX)
    # Whether payments are salaries is not known until they have been parsed.
    discreet = any(mark in data for mark in _PAYMENT_MARKS)
    if kind is None:
        opening = "" if discreet else f": it starts with {quoted(data[:80].decode(errors='replace').strip())}"
        raise UnreadableFile(f"The file is not XML or PDF{opening}. {_FIX}")
    return parse_xml(data, discreet=discreet)


def _read_xml(root: Element) -> ReadFile:
    namespace, local = name_of(root)
    if layout := _LAYOUTS.get((namespace, local)):
        return _with_files(read_cii(root, layout), root, layout.binary_object)
    if namespace == f"{ubl.UBL}{local}-2":
        if local not in ("Invoice", "CreditNote"):
            raise UnsupportedFormat.named(f"UBL 2 {printable(local)}", _FIX)
        # OIOUBL 2 shares UBL's namespaces but gives the totals other meanings.
        if (Fields(root, ubl.NAMESPACES).first("cbc:CustomizationID") or "").upper().startswith("OIOUBL-2"):
            raise UnsupportedFormat.named("OIOUBL 2", _FIX)
        return _with_files(ubl.read_ubl(root), root, ubl.BINARY_OBJECT)
    if message := message_name(namespace):
        if int(message[-2:]) not in VERSIONS:
            raise UnsupportedFormat.named(f"ISO 20022 {message}", _FIX)
        return ReadFile(read_pain001(root, message), "xml", ())
    where = f"the namespace {printable(namespace, 120)}" if namespace else "no namespace"
    known = (name for start, name in _OTHER_FORMATS.items() if namespace.startswith(start))
    raise UnsupportedFormat.named(next(known, f"XML with the root {quoted(local)} in {where}"), _FIX)


def _read_pdf(data: bytes) -> ReadFile:
    hybrid = open_pdf(data)
    first, *others = (_read_attached(file) for file in hybrid.invoices)
    if any(_essentials(other.document) != _essentials(first.document) for other in others):
        names = " and ".join(quoted(file.filename) for file in hybrid.invoices)
        raise UnreadableFile(
            f"{names} in the PDF differ in number, amount or account. Ask the issuer which is right, and send that XML."
        )
    return _carried(first, "pdf", hybrid.files, hybrid.warnings)


def _read_attached(file: EmbeddedFile) -> ReadFile:
    try:
        return _read_xml(_root_of(file.data))
    except EmptyFile:
        raise UnreadableFile(f"{quoted(file.filename)} in the PDF is empty. Ask the issuer for it again.") from None
    except UnreadableFile as refusal:
        raise UnreadableFile(f"{quoted(file.filename)} in the PDF cannot be read. {refusal.detail}") from None


def _essentials(document: Invoice | PaymentFile) -> object:
    if isinstance(document, PaymentFile):
        return document
    amounts = (document.is_credit, document.currency, document.gross_amount, document.payable_amount)
    return document.number, amounts, set(document.payee_accounts)


def _with_files(invoice: Invoice, root: Element, tag: str) -> ReadFile:
    files, warnings = binary_objects(root, tag)
    return ReadFile(replace(invoice, warnings=(*invoice.warnings, *warnings)), "xml", tuple(files))


def _carried(
    inner: ReadFile, container: Container, files: Sequence[EmbeddedFile] = (), warnings: Sequence[InvoiceWarning] = ()
) -> ReadFile:
    # A hybrid invoice often has the same attachment in its XML and in its PDF.
    known = {file.data for file in inner.embedded}
    document = replace(inner.document, warnings=(*inner.document.warnings, *warnings))
    return ReadFile(document, container, (*(file for file in files if file.data not in known), *inner.embedded))
