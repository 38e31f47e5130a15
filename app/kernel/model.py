"""The base of everything that is read from or written as JSON, and the value types such models share."""

import difflib
import re
from datetime import UTC, date, datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, ErrorDetails, PydanticCustomError

from app.kernel.canonical import Json
from app.kernel.clock import rfc3339, to_milliseconds
from app.kernel.field_docs import field_docs
from app.kernel.refusal import FieldError, Invalid, pointer

# Far enough from the calendar's ends that adding any allowed duration cannot overflow.
YEARS = range(1900, 3000)


class Model(BaseModel):
    """Frozen, camelCase in JSON, and closed to unknown fields."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
    )

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler, /) -> Json:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for name, text in field_docs(cls).items():
            if name in cls.model_fields and (alias := cls.model_fields[name].alias) in properties:
                properties[alias] = {**properties[alias], "description": text}
        return schema

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_none=True)


M = TypeVar("M", bound=BaseModel)


def fault(code: str, message: str) -> PydanticCustomError:
    """What a validator raises. The message is passed as context, so braces in a user's value stay text."""
    return PydanticCustomError(code, "{message}", {"message": message})


def try_parse(model: type[M], raw: object, at: str = "") -> tuple[M | None, list[FieldError]]:
    """Read a caller's JSON. Only the camelCase names count."""
    try:
        return model.model_validate(raw, by_name=False), []
    except ValidationError as error:
        faults = error.errors(include_url=False)
    # Pydantic counts only a list's valid entries, so it would also call a list of faulty ones too short.
    parents = {found["loc"][:end] for found in faults for end in range(len(found["loc"]))}
    true = (found for found in faults if found["type"] != "too_short" or found["loc"] not in parents)
    return None, [field_error(found).under(at) for found in true]


def parse(model: type[M], raw: object, at: str = "") -> M:
    parsed, errors = try_parse(model, raw, at)
    if parsed is None:
        raise Invalid(errors=errors)
    return parsed


_PLAIN_WORDS = {
    "missing": ("required", "This field is required."),
    "extra_forbidden": ("unknown-field", "There is no such field. Remove it or check its spelling."),
    "model_type": ("wrong-type", "Send a JSON object here."),
    "model_attributes_type": ("wrong-type", "Send a JSON object here."),
    "dict_type": ("wrong-type", "Send a JSON object here."),
    "tuple_type": ("wrong-type", "Send a JSON array here."),
    "list_type": ("wrong-type", "Send a JSON array here."),
    "string_type": ("wrong-type", "Send a string here."),
    "int_type": ("wrong-type", "Send a whole number here."),
    "bool_type": ("wrong-type", "Send true or false here."),
}


def field_error(found: ErrorDetails) -> FieldError:
    message = found["msg"].replace("Tuple", "The list").replace(" after validation", "")
    code, message = _PLAIN_WORDS.get(found["type"], (found["type"].replace("_", "-"), message))
    return FieldError(pointer(*(part for part in found["loc"] if part != "[key]")), code, message)


def suggestion(name: str, known: Any) -> str:
    """The end of a message about an unknown name: the nearest known one, if any is near."""
    nearest = difflib.get_close_matches(name[:100], list(known)[:2000], n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def _one_line(value: str) -> str:
    if not value.strip():
        raise fault("blank", "This cannot be blank.")
    if re.search(r"[\x00-\x1f\x7f]", value):
        raise fault("control-character", "Remove the line break or other control character.")
    return value


def _reference(value: str) -> str:
    if _one_line(value) != value.strip():
        raise fault("padded", "Remove the spaces at the start and end.")
    return value


def _not_blank(value: str) -> str:
    if not value.strip():
        raise fault("blank", "This cannot be blank.")
    return value


def _day(value: object) -> date:
    if isinstance(value, str) and re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value):
        try:
            value = date.fromisoformat(value)
        except ValueError:
            raise fault("invalid-date", f"{value} is not a day in the calendar.") from None
    if type(value) is not date or value.year not in YEARS:
        raise fault("invalid-date", 'Send a date between 1900 and 2999, such as "2027-01-29".')
    return value


_INSTANT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})")

_EARLIEST, _LATEST = datetime(1800, 1, 1, tzinfo=UTC), datetime(3100, 1, 1, tzinfo=UTC)


def _instant(value: object) -> datetime:
    if isinstance(value, str) and _INSTANT.fullmatch(value.upper()):
        try:
            value = datetime.fromisoformat(value.upper())
        except ValueError:
            raise fault("invalid-instant", f"{value} is not a moment in the calendar.") from None
    # An instant the product worked out, such as a deadline, may lie a little outside the years of a date.
    # The bounds are in UTC, as it is stored, or an offset would let in an instant that cannot be read back.
    if not isinstance(value, datetime) or value.tzinfo is None or not _EARLIEST <= value < _LATEST:
        raise fault("invalid-instant", 'Send an RFC 3339 instant with its offset, such as "2027-01-29T08:00:00Z".')
    return to_milliseconds(value)


def patterned(pattern: str, code: str, message: str) -> tuple[AfterValidator, WithJsonSchema]:
    """Annotations for a string of a fixed form, refused with words and not with the pattern."""
    compiled = re.compile(pattern)

    def check(value: str) -> str:
        if not compiled.fullmatch(value):
            raise fault(code, message)
        return value

    return AfterValidator(check), WithJsonSchema({"type": "string", "pattern": f"^{pattern}$"})


Ref = Annotated[str, StringConstraints(min_length=1, max_length=200), AfterValidator(_reference)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=500), AfterValidator(_one_line)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=10_000), AfterValidator(_not_blank)]
Key = Annotated[
    str,
    *patterned(
        r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}",
        "invalid-key",
        "Use up to 100 letters, digits, dots, hyphens and underscores, starting with a letter or digit.",
    ),
]
Code = Annotated[
    str,
    *patterned(
        r"[A-Z][A-Z0-9_]{0,63}",
        "invalid-code",
        "Use up to 64 capitals, digits and underscores, such as CODING_INCORRECT.",
    ),
]
Day = Annotated[
    date,
    PlainValidator(_day),
    PlainSerializer(date.isoformat, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date"}),
]
Instant = Annotated[
    datetime,
    PlainValidator(_instant),
    PlainSerializer(rfc3339, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class Reasoned(Model):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=3, max_length=10_000)]
