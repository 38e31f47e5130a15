"""Hybrid invoices: a PDF with the invoice's XML among its attached files."""

import json
import re
from dataclasses import dataclass

from app.formats.embedded import TOO_MANY, file_name, left_out, media_type
from app.formats.errors import NoInvoiceData, UnreadableFile, quoted
from app.formats.model import MAX_EMBEDDED_FILES, EmbeddedFile, InvoiceWarning
from app.formats.sandbox import Limits, Stopped, run_sandboxed

MAX_UNPACKED_BYTES = 50 * 2**20
LIMITS = Limits(cpu_seconds=1.0, memory_bytes=512 * 2**20)

# Best first. ZUGFeRD 1 and 2.0 differ only in the case of the last.
_INVOICE_NAMES = ("factur-x.xml", "xrechnung.xml", "zugferd-invoice.xml")
_INVOICE_NAMESPACE = re.compile(rb"CrossIndustry(Invoice|Document):|:xsd:(Invoice|CreditNote)-2")
_MAX_INVOICES = 3

_AGAIN = "Export or download it again, or send the invoice's XML alone."
_CAUSES = {
    "encrypted": "The PDF is encrypted. Save it without a password or restrictions, or send the invoice's XML alone.",
    "damaged": f"The PDF is damaged. {_AGAIN}",
    "crash": f"The PDF is damaged. {_AGAIN}",
    "circular": f"The PDF's list of attached files runs in a circle. {_AGAIN}",
    "too-many": TOO_MANY,
    "too-large": f"The PDF unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB or has oversized parts. {_AGAIN}",
    "time": f"The PDF's structure takes too long to read. {_AGAIN}",
    "memory": f"The PDF takes too much memory to read. {_AGAIN}",
}


@dataclass(frozen=True, slots=True)
class Hybrid:
    """`invoices` are those of `files` that hold the invoice, best first. Some PDFs give it in two syntaxes."""

    invoices: list[EmbeddedFile]
    files: list[EmbeddedFile]
    warnings: list[InvoiceWarning]


def open_pdf(data: bytes) -> Hybrid:
    end = data.rfind(b"%%EOF")
    # With objects after the last end marker, pypdf would read an earlier revision of the file.
    if end < 0 or data.find(b" obj", end) >= 0:
        raise UnreadableFile(f"The PDF is incomplete: its end is missing. {_AGAIN}")
    try:
        summary, *contents = run_sandboxed(
            "app.formats.pdf_worker:extract", data, str(MAX_UNPACKED_BYTES), str(MAX_EMBEDDED_FILES), limits=LIMITS
        )
    except Stopped as stopped:
        raise UnreadableFile(_CAUSES[stopped.cause]) from None
    found = json.loads(summary)
    if "refused" in found:
        raise UnreadableFile(_CAUSES[found["refused"]])

    files, named, warnings = [], [], []
    for number, (entry, content) in enumerate(zip(found["files"], contents, strict=True), 1):
        names = [file_name(name, f"file-{number}") for name in entry["names"] or [None]]
        file = EmbeddedFile(names[0], media_type(entry["mediaType"]), content, in_invoice=False)
        ranks = [_INVOICE_NAMES.index(name.lower()) for name in names if name.lower() in _INVOICE_NAMES]
        fault = "is damaged" if entry["damaged"] else None if content else "is empty"
        if fault and ranks:
            raise UnreadableFile(f"{quoted(file.filename)} in the PDF {fault}. {_AGAIN}")
        if fault:
            warnings.append(left_out(file.filename, fault))
            continue
        files.append(file)
        if ranks:
            named.append((min(ranks), number, file))
    invoices = [file for *_, file in sorted(named)] or list(filter(_looks_like_an_invoice, files))
    if not invoices:
        raise NoInvoiceData.because("The PDF holds no invoice XML (Factur-X, ZUGFeRD or XRechnung).")
    if len(invoices) > _MAX_INVOICES:
        raise UnreadableFile(f"The PDF holds {len(invoices)} invoices. Send each invoice's XML alone.")
    return Hybrid(invoices, files, warnings)


def _looks_like_an_invoice(file: EmbeddedFile) -> bool:
    """Some senders name the XML after the invoice."""
    head = file.data[:20_000].replace(b"\x00", b"")
    return file.filename.lower().endswith(".xml") and bool(_INVOICE_NAMESPACE.search(head))
