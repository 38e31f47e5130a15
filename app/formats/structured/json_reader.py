"""JSON, without what its grammar allows but storing would change."""

import json
import re

from app.formats.errors import printable
from app.formats.structured.limits import DEEPEST, LARGEST_EXACT, TOO_DEEP, UNSTORABLE, fault_at, given_twice

_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*:)?|[\[\]{}]|[^\s"\[\]{},:]+', re.DOTALL)


def read_json(text: str) -> object:
    try:
        # Numbers are checked below, where their position is known.
        json.loads(text, parse_int=str, parse_float=str)
    except RecursionError:
        _check_json(text)
        raise fault_at(text, 0, TOO_DEEP) from None
    _check_json(text)
    return json.loads(text)


def _check_json(text: str) -> None:
    """Refuse what JSON's grammar allows but would be lost or changed by reading or storing it."""
    open_keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in ("{", "["):
            open_keys.append(set())
            if len(open_keys) > DEEPEST:
                raise fault_at(text, token.start(), TOO_DEEP)
        elif token[0] in ("}", "]"):
            open_keys.pop()
        elif token[1]:
            string = json.loads(token[1]) if "\\" in token[1] else token[1][1:-1]
            if UNSTORABLE.search(string):
                raise fault_at(text, token.start(), "Remove the NUL or the half surrogate pair from this text.")
            if token[2]:
                if string in open_keys[-1]:
                    raise fault_at(text, token.start(), given_twice(string))
                open_keys[-1].add(string)
        elif token[0] not in ("true", "false", "null") and not abs(float(token[0])) <= LARGEST_EXACT:
            raise fault_at(text, token.start(), f"JSON cannot carry {printable(token[0])} exactly. Put it in quotes.")
