"""What differs between two versions of a document's content."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from app.kernel.model import Model
from app.kernel.refusal import pointer
from app.policy.model.content import Content, Line


class Difference(Model):
    pointer: str
    field: str
    """As a step's `correctableFields` names it: `costCenterRef`, `lines.accountRef`, or `lines` for a whole line."""
    before: Any
    after: Any


def differences(before: Content, after: Content) -> list[Difference]:
    """Lines are compared by position. An amount that is only written with more zeros is no difference."""
    return list(_of_content(before, after))


def _of_content(before: Content, after: Content) -> Iterator[Difference]:
    yield from _of_fields(before, after, "", "")
    for index, (old, new) in enumerate(zip_longest(before.lines or (), after.lines or ())):
        if old and new:
            yield from _of_fields(old, new, pointer("lines", index), "lines.")
        else:
            yield Difference(
                pointer=pointer("lines", index),
                field="lines",
                before=old and old.to_json(),
                after=new and new.to_json(),
            )


def _of_fields(before: Content | Line, after: Content | Line, at: str, prefix: str) -> Iterator[Difference]:
    for name, field in type(before).model_fields.items():
        old, new = getattr(before, name), getattr(after, name)
        if name != "lines" and old != new and not (_empty(old) and _empty(new)):
            alias = field.alias or name
            old, new = (side.model_dump(mode="json", include={name})[alias] for side in (before, after))
            yield Difference(pointer=f"{at}/{alias}", field=prefix + alias, before=old, after=new)


def _empty(value: object) -> bool:
    return value is None or value is False or value in ((), {})
