from collections.abc import Iterable

from app.wiring.errors import CannotRun


class NotTried(Exception):
    """The dependency is not configured, or lies behind one that has failed. The message says which."""


def require_none(faults: Iterable[str]) -> None:
    if found := list(faults):
        raise CannotRun(*found)
