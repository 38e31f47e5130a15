"""The Jinja environment. `page`, `ui`, `doc` and `words` are known in every template and macro."""

import hashlib
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from app.web import formats, language, words

TEMPLATES = Path(__file__).parent / "templates"
STATIC = Path(__file__).parent / "static"

being_drawn: ContextVar[Any] = ContextVar("page")


class _CurrentPage:
    def __getattr__(self, name: str) -> Any:
        return getattr(being_drawn.get(), name)


@cache
def static(name: str) -> str:
    """The address changes with the content, so a browser may keep the file for good."""
    return f"/app/_static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10]}"


@cache
def environment() -> Environment:
    made = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=["jinja2.ext.i18n"],
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.policies["ext.i18n.trimmed"] = True
    made.install_gettext_callables(  # type: ignore[attr-defined]
        language.gettext, language.ngettext, newstyle=True, pgettext=language.pgettext
    )
    made.filters.update(formats.FILTERS)
    # Unlike `_`, it leaves the result as text to be escaped, so it is safe on a variable.
    made.filters["translated"] = language.gettext
    made.globals.update(page=_CurrentPage(), static=static, languages=language.LANGUAGES, words=words)
    made.globals["ui"] = made.get_template("ui.html").module
    made.globals["doc"] = made.get_template("documents.html").module
    return made
