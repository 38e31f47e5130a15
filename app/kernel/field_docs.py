"""The strings written under a class's fields.

Pydantic can read them too, but does so as each class is defined, which doubled the time that a process takes to start.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def field_docs(model: type) -> dict[str, str]:
    """By field name, with those that it inherits and does not declare again."""
    found: dict[str, str | None] = {}
    for each in reversed(model.__mro__):
        if each.__module__.startswith("app."):
            found |= _of_module(each.__module__).get(each.__name__, {})
    return {name: text for name, text in found.items() if text}


@cache
def _of_module(name: str) -> dict[str, dict[str, str | None]]:
    tree = ast.parse(inspect.getsource(sys.modules[name]))
    return {node.name: _of_class(node) for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}


def _of_class(node: ast.ClassDef) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for pair in pairwise([*node.body, None]):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=field)), ast.Expr(value=ast.Constant(value=str(text))):
                found[field] = inspect.cleandoc(text)
            case ast.AnnAssign(target=ast.Name(id=field)), _:
                found[field] = None
    return found
