"""Cursors for the lists that go on after an id. Each is good only for the list that gave it."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from uuid import UUID

from app.web.page import Page

T = TypeVar("T")


def after(page: Page) -> UUID | None:
    last = page.unseal(_list_at(page), page.query.get("after"))
    return UUID(last) if last else None


def cursor(page: Page, last: UUID | None) -> str | None:
    return page.seal(_list_at(page), last) if last else None


def cursor_past(page: Page, found: Sequence[T], size: int, id_of: Callable[[T], UUID]) -> str | None:
    """For a query that was asked for one more than the `size` that is shown."""
    return cursor(page, id_of(found[size - 1]) if len(found) > size else None)


def _list_at(page: Page) -> str:
    # Not the route: a list is also drawn again under that of a refused form.
    return page.here.partition("?")[0]
