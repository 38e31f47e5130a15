"""Filling a page when SQL can only pick candidates, and Python has the last word on each."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from app.db.tx import Row

T = TypeVar("T")
K = TypeVar("K")


def scan(
    fetch: Callable[[K | None, int], Sequence[Row]],
    judge: Callable[[Sequence[Row]], Iterable[T | None]],
    key: Callable[[Row], K],
    after: K | None,
    limit: int,
    *,
    budget: int = 1000,
) -> tuple[list[T], K | None]:
    """A page, and the key that the next one starts after. `judge` gives an item or None for each candidate.

    After `budget` candidates the page ends short, with a key, rather than reading on without bound.
    """
    items: list[T] = []
    size = limit + 1
    while budget > 0:
        rows = fetch(after, size)
        for row, item in zip(rows, judge(rows) if rows else (), strict=True):
            if item is not None:
                if len(items) == limit:
                    return items, after
                items.append(item)
            after = key(row)
        if len(rows) < size:
            return items, None
        budget -= size
        size = min(size * 2, 500)
    return items, after
