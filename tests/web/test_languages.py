"""`pytest tests/web/test_languages.py -k AREA` lists what an area has left to translate."""

import re
from collections import Counter
from contextvars import copy_context

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_file
from babel.messages.pofile import read_po

from app.api.catalogue import refusals
from app.web import formats, language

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


def test_no_translation_is_unused_or_hidden_by_another():
    used = {(context, forms[0]) for area in {area_of(path) for path in SOURCES} for context, forms in messages(area)}
    translated = Counter()
    for path in (language.LOCALES / "sv").glob("*.po"):
        with path.open("rb") as file:
            translated.update((each.context, each.id[0] if each.pluralizable else each.id) for each in read_po(file))
    del translated[None, ""]

    assert [key for key, count in translated.items() if count > 1] == []
    # Those two are looked up by code.
    assert [key for key in translated.keys() - used if key[0] not in ("refusal", "field")] == []


@pytest.mark.parametrize(
    ("tongue", "amount", "written"),
    [
        ("en", ("1234567.5", "SEK"), "1,234,567.50 SEK"),
        ("sv", ("-1234567.5", "SEK"), "-1 234 567,50 SEK"),
        ("en", ("0.0049", "EUR"), "0.0049 EUR"),
        ("en", ("5000.00", "JPY"), "5,000 JPY"),
        ("en", ("999999999999999.9999", "SEK"), "999,999,999,999,999.9999 SEK"),
    ],
)
def test_money_is_written_the_readers_way_and_never_rounded(tongue, amount, written):
    assert in_language(tongue, formats.money, *amount).replace("\N{NO-BREAK SPACE}", " ") == written


@pytest.mark.parametrize(
    ("tongue", "typed", "read"),
    [
        ("en", "1,250.50", "1250.50"),
        ("en", "12,50", "12,50"),
        ("en", "0,125", "0,125"),
        ("sv", "−1\N{NO-BREAK SPACE}250,5", "-1250.5"),
        ("sv", "1.250,50", "1.250,50"),
    ],
)
def test_an_amount_that_could_be_read_two_ways_is_not_guessed_at(tongue, typed, read):
    assert in_language(tongue, formats.read_number, typed) == read


def in_language(tongue, function, *arguments):
    context = copy_context()
    context.run(language.current.set, tongue)
    return context.run(function, *arguments)


def test_every_translated_refusal_exists():
    translated = {code for each in language.LANGUAGES for kind, code in language.catalogue(each) if kind == "refusal"}

    assert translated - {each.code for each in refusals()} == set()
