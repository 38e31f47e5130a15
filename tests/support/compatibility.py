"""What a program written against one description of the API would find broken in another.

Requests that were valid must stay valid, and answers must keep what they promised. Answers may gain members and codes.
"""

import json
from pathlib import Path

_PROSE = {"description", "summary", "title", "examples", "tags", "x-known-values"}
_LOWER, _UPPER = (
    ("minimum", "exclusiveMinimum", "minLength", "minItems"),
    (
        "maximum",
        "exclusiveMaximum",
        "maxLength",
        "maxItems",
        "maxProperties",
    ),
)
_NAMED = ("properties", "schemas", "patternProperties", "$defs")


def promises(folder: Path):
    """The descriptions in a folder like openapi/, without their prose."""
    api = _bare(json.loads((folder / "openapi.json").read_bytes()))
    asyncapi = json.loads((folder / "asyncapi.json").read_bytes())
    return {
        "operations": {
            f"{method.upper()} {path}": each for path, of in api["paths"].items() for method, each in of.items()
        },
        "schemas": api["components"]["schemas"],
        "events": {path.name: _bare(json.loads(path.read_bytes())) for path in sorted((folder / "events").iterdir())},
        "topics": {
            channel["address"]: asyncapi["components"]["schemas"]["CloudEventsHeaders"]
            for channel in asyncapi["channels"].values()
        },
    }


def as_text(promised):
    """One line for each operation, schema and event, so that a diff shows which changed."""
    sections = (
        f'"{section}": {{\n'
        + ",\n".join(
            f"{json.dumps(name)}: {json.dumps(each, separators=(',', ':'))}" for name, each in sorted(entries.items())
        )
        + "\n}"
        for section, entries in promised.items()
    )
    return "{" + ",\n".join(sections) + "}\n"


