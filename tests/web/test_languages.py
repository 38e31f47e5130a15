"""`pytest tests/web/test_languages.py -k AREA` lists what an area has left to translate."""

import re

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_file

from app.web import language

WEB = language.LOCALES.parent
SOURCES = sorted([*WEB.rglob("*.py"), *WEB.rglob("*.html")])


def area_of(path):
    parts = path.relative_to(WEB).parts
    return parts[1] if len(parts) > 2 else parts[0] if parts[0] == "signin" else "shell"


def messages(area):
    for path in (path for path in SOURCES if area_of(path) == area):
        method = "python" if path.suffix == ".py" else "jinja2.ext:babel_extract"
        options = {"trimmed": "true", "silent": "false", "newstyle_gettext": "true"}
        for _, text, _, context in extract_from_file(method, path, DEFAULT_KEYWORDS, options=options):
            yield context, (text,) if isinstance(text, str) else text


def blanks(text):
    return set(re.findall(r"%\(\w+\)|\{\w*\}", text))


@pytest.mark.parametrize("area", sorted({area_of(path) for path in SOURCES}))
def test_every_message_has_its_swedish_with_the_same_blanks(area):
    swedish = language.catalogue("sv")

    wanting = {
        forms: context
        for context, forms in messages(area)
        if (found := swedish.get((context, forms[0]))) is None
        or len(found) < len(forms)
        or blanks(found[-1] if len(forms) > 1 else found[0]) != blanks(forms[-1])
    }

    assert not wanting, "\n".join(f"{context or ''} {' | '.join(forms)}" for forms, context in wanting.items())
