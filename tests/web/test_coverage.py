import ast
from pathlib import Path

from tests.web.checks import get_pages, pattern_of


def toured():
    for path in Path(__file__).parents[1].rglob("test_*.py"):
        source = path.read_text()
        for node in ast.walk(ast.parse(source)) if "touring(" in source else ():
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "touring":
                yield from (pattern_of(each.value) for each in node.args if isinstance(each, ast.Constant))


def test_every_page_is_on_a_tour():
    assert sorted(set(map(pattern_of, get_pages())) - set(toured())) == []
