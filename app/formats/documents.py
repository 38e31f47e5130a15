"""The one place that decides which reader a file goes to."""

from app.formats.invoices import read_invoice
from app.formats.model import ReadFile


def read_document(data: bytes) -> ReadFile:
    return ReadFile(read_invoice(data), "xml", ())
