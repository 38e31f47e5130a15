"""The one place that decides which reader an invoice file goes to."""

from collections.abc import Callable

from app.formats.errors import UnreadableFile, UnsupportedFormat, printable, quoted
from app.formats.fields import Fields
from app.formats.model import Invoice
from app.formats.sniff import XML, sniff
from app.formats.ubl import NAMESPACES, UBL, read_ubl
from app.formats.xml import Element, name_of, parse_xml

_UBL_INVOICE = "UBL 2 invoice"
_FIX = "Send a UBL 2 invoice or credit note (Peppol BIS 3, EN 16931 or XRechnung UBL), or enter the invoice by hand."

# By the start of the root's namespace. Its name is not enough: Svefaktura's and ebInterface's is also `Invoice`.
_XML_FORMATS = {
    "urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:": "UN/CEFACT CII (Factur-X, ZUGFeRD 2, XRechnung CII)",
    "urn:ferd:CrossIndustryDocument:": "ZUGFeRD 1",
    "http://www.unece.org/cefact/namespaces/StandardBusinessDocumentHeader": "SBDH envelope",
    "urn:iso:std:iso:20022:tech:xsd:pain.001": "ISO 20022 pain.001 payment file",
    "http://www.six-interbank-clearing.com/de/pain.001": "Swiss pain.001 payment file",
    "urn:iso:std:iso:20022:": "ISO 20022 bank message",
    "http://ivaservizi.agenziaentrate.gov.it/docs/xsd/fatture": "FatturaPA",
    "http://www.fatturapa.gov.it/": "FatturaPA",
    "urn:sfti:documents:": "Svefaktura",
    "http://rep.oio.dk/ubl/": "OIOXML",
    "http://www.ebinterface.at/": "ebInterface",
    "http://www.facturae.": "Facturae",
    "http://isdoc.cz/": "ISDOC",
    "http://www.w3.org/1999/xhtml": "HTML",
}


def read_invoice(data: bytes) -> Invoice:
    container = sniff(data)
    if container is None:
        opening = quoted(data[:80].decode(errors="replace").strip())
        raise UnreadableFile(f"The file is not XML: it starts with {opening}. {_FIX}")
    if container not in _CONTAINER_READERS:
        raise UnsupportedFormat.named(container, _FIX)
    return _CONTAINER_READERS[container](data)


def _read_xml(data: bytes) -> Invoice:
    root = parse_xml(data)
    name = _xml_format(root)
    if name not in _XML_READERS:
        raise UnsupportedFormat.named(name, _FIX)
    return _XML_READERS[name](root)


def _xml_format(root: Element) -> str:
    namespace, local = name_of(root)
    if namespace == f"{UBL}{local}-2":
        if local not in ("Invoice", "CreditNote"):
            return f"UBL 2 {printable(local)}"
        # OIOUBL 2 shares UBL's namespaces but gives the totals other meanings.
        customization = Fields(root, NAMESPACES).first("cbc:CustomizationID") or ""
        return "OIOUBL 2" if customization.upper().startswith("OIOUBL-2") else _UBL_INVOICE
    for start, name in _XML_FORMATS.items():
        if namespace.startswith(start):
            return name
    where = f"the namespace {printable(namespace, 120)}" if namespace else "no namespace"
    return f"XML with the root {quoted(local)} in {where}"


_CONTAINER_READERS: dict[str, Callable[[bytes], Invoice]] = {XML: _read_xml}
_XML_READERS: dict[str, Callable[[Element], Invoice]] = {_UBL_INVOICE: read_ubl}
