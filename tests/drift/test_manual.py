"""What the README, the manual, the runbooks and the examples' pages point at is there."""

import re
import shlex
from functools import cache

import pytest

from app.wiring.settings import Settings, variable
from tests.deploy.commands import parse
from tests.support.commands import ROOT

PAGES = [
    ROOT / "README.md",
    *(page for folder in ("docs", "runbooks", "examples") for page in sorted((ROOT / folder).rglob("*.md"))),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall("^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def links(page):
    found = re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def broken(page):
    return [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@each_page
def test_every_link_and_anchor_resolves(page):
    assert broken(page) == []


def test_a_broken_link_would_be_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n[x](#a-b-c) [x](page.md#d) [x](gone.md)\n```sh\n# d\n```\n")

    assert broken(page) == ["page.md#d", "gone.md#"]


def test_the_readme_lists_every_chapter_and_each_chapter_its_pages():
    for page in (ROOT / "docs").rglob("*.md"):
        above = ROOT / "README.md" if page.parent.name == "docs" else page.parent.with_suffix(".md")

        assert (page, "") in links(above), page


def test_every_command_and_option_exists():
    blocks = [block for page in PAGES for block in re.findall("```sh\n(.*?)```", page.read_text(), re.DOTALL)]
    lines = re.findall(
        r"^(?:\S+=\S+ )*(?:\.venv/bin/)?attestary (.*)", "".join(blocks).replace("\\\n", ""), re.MULTILINE
    )

    assert lines
    for line in lines:
        parse(shlex.split(line, comments=True))


def test_every_variable_exists():
    def named(paths):
        return {name for path in paths for name in re.findall(r"ATTESTARY_[A-Z0-9_]*[A-Z]\b", path.read_text())}

    readers = [*ROOT.glob("app/cli/**/*.py"), *ROOT.glob("app/dev/**/*.py"), *ROOT.glob("tests/**/*.py")]

    assert named(PAGES) - {variable(field) for field in Settings.model_fields} - named(readers) == set()
