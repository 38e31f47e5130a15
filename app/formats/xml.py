"""XML from strangers: no DTDs, entities or network, and bounded in depth and size."""

import re

from lxml import etree

from app.formats.encoding import character_set, decode, evident_encoding, line_at
from app.formats.errors import UnreadableFile, printable, quoted

Element = etree._Element

MAX_DEPTH = 64
# A parsed node costs over 100 bytes, so 50 MiB of empty elements would take gigabytes.
MAX_MARKUP = 3_000_000

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml\s[^>]{0,200}?encoding\s*=\s*["']([^"'>]{1,60})["']""")
_DECLARATION = re.compile(r"\s*<\?xml\s[^<>]*\?>")
_DOCTYPE = re.compile(r"(?:\s+|<!--.*?-->|<\?.*?\?>)*+<!DOCTYPE", re.DOTALL)
_TOO_DEEP = f"The XML nests more than {MAX_DEPTH} elements deep. Export it without the deeply nested content."


def parse_xml(data: bytes) -> Element:
    """The root element. Comments and processing instructions are gone, so one inside a value does not split it."""
    text = decode(data, _encoding(data), "Save the file as UTF-8, or name its encoding in the XML declaration.")
    if doctype := _DOCTYPE.match(text):
        raise UnreadableFile(
            f"Line {line_at(text, doctype.end())} has a DOCTYPE, which could pull in other files. "
            "Remove it, and write any entities out."
        )
    if text.count("<") + text.count("=") > MAX_MARKUP:
        raise UnreadableFile(f"The XML has more than {MAX_MARKUP:,} tags and attributes. Split it into smaller files.")
    if declaration := _DECLARATION.match(text):
        # It may follow blank lines or name an encoding that the text no longer has. Its lines still count.
        text = "\n" * (line_at(text, declaration.end()) - 1) + text[declaration.end() :]
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        huge_tree=True,  # An embedded attachment can be over libxml2's 10 MB limit for a text node.
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    try:
        root = etree.fromstring(text.rstrip("\x00\x1a").encode(), parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error.msg):
            raise UnreadableFile(_TOO_DEEP) from None
        cause = printable(str(error.msg).rpartition(", line ")[0] or str(error.msg), 200).strip()
        raise UnreadableFile(
            f"The XML is not well-formed at line {error.lineno}: {cause}. "
            "Check that the file is complete, or export it again."
        ) from None
    if root.xpath(f"boolean({'/*' * (MAX_DEPTH + 1)})"):
        raise UnreadableFile(_TOO_DEEP)
    return root


def name_of(element: Element) -> tuple[str, str]:
    """The namespace and the local name."""
    namespace, _, local = str(element.tag).rpartition("}")
    return namespace.removeprefix("{"), local


def _encoding(data: bytes) -> str:
    if evident := evident_encoding(data):
        return evident
    declared = _DECLARED_ENCODING.match(data)
    if not declared:
        return "utf-8"
    label = declared[1].decode("latin-1")
    name = character_set(label)
    if name is None:
        raise UnreadableFile(f"The XML declares the unknown encoding {quoted(label)}. Save the file as UTF-8.")
    # The declaration was legible byte by byte, so UTF-16 is untrue: .NET writes that into files saved as UTF-8.
    return "utf-8" if name.startswith("utf-") else name
