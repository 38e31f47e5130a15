"""The problem catalogue, docs/integration/problems.md, written from the refusals themselves."""

import importlib
import pkgutil
from collections.abc import Iterator

import app
from app.kernel.refusal import Refusal

_INTRODUCTION = """# Problems

Every error is an RFC 9457 problem. Decide by its `code`, which is stable. Its `detail` says what to do, and is often
more exact than the text below. [Integration](../integration.md#errors) shows the form, and which refusal wins when
several apply. A template's preconditions add codes of the tenant's own, with status 422.

`attestary openapi` writes this page. To change a row, change its refusal.

| Status | Code | Meaning |
|---|---|---|
"""


def refusals() -> list[type[Refusal]]:
    """Every refusal that has a code of its own, by status and code."""
    # Otherwise the list would depend on what this process happens to have imported.
    for module in pkgutil.walk_packages(app.__path__, "app."):
        if "._" not in module.name:
            importlib.import_module(module.name)
    found = {each for each in _descendants(Refusal) if each.__module__.startswith("app.") and "code" in vars(each)}
    return sorted(found, key=lambda each: (each.status, each.code))


def problem_catalogue() -> str:
    rows = (f"| {each.status} | `{each.code}` | {_as_cell(each.message)} |\n" for each in refusals())
    return _INTRODUCTION + "".join(rows)


def _descendants(kind: type[Refusal]) -> Iterator[type[Refusal]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _as_cell(text: str) -> str:
    return text.replace("|", "\\|").replace("<", "\\<")
