"""A file's type, from its bytes alone."""

import codecs
import re
from typing import IO

import puremagic

UNKNOWN = "application/octet-stream"
PDF = "application/pdf"
_HEAD = 4096
# What is shown or rendered is decided by these few exact signatures, and never by a best guess.
_CERTAIN = {
    re.compile(rb"%PDF-"): PDF,
    re.compile(rb"\x89PNG\r\n\x1a\n"): "image/png",
    re.compile(rb"\xff\xd8\xff"): "image/jpeg",
    re.compile(rb"GIF8[79]a"): "image/gif",
    re.compile(rb"RIFF....WEBP", re.DOTALL): "image/webp",
    re.compile(rb"II\*\x00|MM\x00\*"): "image/tiff",
}
_MARKUP = {
    re.compile(r"<!doctype\s+html|<html[\s>]|<script[\s>]"): "text/html",
    re.compile(r"<svg[\s>]"): "image/svg+xml",
}
# All Office files start like any other zip, and differ in the folder that they hold.
_OFFICE = {
    b"word/document.xml": "wordprocessingml.document",
    b"xl/workbook.xml": "spreadsheetml.sheet",
    b"ppt/presentation.xml": "presentationml.presentation",
}


def detect(stream: IO[bytes]) -> str:
    stream.seek(0)
    head = stream.read(_HEAD)
    if certain := next((media_type for start, media_type in _CERTAIN.items() if start.match(head)), None):
        return certain
    if head.startswith(b"PK\x03\x04"):
        return _of_zip(stream)
    text = _as_text(head)
    if text is not None and text.startswith("<"):
        return next((found for mark, found in _MARKUP.items() if mark.search(text.lower())), "application/xml")
    # Readers allow a preamble, and some mail gateways and printers add one.
    if re.search(rb"%PDF-[12]\.[0-9][\r\n]", head[:1024]):
        return PDF
    if text is not None:
        return "text/plain"
    stream.seek(0)
    try:
        guess = str(puremagic.from_stream(stream, mime=True))
    except (puremagic.PureError, ValueError):
        return UNKNOWN
    return guess if guess and guess not in _CERTAIN.values() else UNKNOWN


def _of_zip(stream: IO[bytes]) -> str:
    stream.seek(max(stream.seek(0, 2) - 16 * _HEAD, 0))
    directory = stream.read()
    kind = next((kind for name, kind in _OFFICE.items() if name in directory), None)
    return f"application/vnd.openxmlformats-officedocument.{kind}" if kind else "application/zip"


def _as_text(head: bytes) -> str | None:
    wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    return None if re.search(r"[\x00-\x08\x0e-\x19\x1c-\x1f]", text) else text.lstrip()
