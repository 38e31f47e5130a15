"""The Standard Business Document envelope, in which Peppol and other networks deliver a file."""

from itertools import islice

from lxml import etree

from app.formats.embedded import from_base64, media_type
from app.formats.errors import UnreadableFile
from app.formats.fields import text_of
from app.formats.model import EmbeddedFile
from app.formats.sniff import PDF, sniff
from app.formats.xml import Element, name_of

SBDH = "http://www.unece.org/cefact/namespaces/StandardBusinessDocumentHeader"

_HEADER = f"{{{SBDH}}}StandardBusinessDocumentHeader"
_PEPPOL = "http://peppol.eu/xsd/ticc/envelope/1.0"
_FIX = "Ask the sender for the document again."


def open_envelope(root: Element) -> Element | EmbeddedFile:
    """The XML that follows the header, or the file that stands there as base64 or escaped text."""
    payloads = list(islice((each for each in root.iterchildren(etree.Element) if each.tag != _HEADER), 2))
    if len(payloads) != 1:
        held = "more than one document" if payloads else "no document"
        raise UnreadableFile(f"The SBDH envelope holds {held}. Send one envelope for each document.")
    [payload] = payloads
    namespace, local = name_of(payload)
    if namespace != _PEPPOL or local not in ("BinaryContent", "TextContent"):
        return payload
    data = from_base64(payload) if local == "BinaryContent" else _escaped(payload)
    if data is None:
        raise UnreadableFile(f"The SBDH envelope's content at line {payload.sourceline} is not valid base64. {_FIX}")
    if not data.strip():
        raise UnreadableFile(f"The SBDH envelope's content at line {payload.sourceline} is empty. {_FIX}")
    name = "document.pdf" if sniff(data) == PDF else "document.xml"
    return EmbeddedFile(name, media_type(payload.get("mimeType")), data, in_invoice=False)


def _escaped(payload: Element) -> bytes:
    # The text is already decoded. The mark overrules whatever encoding a declaration inside it names.
    text = text_of(payload)
    return text.encode("utf-8-sig") if text else b""
