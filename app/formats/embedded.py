"""Files that travel inside XML as base64. A reference to a file elsewhere is never followed."""

import binascii
import re
from itertools import islice

from app.formats.errors import UnreadableFile, printable, quoted
from app.formats.model import MAX_EMBEDDED_FILES, EmbeddedFile, InvoiceWarning
from app.formats.xml import Element

TOO_MANY = f"The file holds more than {MAX_EMBEDDED_FILES} other files. Send the invoice with fewer attachments."

_MAX_NAME = 200
_MEDIA_TYPE = re.compile(r"[a-z0-9][\w.+-]{0,62}/[a-z0-9][\w.+-]{0,126}", re.ASCII)


def binary_objects(root: Element, tag: str) -> tuple[list[EmbeddedFile], list[InvoiceWarning]]:
    elements = list(islice(root.iter(tag), MAX_EMBEDDED_FILES + 1))
    if len(elements) > MAX_EMBEDDED_FILES:
        raise UnreadableFile(TOO_MANY)
    files, warnings = [], []
    for number, element in enumerate(elements, 1):
        name = file_name(element.get("filename"), f"attachment-{number}")
        if data := from_base64(element):
            files.append(EmbeddedFile(name, media_type(element.get("mimeCode")), data))
        else:
            warnings.append(left_out(name, "is not valid base64" if data is None else "is empty"))
    return files, warnings


def left_out(name: str, cause: str) -> InvoiceWarning:
    return InvoiceWarning("embedded-file-unreadable", f"The embedded file {quoted(name)} {cause}, so it was left out.")


def from_base64(element: Element) -> bytes | None:
    if len(element):  # With objects inside objects, the same text would be kept once for each.
        return None
    digits = (element.text or "").encode().translate(None, b" \t\r\n").rstrip(b"=")
    try:
        # A lenient decoder skips what it does not know, and would make a file out of any sentence.
        return binascii.a2b_base64(digits + b"=" * (-len(digits) % 4), strict_mode=True)
    except binascii.Error:
        return None


def file_name(given: str | None, otherwise: str) -> str:
    """Without folders or control characters. A long one loses its start, since its end tells the type."""
    name = (given or "")[-_MAX_NAME:].replace("\\", "/").rpartition("/")[2]
    name = printable(name, _MAX_NAME).strip()
    return name if name.strip(". ") else otherwise


def media_type(given: str | None) -> str | None:
    bare = (given or "").partition(";")[0].strip().lower()
    return bare if _MEDIA_TYPE.fullmatch(bare) else None
