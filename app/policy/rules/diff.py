"""What differs between two definitions. Entries are paired by key, so inserting a step changes only that step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any, Literal

from app.kernel.canonical import Json, canonical
from app.kernel.model import Model
from app.kernel.refusal import pointer
from app.policy.model.template import Template

Kind = Literal["ADDED", "REMOVED", "CHANGED", "MOVED"]
Path = tuple[str | int, ...]

# The field that names an entry, by the name of its list.
_NAMED_BY: dict[str | int, str] = {"steps": "key", "rules": "key", "preconditions": "code", "tests": "name"}


class TemplateDifference(Model):
    kind: Kind
    step_key: str | None
    rule_key: str | None
    before_pointer: str | None
    """The place in the definition that is compared against. Null for what was added."""
    after_pointer: str | None
    """The place in this version's definition. Null for what was removed."""
    before: Any
    """For a move, the position, counted from 1."""
    after: Any


def differences(before: Json | None, after: Json) -> list[TemplateDifference]:
    """Defaults are filled in first, so writing one out is no difference, and departing from one shows what it was."""
    old, new = ({} if each is None else Template.model_validate(each).to_json() for each in (before, after))
    found = _compare(old, new, _Place((), ()))
    # A whole entry reads best as its author wrote it.
    return [
        TemplateDifference(
            kind=kind,
            step_key=place.step_key,
            rule_key=place.rule_key,
            before_pointer=None if kind == "ADDED" else pointer(*place.before),
            after_pointer=None if kind == "REMOVED" else pointer(*place.after),
            before=_written(before, place.before, was) if kind == "REMOVED" else was,
            after=_written(after, place.after, now) if kind == "ADDED" else now,
        )
        for kind, place, was, now in found
        if before is not None or place.after[0] in after
    ]


@dataclass(frozen=True, slots=True)
class _Place:
    before: Path
    after: Path
    step_key: str | None = None
    rule_key: str | None = None

    def into(self, before: str | int, after: str | int, name: str | None = None) -> "_Place":
        inner = replace(self, before=(*self.before, before), after=(*self.after, after))
        if self.after == ("steps",):
            return replace(inner, step_key=name)
        return replace(inner, rule_key=name) if self.after == ("rules",) else inner


_Found = Iterator[tuple[Kind, _Place, Any, Any]]


def _compare(old: Any, new: Any, place: _Place) -> _Found:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in new | old:
            inner = place.into(name, name)
            if name not in old:
                yield "ADDED", inner, None, new[name]
            elif name not in new:
                yield "REMOVED", inner, old[name], None
            else:
                yield from _compare(old[name], new[name], inner)
    # To Python, true equals 1.
    elif canonical(old) == canonical(new):
        return
    elif isinstance(old, list) and isinstance(new, list):
        old_names, new_names = _names(old, place), _names(new, place)
        if old_names is None or new_names is None:
            yield from _by_likeness(old, new, place)
        else:
            yield from _by_name(old, new, old_names, new_names, place)
    else:
        yield "CHANGED", place, old, new


def _names(entries: list[Any], place: _Place) -> dict[str, int] | None:
    """Each entry's index by its name, if all have names of their own."""
    field = _NAMED_BY.get(place.after[-1])
    if field is None or not all(isinstance(entry, dict) and isinstance(entry.get(field), str) for entry in entries):
        return None
    names = {entry[field]: index for index, entry in enumerate(entries)}
    return names if len(names) == len(entries) else None


def _by_name(old: list[Any], new: list[Any], were: dict[str, int], are: dict[str, int], place: _Place) -> _Found:
    kept_before, kept_after = [name for name in were if name in are], [name for name in are if name in were]
    blocks = SequenceMatcher(None, kept_before, kept_after, autojunk=False).get_matching_blocks()
    in_order = {name for start, _, size in blocks for name in kept_before[start : start + size]}
    for name, index in were.items():
        if name not in are:
            yield "REMOVED", place.into(index, index, name), old[index], None
    for name, index in are.items():
        inner = place.into(were.get(name, index), index, name)
        if name not in were:
            yield "ADDED", inner, None, new[index]
            continue
        if name not in in_order:
            yield "MOVED", inner, were[name] + 1, index + 1
        yield from _compare(old[were[name]], new[index], inner)


def _by_likeness(old: list[Any], new: list[Any], place: _Place) -> _Found:
    matcher = SequenceMatcher(None, [canonical(entry) for entry in old], [canonical(entry) for entry in new])
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action == "equal":
            continue
        paired = min(old_end - old_start, new_end - new_start)
        for offset in range(paired):
            was, now = old_start + offset, new_start + offset
            yield from _compare(old[was], new[now], place.into(was, now))
        for index in range(old_start + paired, old_end):
            yield "REMOVED", place.into(index, index), old[index], None
        for index in range(new_start + paired, new_end):
            yield "ADDED", place.into(index, index), None, new[index]


def _written(source: Any, path: Path, default: Any) -> Any:
    try:
        for part in path:
            source = source[part]
    except (LookupError, TypeError):
        return default
    return source
