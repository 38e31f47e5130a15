"""YAML, built from the parser's events into plain JSON values."""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from app.formats.errors import EmptyFile, UnreadableFile, printable, quoted
from app.formats.structured.limits import (
    DEEPEST,
    LARGEST_EXACT,
    TOO_DEEP,
    UNSTORABLE,
    fault_at,
    fault_on_line,
    given_twice,
)

# What aliases may add to a file, in characters. Every value counts for at least ten.
_MOST_REPEATED = 2_000_000
_NOT_IN_YAML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,15}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+e[+-][0-9]{1,3}")
_MERGE = "<<"


def read_yaml(text: str) -> object:
    if found := _NOT_IN_YAML.search(text):
        raise fault_at(text, found.start(), f"Remove the control character U+{ord(found[0]):04X}.")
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
        message = TOO_DEEP if "nesting depth" in cause else f"This is not valid YAML: {printable(cause, 200)}. {fix}"
        raise fault_on_line(line + 1, column + 1, message) from None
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
            if UNSTORABLE.search(event.value):
                raise _on(event, "Remove the NUL or the half surrogate pair from this text.")
            self._size += len(event.value)
            value = event.value if event.style else _unquoted(event.value)
        elif depth >= DEEPEST:
            raise _on(event, TOO_DEEP)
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
                raise _on(event, given_twice(key))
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
            raise _on(event, TOO_DEEP)
        return copy.deepcopy(anchored.value)


def _on(event: yaml.Event, message: str) -> UnreadableFile:
    mark = event.start_mark
    return fault_on_line(mark.line + 1, mark.column + 1, message) if mark else UnreadableFile(message)


def _levels(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_levels, value.values() if isinstance(value, dict) else value), default=0)


def _unquoted(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if _WHOLE.fullmatch(text) and abs(int(text)) <= LARGEST_EXACT:
        return int(text)
    if _FRACTION.fullmatch(text) and abs(float(text)) <= LARGEST_EXACT:
        return float(text)
    return text
