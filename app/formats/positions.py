"""Where in a JSON or YAML text each value stands, so that a fault's pointer can be shown as a line."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from app.kernel.refusal import pointer


class Positions:
    """For a text that `read_structured` has accepted."""

    def __init__(self, text: str) -> None:
        self._lines: dict[str, int] = {}
        # JSON is YAML but for its tabs and a few escapes. Past such an escape, no line is known.
        with suppress(yaml.YAMLError):
            events = yaml.parse(text.replace("\t", " "), Loader=yaml.SafeLoader)
            next(events), next(events)
            self._walk(events, next(events), "")

    def line_of(self, at: str) -> int | None:
        """Counted from 1. What is missing, or comes from an alias, is placed at the nearest value around it."""
        while at and at not in self._lines:
            at = at.rpartition("/")[0]
        return self._lines.get(at)

    def _walk(self, events: Iterator[Any], event: Any, at: str) -> None:
        self._lines.setdefault(at, event.start_mark.line + 1)
        if not isinstance(event, yaml.CollectionStartEvent):
            return
        index = 0
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            if isinstance(event, yaml.SequenceStartEvent):
                self._walk(events, inner, at + pointer(index))
                index += 1
            else:
                place = at + pointer(getattr(inner, "value", "*"))
                self._lines[place] = inner.start_mark.line + 1
                self._walk(events, next(events), place)
