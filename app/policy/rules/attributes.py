"""A tenant's JSON Schema for attributes, run so that it can neither reach the network nor take unbounded time."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from pydantic import TypeAdapter
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing.jsonschema import DRAFT202012

from app.kernel.canonical import Json
from app.kernel.model import Instant
from app.kernel.refusal import FieldError, pointer

_UNSUPPORTED = ("$ref", "$dynamicRef", "$schema", "patternProperties", "unevaluatedProperties", "unevaluatedItems")
# Named one by one: the library's own set varies with what else is installed, and `regex` would compile a user's text.
_FORMATS = FormatChecker(("date", "email", "ipv4", "ipv6", "uuid"))
_INSTANT: TypeAdapter[Any] = TypeAdapter(Instant)


@_FORMATS.checks("date-time", raises=(ValueError, OverflowError))
def _is_instant(value: object) -> bool:
    return not isinstance(value, str) or bool(_INSTANT.validate_python(value))


@lru_cache(maxsize=512)
def _matcher(pattern: str) -> SchemaValidator:
    # Rust's engine runs in linear time; Python's can be made to backtrack for years.
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


def _pattern(_validator: Any, pattern: str, value: object, _schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matcher(pattern).isinstance_python(value):
        yield ValidationError(f"This must match {pattern}")


_Validator = validators.extend(Draft202012Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]


def _own_dialect(schema: Json) -> Json:
    return {name: value for name, value in schema.items() if name != "$schema"}


def schema_faults(schema: Json, at: str) -> list[FieldError]:
    found = [
        FieldError(at + pointer(*error.absolute_path), "invalid-schema", error.message[:300])
        for error in Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(schema)
    ]
    if schema.get("type") != "object":
        found.append(FieldError(f"{at}/type", "invalid-schema", 'Attributes are an object, so say "type": "object".'))
    return found or [FieldError(at, "unsupported-schema", message) for message in _unsupported(_own_dialect(schema))]


def _unsupported(schema: Any) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    yield from (
        f"The keyword {name} is not supported. Write the schema out in full." for name in _UNSUPPORTED if name in schema
    )
    try:
        _matcher(schema.get("pattern", ""))
    except SchemaError:
        yield f"The pattern {schema['pattern'][:100]!r} is malformed, or uses look-around or a backreference."
    for part in DRAFT202012.subresources_of(schema):
        yield from _unsupported(part)


def attribute_faults(schema: Json, attributes: Json, at: str) -> list[FieldError]:
    validator = _Validator(_own_dialect(schema), format_checker=_FORMATS)
    found: dict[FieldError, None] = {}
    for error in islice(validator.iter_errors(attributes), 200):
        place = at + pointer(*error.absolute_path)
        if error.validator == "required":
            absent = (name for name in error.validator_value if name not in error.instance)
            found |= {
                FieldError(place + pointer(name), "required", "This attribute is required."): None for name in absent
            }
        else:
            found[FieldError(place, "invalid-attribute", error.message[-300:] + ".")] = None
    return list(found)
