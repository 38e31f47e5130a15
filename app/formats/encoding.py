"""From bytes to text."""

import codecs
import re

from app.formats.errors import UnreadableFile, quoted

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Python also registers codecs that are not character sets (zlib, punycode, unicode-escape), which no file may select.
_CHARACTER_SET = re.compile(r"utf-(8|16|32).*|ascii|(cp|iso8859-|mac-|koi8-|euc_|gb|big5|shift_jis|tis-).*")


def evident_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark, or the zero bytes of UTF-16, give away."""
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    head = data[:200]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) <= len(head) / 40:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def character_set(label: str) -> str | None:
    """Python's name for an encoding, or None if there is no such character set."""
    try:
        name = codecs.lookup(label).name
    except (LookupError, ValueError):
        return None
    return name if _CHARACTER_SET.fullmatch(name) else None


def decode(data: bytes, encoding: str, fix: str, *, discreet: bool = False) -> str:
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace")
        after = "" if discreet else f" after {quoted(before[-20:])}"
        raise UnreadableFile(
            f"Line {line_at(before, len(before))} has the byte 0x{data[error.start]:02X}{after}, "
            f"which is not valid {encoding.upper()}. {fix}"
        ) from None


def line_at(text: str, position: int) -> int:
    return 1 + text.count("\n", 0, position) + text.count("\r", 0, position) - text.count("\r\n", 0, position)
