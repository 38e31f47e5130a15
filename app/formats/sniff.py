"""Recognises a file by its content, so that a refusal can say what was sent."""

import codecs
import re

from app.formats.encoding import evident_encoding
from app.formats.errors import EmptyFile

XML = "XML"
PDF = "PDF"
ZIP = "zip"
XLSX = "Excel workbook (.xlsx)"
OLD_OFFICE = "old Office (.xls, .doc) or a password-protected workbook"

_CHUNK = 2**16
_SIGNATURES = (
    (b"%PDF-", PDF),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", OLD_OFFICE),
    (b"\x1f\x8b", "gzip"),
    (b"7z\xbc\xaf\x27\x1c", "7-Zip"),
    (b"Rar!\x1a", "RAR"),
    (b"\x89PNG", "PNG image"),
    (b"\xff\xd8\xff", "JPEG image"),
    (b"GIF89a", "GIF image"),
    (b"II*\x00", "TIFF image"),
    (b"MM\x00*", "TIFF image"),
)
# These follow a length, so they are not at the very start.
_BOXED_SIGNATURES = (
    (re.compile(rb"RIFF....WEBP", re.DOTALL), "WebP image"),
    (re.compile(rb"\x00...ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])", re.DOTALL), "HEIF image"),
    (re.compile(rb"BM....\x00{4}", re.DOTALL), "BMP image"),
)
# A zip stores its members' names uncompressed, and OpenDocument its media type too.
_ZIP_MEMBERS = (
    (b"opendocument.spreadsheet", "OpenDocument spreadsheet (.ods)"),
    (b"xl/workbook.bin", "Excel binary workbook (.xlsb)"),
    (b"xl/workbook", XLSX),
    (b"word/document.xml", "Word document (.docx)"),
    (b"Index/Document.iwa", "Apple Numbers or Pages"),
)
_OPENINGS = tuple(
    (re.compile(pattern, re.IGNORECASE), name)
    for pattern, name in (
        (r"%PDF-", PDF),
        (r"<(!doctype\s+html|html|table)\b", "HTML"),
        (r"<[?!\w]", XML),
        (r'\{\s*["}]|\[\s*[{\[\]"]', "JSON"),
        (r"UNA:\+|UNB\+UNO", "EDIFACT"),
        (r"--\S+\r?\ncontent-disposition:", "multipart form data (send the file itself as the body)"),
    )
)


def sniff(data: bytes) -> str | None:
    """The format's name, or None for plain text and anything unknown. An empty file is refused."""
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return next((name for member, name in _ZIP_MEMBERS if member in data), ZIP)
    for signature, name in _SIGNATURES:
        if data.startswith(signature):
            return name
    for boxed, name in _BOXED_SIGNATURES:
        if boxed.match(data):
            return name
    opening = _opening(data)
    if not opening:
        raise EmptyFile
    # Mail gateways and web servers leave lines above a PDF's header, and viewers look this far for it.
    otherwise = PDF if b"\n%PDF-" in data[:1024] else None
    return next((name for pattern, name in _OPENINGS if pattern.match(opening)), otherwise)


def _opening(data: bytes) -> str:
    """The first characters that are not blank. Decoding the whole file could take four times its size."""
    decoder = codecs.getincrementaldecoder(evident_encoding(data) or "utf-8")("replace")
    text = ""
    for start in range(0, len(data), _CHUNK):
        text += decoder.decode(data[start : start + _CHUNK], final=start + _CHUNK >= len(data))
        text = text.lstrip("\ufeff").lstrip()
        if len(text) >= 200:
            break
    return text[:200]
