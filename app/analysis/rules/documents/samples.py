"""Invented values for facts other than amounts: one for each way the policy's tests can turn out."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import count, pairwise
from math import ceil, floor
from typing import Any

from app.analysis.rules.documents.vocabulary import literals_of
from app.kernel.model import YEARS
from app.policy.model.template import Condition

MAXIMUM_SETS = 512
AN_ID = "00000000-0000-4000-8000-000000000000"
_FORMATTED = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T08:00:00Z",
    "email": "someone@example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": AN_ID,
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


def unnamed(literals: Iterable[Any]) -> str:
    """A text that no test names."""
    taken = {str(literal).lower() for literal in literals}
    return next(text for n in count(1) if (text := "example" if n == 1 else f"example-{n}") not in taken)


def texts(literals: Sequence[Any]) -> list[Any]:
    return list(dict.fromkeys([unnamed(literals), *literals]))


def days(literals: Iterable[str], today: date) -> list[str]:
    near = (date.fromisoformat(day) + timedelta(days=offset) for day in literals for offset in (0, -1, 1))
    return list(dict.fromkeys(day.isoformat() for day in (today, *near) if day.year in YEARS))


def numbers(literals: Iterable[Any], schema: Any) -> list[int | float]:
    bounds = [schema[name] for name in _BOUNDS if name in schema]
    edges = sorted({Decimal(str(value)) for value in (*literals, *bounds)}) or [Decimal(1)]
    found = [Decimal(1)]
    for step in dict.fromkeys([Decimal(1), Decimal(str(schema.get("multipleOf", 1)))]):
        found += [n * step for edge in edges for n in (ceil(edge / step) - 1, floor(edge / step) + 1)]
    found += [*edges, *((low + high) / 2 for low, high in pairwise(edges))]
    # JSON carries no larger number exactly.
    return list(dict.fromkeys(int(n) if n == int(n) else float(n) for n in found if abs(n) < 2**53))


def sets(items: Sequence[str], tests: Sequence[Condition]) -> list[list[str]]:
    """The smallest list for each combination of tests that a list can meet, and at most `MAXIMUM_SETS` of them."""
    wanted = [set(literals_of(test)) for test in tests]
    meets: dict[int, str] = {}
    for item in items:
        meets.setdefault(sum(1 << index for index, literals in enumerate(wanted) if item in literals), item)
    found = {met: [item] for met, item in meets.items()}
    waiting = list(found)
    for met in waiting:
        for more, item in meets.items():
            if met | more not in found and len(found) < MAXIMUM_SETS:
                found[met | more] = [*found[met], item]
                waiting.append(met | more)
    return list(found.values())[:MAXIMUM_SETS]


def suggested_by(schema: Any, room: int = 100) -> Iterator[Any]:
    """Values that may fit a JSON Schema. The caller checks them. Lists within lists share `room` entries."""
    if not isinstance(schema, dict):
        yield "example"
        return
    yield from (schema[name] for name in ("const", "default") if name in schema)
    yield from (*schema.get("enum", ()), *schema.get("examples", ()))
    for part in (*schema.get("oneOf", ()), *schema.get("anyOf", ()), *schema.get("allOf", ())):
        yield from suggested_by(part, room)
    kinds = schema.get("type", "string")
    for kind in kinds if isinstance(kinds, list) else [kinds]:
        yield from _of_type(kind, schema, room)


def _of_type(kind: str, schema: dict[str, Any], room: int) -> Iterator[Any]:
    match kind:
        case "string":
            length = min(max(int(schema.get("minLength", 1)), 1), 1000)
            yield _FORMATTED.get(schema.get("format", ""), "example")
            yield from (letter * length for letter in "xX1")
        case "integer" | "number":
            yield from numbers((), schema)
        case "boolean":
            yield from (False, True)
        case "array":
            size = min(int(schema.get("minItems", 0)), room)
            items = list(suggested_by(schema.get("items"), room // max(size, 1)))
            yield from (items[:size], items[:1] * size)
        case "object":
            properties = schema.get("properties", {})
            yield {name: next(suggested_by(properties.get(name), room), None) for name in schema.get("required", ())}
        case _:
            yield None
