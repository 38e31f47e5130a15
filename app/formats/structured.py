"""JSON and YAML files, read into plain JSON values and written back.

In YAML, an unquoted value is text unless it is true, false, null, a whole number such as 42, or a number with both a
point and a signed exponent such as 1.5e+0. So NO, 010, 12:30, 2027-01-29 and 10000.00 stay as they were written.
"""

import copy
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from app.formats.encoding import decode, evident_encoding, line_at
from app.formats.errors import EmptyFile, UnreadableFile, printable, quoted

DEEPEST = 64
# What aliases may add to a file, in characters. Every value counts for at least ten.
_MOST_REPEATED = 2_000_000
_LARGEST_EXACT = 2**53 - 1

_TOO_DEEP = f"Values are nested more than {DEEPEST} levels deep. Flatten them."
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NOT_IN_YAML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_MEANT_AS_JSON = re.compile(r'[\s\[]*(\{\s*|\[\s*)"')
_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*:)?|[\[\]{}]|[^\s"\[\]{},:]+', re.DOTALL)
_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,15}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+e[+-][0-9]{1,3}")
_MERGE = "<<"


def read_structured(data: bytes) -> object:
    text = decode(data, evident_encoding(data) or "utf-8", "Save the file as UTF-8.")
    if not text.strip():
        raise EmptyFile
    if text.lstrip().startswith(("{", "[")):
        try:
            return _read_json(text)
        except json.JSONDecodeError as error:
            # YAML would accept much broken JSON, and read a forgotten value as null.
            if _MEANT_AS_JSON.match(text):
                raise _at(text, error.pos, f"This is not valid JSON: {error.msg.removesuffix(' at')}.") from None
    return _read_yaml(text)


def write_yaml(value: object) -> str:
    """YAML from which `read_structured`, and any other YAML reader, gets the same JSON value."""
    return yaml.dump(value, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=120)


def _fault(line: int, column: int, message: str) -> UnreadableFile:
    return UnreadableFile(f"Line {line}, column {column}: {message}", line=line, column=column)


def _at(text: str, position: int, message: str) -> UnreadableFile:
    line_start = max(text.rfind("\n", 0, position), text.rfind("\r", 0, position))
    return _fault(line_at(text, position), position - line_start, message)


def _repeated(key: str) -> str:
    return f"The key {quoted(key)} is given twice. Give it once."


def _read_json(text: str) -> object:
    try:
        # Numbers are checked below, where their position is known.
        json.loads(text, parse_int=str, parse_float=str)
    except RecursionError:
        _check_json(text)
        raise _at(text, 0, _TOO_DEEP) from None
    _check_json(text)
    return json.loads(text)


def _check_json(text: str) -> None:
    """Refuse what JSON's grammar allows but would be lost or changed by reading or storing it."""
    open_keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in ("{", "["):
            open_keys.append(set())
            if len(open_keys) > DEEPEST:
                raise _at(text, token.start(), _TOO_DEEP)
        elif token[0] in ("}", "]"):
            open_keys.pop()
        elif token[1]:
            string = json.loads(token[1]) if "\\" in token[1] else token[1][1:-1]
            if _UNSTORABLE.search(string):
                raise _at(text, token.start(), "Remove the NUL or the half surrogate pair from this text.")
            if token[2]:
                if string in open_keys[-1]:
                    raise _at(text, token.start(), _repeated(string))
                open_keys[-1].add(string)
        elif token[0] not in _WORDS and not abs(float(token[0])) <= _LARGEST_EXACT:
            raise _at(text, token.start(), f"JSON cannot carry {printable(token[0])} exactly. Put it in quotes.")


def _read_yaml(text: str) -> object:
    if found := _NOT_IN_YAML.search(text):
        raise _at(text, found.start(), f"Remove the control character U+{ord(found[0]):04X}.")
    # Only the parser is used, never a constructor. The one in C is many times faster.
    events = yaml.parse(text, Loader=yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)
    try:
        return _Builder(events).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line, column = (mark.line, mark.column) if mark else (0, 0)
        at_tab = any(row[column : column + 1] == "\t" for row in text.splitlines()[line : line + 1])
        fix = "Indent with spaces, not tabs." if at_tab else "Check the indentation and the quotes."
        cause = ", ".join(filter(None, (error.context, error.problem)))
        # The parser reads ahead, so it can reach a limit of its own before the builder sees the 65th level.
        message = _TOO_DEEP if "nesting depth" in cause else f"This is not valid YAML: {printable(cause, 200)}. {fix}"
        raise _fault(line + 1, column + 1, message) from None
    except UnicodeDecodeError:
        # The parser decodes the %-escapes of a tag before anything else sees it.
        raise UnreadableFile("The file has a YAML tag that is not valid text. Remove the tag.") from None


