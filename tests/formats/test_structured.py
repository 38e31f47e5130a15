import contextlib
import json

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.formats.errors import EmptyFile, UnreadableFile
from app.formats.structured import read_structured, write_yaml

VALUE = {"name": "Åsa", "steps": [{"quorum": 2, "required": True, "note": None}]}
AS_YAML = "# policy\nname: Åsa\nsteps:\n  - quorum: 2\n    required: true\n    note:\n"


def read(text):
    return read_structured(text.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [AS_YAML, json.dumps(VALUE, indent="\t", ensure_ascii=False)], ids=["yaml", "json"])
def test_a_file_means_the_same_however_it_was_saved(text, line_end, encoding):
    assert read_structured(text.replace("\n", line_end).encode(encoding)) == VALUE


@pytest.mark.parametrize(
    "written",
    [
        *("NO", "no", "on", "Off", "yes", "y", "2027-01-29", "2027-01-29T08:00:00Z", "10000.00", "0.1", "010", "0o17"),
        *("0x1F", "12:30", "1_000", "1e3", "+46", "-0", ".inf", ".nan", "=", "9007199254740993", "1.0e+999"),
    ],
)
def test_what_yaml_would_reinterpret_stays_as_written(written):
    assert read(f"value: {written}") == {"value": written}


def test_numbers_and_booleans_that_cannot_be_mistaken_are_read():
    assert repr(read("[0, -12, 1.5e+0, true, False, ~, '7', \"true\"]")) == repr(
        [0, -12, 1.5, True, False, None, "7", "true"]
    )


def test_json_keeps_its_own_numbers_and_escapes():
    assert read('{"days": 1.5, "face": "\\ud83d\\ude00"}') == {"days": 1.5, "face": "😀"}


def test_aliases_and_merges_give_separate_copies():
    value = read("base: &base {mode: ANY_OF, who: [a]}\nstep:\n  mode: ALL_OF\n  <<: *base\n")

    assert value["step"] == {"mode": "ALL_OF", "who": ["a"]}
    assert value["step"]["who"] is not value["base"]["who"]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("a: 1\nb: 2\na: 3", 3, 1, '"a" is given twice'),
        ('{"a": {"a": 1},\r\n "\\u0061": 2}', 2, 2, '"a" is given twice'),
        ("a: !!python/object:os.system x", 1, 4, "tag"),
        ("a: !!str 1", 1, 4, "tag"),
        ("a:\n  4010: x", 2, 3, "key must be text"),
        ("? [a]\n: x", 1, 3, "key must be text"),
        ("a: b\x00c and more text", 1, 5, "U+0000"),
        ('a: "b\\0"', 1, 4, "NUL"),
        ('{"a": "\\u0000"}', 1, 7, "NUL"),
        ('{"a": "\\ud800"}', 1, 7, "surrogate"),
        ('{"a": NaN}', 1, 7, "cannot carry NaN"),
        ('{"a": ' + "9" * 5000 + "}", 1, 7, "cannot carry"),
        ('{"a": }', 1, 7, "not valid JSON"),
        ("[" * 65 + "]" * 65, 1, 65, "64 levels"),
        ("[" * 100_000, 1, 65, "64 levels"),
        ("a: " + "[" * 100, 1, 67, "64 levels"),
        ("a: &a " + "[" * 63 + "]" * 63 + "\nb: [*a]", 2, 5, "64 levels"),
        ("a: &a [*a]", 1, 8, "No anchor &a"),
        (BOMB, 7, 10, "Aliases repeat"),
        ("<<: 3", 1, 1, "merges a mapping"),
        ("a: 1\n---\nb: 2", 2, 1, "second YAML document"),
        ("a:\n\tb: 1", 2, 1, "not tabs"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_fault_is_refused_with_its_line_and_column(text, line, column, cause):
    with pytest.raises(UnreadableFile) as refused:
        read(text)

    assert cause in refused.value.detail
    assert refused.value.facts == {"line": line, "column": column}


def test_endless_nesting_in_yaml_is_refused_as_too_deep():
    with pytest.raises(UnreadableFile, match=r"Line 1, .* 64 levels"):
        read("a: " + "[" * 100_000)


def test_sixty_four_levels_are_read():
    nested = "[" * 63 + "]" * 63
    assert read(f"a: {nested}") == read(f'{{"a": {nested}}}') == {"a": json.loads(nested)}


@pytest.mark.parametrize("text", ["", " \n", "\ufeff", "# nothing yet\n"])
def test_an_empty_file_is_refused(text):
    with pytest.raises(EmptyFile):
        read(text)


def test_a_legacy_encoding_is_refused_and_not_guessed():
    with pytest.raises(UnreadableFile, match=r"Line 2 .* Save the file as UTF-8"):
        read_structured("a: 1\nname: Åsa".encode("cp1252"))


TEXTS = st.text(st.characters(exclude_characters="\x00", exclude_categories=["Cs"])) | st.text("01.e+-:_ <~'\"#\n\x85y")
NUMBERS = st.integers(1 - 2**53, 2**53 - 1) | st.floats(1 - 2**53, 2**53 - 1)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner)
)


@settings(derandomize=True, deadline=None, database=None)
@given(VALUES)
@example({"<<": {"NO": "10000.00"}, "1": ["true", "~", "", "1.5e+0", 1.5, 1e-7, 2.0, "a\u2028b", "long " * 80]})
def test_what_is_written_reads_back_the_same_here_and_elsewhere(value):
    written = write_yaml({"value": value})

    assert repr(read(written)) == repr(yaml.safe_load(written)) == repr({"value": value})


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text("[]{}:,\"'\\&*!%<>|?-#a1 \t\n", max_size=20))
@example("a: !%C0%80 b")
@example('a: "\\ud800"')
def test_any_text_gives_json_or_a_refusal(text):
    with contextlib.suppress(UnreadableFile, EmptyFile):
        value = read(text)
        assert json.loads(json.dumps(value, ensure_ascii=False).encode()) == value
