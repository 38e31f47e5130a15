"""Takes the attached files out of a PDF. Call it through the sandbox: pypdf bounds neither total time nor memory."""

import io
import json
import zlib
from collections.abc import Iterator
from typing import Any

import pypdf
from pypdf.errors import LimitReachedError
from pypdf.generic import ArrayObject, DictionaryObject, PdfObject, StreamObject


class _Refused(Exception):
    pass


def extract(data: bytes, max_bytes: str, max_files: str) -> list[bytes]:
    """A JSON summary, then the content of each file it lists. No message of pypdf's leaves: they quote the file."""
    try:
        with pypdf.apply_configuration(jbig2dec_binary=None, zlib_maximum_output_length=int(max_bytes)):
            listed, contents = _files(data, int(max_bytes), int(max_files))
        return [json.dumps({"files": listed}).encode(), *contents]
    except _Refused as refused:
        cause = str(refused)
    except (LimitReachedError, MemoryError, RecursionError):
        cause = "too-large"
    except Exception:  # On a damaged file pypdf raises nearly every built-in exception.
        cause = "encrypted" if b"/Encrypt" in data else "damaged"
    return [json.dumps({"refused": cause}).encode()]


def _files(data: bytes, room: int, max_files: int) -> tuple[list[dict[str, Any]], list[bytes]]:
    reader = pypdf.PdfReader(io.BytesIO(data[data.find(b"%PDF-") :]))
    if reader.is_encrypted:
        raise _Refused("encrypted")
    listed: dict[int, dict[str, Any]] = {}
    contents = []
    for key, specification in _specifications(reader.root_object):
        streams = _get(specification, "/EF")
        stream = next((each for name in ("/UF", "/F") if isinstance(each := _get(streams, name), StreamObject)), None)
        if stream is None:  # It refers to a file elsewhere.
            continue
        if id(stream) not in listed:
            if len(listed) == max_files:
                raise _Refused("too-many")
            content = _content(stream, room)
            room -= len(content or b"")
            if room < 0:
                raise _Refused("too-large")
            media_type = _text(_get(stream, "/Subtype")).removeprefix("/")
            listed[id(stream)] = {"names": [], "mediaType": media_type, "damaged": content is None}
            contents.append(content or b"")
        names = listed[id(stream)]["names"]
        given = (_text(_get(specification, "/UF")), _text(_get(specification, "/F")), key)
        names[:] = list(dict.fromkeys([*names, *filter(None, given)]))[:8]
    return list(listed.values()), contents


def _specifications(catalog: DictionaryObject) -> Iterator[tuple[str, object]]:
    """Those in the name tree, with their keys, then the associated files. Most are in both, but some in only one."""
    nodes, seen = [_get(_get(catalog, "/Names"), "/EmbeddedFiles")], set()
    while nodes:
        node = nodes.pop()
        if not isinstance(node, DictionaryObject):
            continue
        if id(node) in seen:
            raise _Refused("circular")
        seen.add(id(node))
        entries = _items(_get(node, "/Names"))
        yield from zip(map(_text, entries[::2]), entries[1::2], strict=False)
        nodes += reversed(_items(_get(node, "/Kids")))
    associated = _get(catalog, "/AF")
    for specification in _items(associated) or [associated]:
        yield "", specification


def _content(stream: StreamObject, room: int) -> bytes | None:
    """None if it is damaged."""
    filters = _get(stream, "/Filter")
    try:
        if (_items(filters) or [filters])[0] == "/FlateDecode":
            # pypdf salvages what it can of a stream that fails its checksum, which could change an amount.
            inflated = zlib.decompressobj().decompress(StreamObject.get_data(stream), room + 1)
            if len(inflated) > room or (len(_items(filters)) < 2 and "/DecodeParms" not in stream):
                return inflated
        return stream.get_data()
    except (LimitReachedError, MemoryError):
        raise
    except Exception:
        return None


def _get(holder: object, key: str) -> object:
    value = holder.get(key) if isinstance(holder, DictionaryObject) else None
    return value.get_object() if isinstance(value, PdfObject) else None


def _items(array: object) -> list[object]:
    return [each.get_object() for each in array] if isinstance(array, ArrayObject) else []


def _text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""
    return text[-1000:]