def _bare(value, names=False):
    if isinstance(value, list):
        return [_bare(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {key: _bare(each, not names and key in _NAMED) for key, each in value.items() if names or key not in _PROSE}


def breaks(old, new):
    found = []
    for section in ("operations", "events", "topics"):
        for name, was in old[section].items():
            now = new[section].get(name)
            if now is None:
                found.append(f"{name} is gone")
            elif section == "operations":
                found += (f"{name}: {each}" for each in _operation(old, new, was, now))
            else:
                found += (f"{name}: {each}" for each in _Comparison(old, new, sent=False).faults(was, now, "$"))
    return found


def _operation(old, new, was, now):
    request, answer = _Comparison(old, new, sent=True), _Comparison(old, new, sent=False)
    yield from request.faults(_parameters(was), _parameters(now), "parameters")
    if lost := [each for each in was.get("security", ()) if each not in now.get("security", [each])]:
        yield f"{lost[0]} no longer lets a caller in"
    if "security" in now and "security" not in was:
        yield "it now needs a token"
    body, new_body = was.get("requestBody", {}), now.get("requestBody", {})
    if new_body.get("required") and not body.get("required"):
        yield "it now needs a body"
    yield from _content(request, body, new_body, "body")
    for status, response in was["responses"].items():
        if status.startswith("2") and status not in now["responses"]:
            yield f"it no longer answers {status}"
        elif status in now["responses"]:
            yield from _content(answer, response, now["responses"][status], status)
            for header in sorted(
                response.get("headers", {}).keys() - now["responses"][status].get("headers", {}).keys()
            ):
                yield f"{status} has lost its header {header}"


def _parameters(operation):
    named = {f"{each['name']} in {each['in']}": each for each in operation.get("parameters", ())}
    return {
        "type": "object",
        "properties": {name: each["schema"] for name, each in named.items()},
        "required": [name for name, each in named.items() if each.get("required")],
    }


def _content(comparison, was, now, at):
    for media_type, content in was.get("content", {}).items():
        if media_type not in now.get("content", {}):
            yield f"{at} is no longer {media_type}"
        else:
            yield from comparison.faults(content.get("schema", {}), now["content"][media_type].get("schema", {}), at)


class _Comparison:
    """`sent` is true of what a program sends, and false of what it receives."""

    def __init__(self, old, new, *, sent):
        self._old, self._new, self._sent = old["schemas"], new["schemas"], sent
        self._fitting = {}

    def faults(self, was, now, at):
        # A condition holds conditions. A pair is taken to fit while it is looked into, and after it was found to.
        pair = id(was), id(now)
        if pair in self._fitting:
            return []
        self._fitting[pair] = was, now
        olds, news = _alternatives(was, self._old), _alternatives(now, self._new)
        # Whatever could be sent must fit some new form, and whatever can arrive must fit some old one.
        groups = [[(a, b) for b in news] for a in olds] if self._sent else [[(a, b) for a in olds] for b in news]
        found = [fault for group in groups for fault in self._nearest(group, at)]
        if self._sent and "default" in was and was["default"] != now.get("default"):
            found.append(f"{at} no longer defaults to {was['default']!r}")
        if found:
            del self._fitting[pair]
        return found

    def _nearest(self, pairs, at):
        tried = []
        for was, now in pairs:
            narrow, wide = (was, now) if self._sent else (now, was)
            if wide.get("type") in (None, narrow.get("type")) or (narrow.get("type"), wide["type"]) == (
                "integer",
                "number",
            ):
                tried.append(list(self._of_one_type(was, now, at)))
                if not tried[-1]:
                    return []
        return min(tried, key=len, default=[f"{at} has changed its type"])

    def _of_one_type(self, was, now, at):
        yield from (self._narrowed if self._sent else self._widened)(was, now, at)
        for name, shape in was.get("properties", {}).items():
            if name in now.get("properties", {}):
                yield from self.faults(shape, now["properties"][name], f"{at}.{name}")
            else:
                yield f"{at}.{name} is gone"
        for key in ("items", "additionalProperties", "propertyNames"):
            if isinstance(was.get(key), dict) or isinstance(now.get(key), dict):
                inner = (each.get(key) if isinstance(each.get(key), dict) else {} for each in (was, now))
                yield from self.faults(*inner, f"{at}[]")
        for pattern, shape in was.get("patternProperties", {}).items():
            yield from self.faults(shape, now.get("patternProperties", {}).get(pattern, {"type": "null"}), f"{at}[]")

    def _narrowed(self, was, now, at):
        for name in sorted({*now.get("required", ())} - {*was.get("required", ())}):
            yield f"{at}.{name} is now required"
        if (kept := _values(now)) is not None and (lost := [v for v in _values(was) or ["any value"] if v not in kept]):
            yield f"{at} no longer takes {lost[0]!r}"
        for keys, tighter in ((_LOWER, lambda a, b: b > a), (_UPPER, lambda a, b: b < a)):
            yield from (
                f"{at} has a tighter {k}" for k in keys if k in now and (k not in was or tighter(was[k], now[k]))
            )
        yield from (
            f"{at} has a new {key}" for key in ("pattern", "format") if now.get(key) not in (None, was.get(key))
        )
        if now.get("additionalProperties") is False and was.get("additionalProperties") is not False:
            yield f"{at} no longer takes other members"

    def _widened(self, was, now, at):
        for name in sorted({*was.get("required", ())} & now.get("properties", {}).keys() - {*now.get("required", ())}):
            yield f"{at}.{name} may now be absent"
        yield from (f"{at} has another {key}" for key in ("format", "const") if key in was and _differs(was, now, key))
        if "enum" in was and (lost := [each for each in was["enum"] if each not in (_values(now) or was["enum"])]):
            yield f"{at} no longer gives {lost[0]!r}"


def _differs(was, now, key):
    return was[key] != now.get(key) and not (key == "const" and was[key] in now.get("enum", ()))


def _values(shape):
    return [shape["const"]] if "const" in shape else shape.get("enum")


def _alternatives(shape, schemas):
    if "$ref" in shape:
        return _alternatives(schemas[shape["$ref"].rpartition("/")[2]], schemas)
    if choices := shape.get("anyOf") or shape.get("oneOf"):
        return [each for choice in choices for each in _alternatives(choice, schemas)]
    if isinstance(shape.get("type"), list):
        return [shape | {"type": each} for each in shape["type"]]
    return [shape]


if __name__ == "__main__":
    folder = Path(__file__).parents[2] / "openapi"
    released, current = folder / "released.json", promises(folder)
    if released.exists() and (found := breaks(json.loads(released.read_bytes()), current)):
        raise SystemExit("\n".join(["This breaks the last release:", *found]))
    released.write_text(as_text(current), encoding="utf-8")