@dataclass(frozen=True, slots=True)
class _Anchored:
    value: Any
    size: int
    levels: int


class _Builder:
    """Builds values from the parser's events, which arrive one at a time, so a limit stops the reading at once."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0
        self._repeated = 0

    def document(self) -> object:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            raise EmptyFile("The file has nothing but comments. Check that it was saved completely.")
        value = self._value(next(self._events), 0)
        next(self._events)
        if not isinstance(following := next(self._events), yaml.StreamEndEvent):
            raise _on(following, "A second YAML document starts here. Keep one in each file.")
        return value

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._repeat(event, depth)
        if event.tag is not None:
            raise _on(event, f"The tag {quoted(event.tag)} is not read. Remove it, or put the value in quotes.")
        # Otherwise an alias inside this value would find an earlier anchor of the same name.
        self._anchors.pop(event.anchor, None)
        size_before = self._size
        self._size += 10
        if isinstance(event, yaml.ScalarEvent):
            if _UNSTORABLE.search(event.value):
                raise _on(event, "Remove the NUL or the half surrogate pair from this text.")
            self._size += len(event.value)
            value = event.value if event.style else _unquoted(event.value)
        elif depth >= DEEPEST:
            raise _on(event, _TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until_end()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._size - size_before, _levels(value))
        return value

    def _until_end(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        merged: list[Any] | None = None
        for event in self._until_end():
            key = self._value(event, depth)
            if not isinstance(key, str):
                raise _on(event, "A key must be text. Put it in quotes.")
            merges = key == _MERGE and isinstance(event, yaml.ScalarEvent) and not event.style
            if merged is not None if merges else key in members:
                raise _on(event, _repeated(key))
            value = self._value(next(self._events), depth)
            if merges:
                merged = value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in merged):
                    raise _on(event, "<< merges a mapping or a list of mappings. Give it one, or put it in quotes.")
            else:
                members[key] = value
        return {key: value for source in (*reversed(merged or ()), members) for key, value in source.items()}

    def _repeat(self, event: yaml.AliasEvent, depth: int) -> Any:
        name = printable(event.anchor or "")
        anchored = self._anchors.get(event.anchor or "")
        if anchored is None:
            raise _on(event, f"No anchor &{name} ends before *{name}. Define it earlier, outside the value using it.")
        self._size += anchored.size
        self._repeated += anchored.size
        if self._repeated > _MOST_REPEATED:
            raise _on(event, f"Aliases repeat more than {_MOST_REPEATED} characters. Use fewer or smaller ones.")
        if depth + anchored.levels > DEEPEST:
            raise _on(event, _TOO_DEEP)
        return copy.deepcopy(anchored.value)


def _on(event: yaml.Event, message: str) -> UnreadableFile:
    mark = event.start_mark
    return _fault(mark.line + 1, mark.column + 1, message) if mark else UnreadableFile(message)


def _levels(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_levels, value.values() if isinstance(value, dict) else value), default=0)


def _unquoted(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if _WHOLE.fullmatch(text) and abs(int(text)) <= _LARGEST_EXACT:
        return int(text)
    if _FRACTION.fullmatch(text) and abs(float(text)) <= _LARGEST_EXACT:
        return float(text)
    return text


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


# Texts that some other YAML reader would take for a number or a boolean, beyond those PyYAML quotes by itself.
_MISTAKABLE = re.compile(r"[-+.]?[0-9.].*|[yYnN]")


def _text_node(writer: _Writer, text: str) -> yaml.ScalarNode:
    # Only double quotes can escape the characters that YAML takes for line breaks.
    style = '"' if _MISTAKABLE.fullmatch(text) or not text.isprintable() else None
    return writer.represent_scalar("tag:yaml.org,2002:str", text, style=style)


def _fraction_node(writer: _Writer, number: float) -> yaml.ScalarNode:
    if not math.isfinite(number):
        raise ValueError(f"{number} is not a JSON value")
    digits, _, exponent = repr(number).partition("e")
    written = f"{digits if '.' in digits else digits + '.0'}e{int(exponent or 0):+d}"
    return writer.represent_scalar("tag:yaml.org,2002:float", written)


_Writer.add_representer(str, _text_node)
_Writer.add_representer(float, _fraction_node)
