"""For callers that take invoices only."""

from app.formats.documents import read_document
from app.formats.errors import UnsupportedFormat
from app.formats.model import Invoice


def read_invoice(data: bytes) -> Invoice:
    document = read_document(data).document
    if not isinstance(document, Invoice):
        raise UnsupportedFormat.named(f"ISO 20022 {document.syntax} payment file", "Send an invoice.")
    return document
