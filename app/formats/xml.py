"""XML from strangers: no DTDs, entities or network, and bounded in depth and size."""

import re

from lxml import etree

from app.formats.encoding import character_set, decode, evident_encoding, line_at
from app.formats.errors import UnreadableFile, printable, quoted

Element = etree._Element

MAX_DEPTH = 64
# With the text around it, a parsed element costs up to 400 bytes, so 50 MiB of tiny ones would take gigabytes.
MAX_NODES = 1_200_000
# Each value that a reader looks up is searched for among all of an element's children.
MAX_CHILDREN = 100_000

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml\s[^>]{0,200}?encoding\s*=\s*["']([^"'>]{1,60})["']""")
_DECLARATION = re.compile(rb"\s*<\?xml\s[^<>]*\?>")
_DOCTYPE = re.compile(rb"(?:\s+|<!--.*?-->|<\?.*?\?>)*+<!DOCTYPE", re.DOTALL)
_TOO_DEEP = f"The XML nests more than {MAX_DEPTH} elements deep. Export it without the deeply nested content."


def parse_xml(data: bytes, *, discreet: bool = False) -> Element:
    """The root element. Comments and processing instructions are gone, so one inside a value does not split it.

    A `discreet` refusal gives the line and quotes nothing from it.
    """
    fix = "Save the file as UTF-8, or name its encoding in the XML declaration."
    # Copies are made of the bytes: one emoji makes every character of a str take four.
    data = decode(data, _encoding(data), fix, discreet=discreet).encode()
    if doctype := _DOCTYPE.match(data):
        raise UnreadableFile(
            f"Line {_line_after(doctype[0])} has a DOCTYPE, which could pull in other files. "
            "Remove it, and write any entities out."
        )
    if data.count(b"<") - data.count(b"</") + data.count(b"=") > MAX_NODES:
        raise UnreadableFile(f"The XML has more than {MAX_NODES:,} tags and attributes. Split it into smaller files.")
    if declaration := _DECLARATION.match(data):
        # It may follow blank lines or name an encoding that the text no longer has. Its lines still count.
        data = b"\n" * (_line_after(declaration[0]) - 1) + data[declaration.end() :]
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
        root = etree.fromstring(data.rstrip(b"\x00\x1a"), parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            # libxml2 reports it as a syntax error, which would blame a sound file.
            raise MemoryError from None
        if "Excessive depth" in str(error.msg):
            raise UnreadableFile(_TOO_DEEP) from None
        cause = printable(str(error.msg).rpartition(", line ")[0] or str(error.msg), 200).strip()
        raise UnreadableFile(
            f"The XML is not well-formed at line {error.lineno}{'' if discreet else ': ' + cause}. "
            "Check that the file is complete, or export it again."
        ) from None
    if root.xpath(f"boolean({'/*' * (MAX_DEPTH + 1)})"):
        raise UnreadableFile(_TOO_DEEP)
    if root.xpath(f"boolean(descendant-or-self::*/*[{MAX_CHILDREN + 1}])"):
        raise UnreadableFile(f"An XML element has more than {MAX_CHILDREN:,} children. Split it into smaller files.")
    return root


def name_of(element: Element) -> tuple[str, str]:
    """The namespace and the local name."""
    namespace, _, local = str(element.tag).rpartition("}")
    return namespace.removeprefix("{"), local


def _line_after(start: bytes) -> int:
    return line_at(start.decode("latin-1"), len(start))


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
