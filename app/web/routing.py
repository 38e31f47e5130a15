"""How a module declares its pages, and how they are found."""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

from starlette.responses import Response

from app.kernel.actor import Actor

View = Callable[..., Response]
_Declarable = Callable[..., Response | Awaitable[Response]]
V = TypeVar("V", bound=_Declarable)
Group = Literal["work", "manage", "records"]


@dataclass(frozen=True, slots=True)
class Declared:
    method: str
    # Below /app.
    path: str
    view: _Declarable
    roles: Sequence[str] = ()
    public: bool = False
    again: Sequence[View] = ()
    upload_limit: int = 0
    keeps_records: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    label: str
    path: str
    roles: Sequence[str]
    group: Group
    order: int

    def is_for(self, actor: Actor) -> bool:
        return not self.roles or actor.holds_anywhere(*self.roles)


@dataclass
class Pages:
    """Paths are below /app/{slug}, except those that start with `/_`, which no slug does: they are below /app.

    Any one of `roles`, for any entity, opens the door. The use case still checks for itself.
    """

    roles: Sequence[str] = ()
    # Their commands go on in a closed tenant, as those of the API's audit scope do.
    keeps_records: bool = False
    declared: list[Declared] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    def nav(
        self, label: str, path: str, *, roles: Sequence[str] | None = None, group: Group = "work", order: int = 50
    ) -> None:
        self.entries.append(Entry(label, path, self.roles if roles is None else roles, group, order))

    def get(self, path: str, *, roles: Sequence[str] | None = None, public: bool = False) -> Callable[[V], V]:
        return self._declare("GET", path, roles, public, (), 0)

    def post(
        self,
        path: str,
        *,
        again: View | Sequence[View] = (),
        roles: Sequence[str] | None = None,
        public: bool = False,
        upload_limit: int = 0,
    ) -> Callable[[V], V]:
        """After a refusal, the view `again` draws the form with what was typed. It gets the parameters it names.

        Of several views, the first that does not refuse is used.
        """
        return self._declare("POST", path, roles, public, [again] if callable(again) else again, upload_limit)

    def _declare(
        self,
        method: str,
        path: str,
        roles: Sequence[str] | None,
        public: bool,
        again: Sequence[View],
        upload_limit: int,
    ) -> Callable[[V], V]:
        def add(view: V) -> V:
            whole = path if path.startswith("/_") else "/{slug}" + path
            needed = self.roles if roles is None else roles
            self.declared.append(Declared(method, whole, view, needed, public, again, upload_limit, self.keeps_records))
            return view

        return add


@cache
def discover() -> list[Pages]:
    found: dict[int, Pages] = {}
    for folder in ("pages", "signin"):
        for module in pkgutil.walk_packages([str(Path(__file__).parent / folder)], f"app.web.{folder}."):
            if isinstance(pages := getattr(importlib.import_module(module.name), "pages", None), Pages):
                found[id(pages)] = pages
    return list(found.values())


def navigation(actor: Actor) -> list[Entry]:
    entries = (entry for pages in discover() for entry in pages.entries if entry.is_for(actor))
    return sorted(entries, key=lambda entry: (entry.order, entry.path))
