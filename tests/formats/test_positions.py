import json

import pytest

from app.formats.positions import Positions

YAML = """\
# A comment
templateKey: a
steps:
  - &first
    key: one
    assignees:
      - {selector: ROLE}
  - *first
a/b: 1
"""


@pytest.mark.parametrize(
    ("at", "line"),
    [
        ("/templateKey", 2),
        ("/steps", 3),
        ("/steps/0/assignees/0/selector", 7),
        ("/steps/0/assignees/0/roleKey", 7),
        ("/steps/1/key", 8),
        ("/a~1b", 9),
        ("/schemaVersion", 2),
    ],
)
def test_a_pointer_leads_to_its_line_or_the_nearest_around_it(at, line):
    assert Positions(YAML).line_of(at) == line


def test_json_indented_with_tabs_has_lines_too():
    text = json.dumps({"name": "\N{GRINNING FACE}", "steps": [{"key": "one"}, {"key": "two"}]}, indent="\t")
    assert '"two"' in text.splitlines()[Positions(text).line_of("/steps/1/key") - 1]
