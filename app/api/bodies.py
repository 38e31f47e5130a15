"""Reading a request's body within its limit, and JSON strictly enough that nothing in it can surprise the database."""

import errno
import hashlib
import json
import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any, TypeVar

import structlog
from pydantic import BaseModel, RootModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from app.api.errors import BodyTooLarge, MalformedBody, UnsupportedMediaType
from app.attachments.errors import StorageUnavailable
from app.attachments.model import LARGEST_FILE, Body
from app.kernel.model import try_parse
from app.kernel.refusal import FieldError, Invalid, pointer, require_valid

M = TypeVar("M", bound=BaseModel)
log = structlog.get_logger()

MIB = 1024 * 1024
JSON_LIMIT, DIRECTORY_LIMIT, FILE_LIMIT = 10 * MIB, 32 * MIB, LARGEST_FILE
DEEPEST = 64
_MOST_VALUES = 3_000_000
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_JSON_TYPE = re.compile(r'application/json\s*(;\s*charset\s*=\s*"?utf-?8"?\s*)?;?', re.IGNORECASE)


def require_readable(request: Request, limit: int) -> None:
    """Refuse what the headers alone give away."""
    declared = request.headers.get("content-length", "")
    if declared.isascii() and declared.isdigit() and (len(declared) > 15 or int(declared) > limit):
        raise _too_large(limit)
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise UnsupportedMediaType("Send the body as it is, without Content-Encoding.")


def _too_large(limit: int) -> BodyTooLarge:
    return BodyTooLarge(f"The body is larger than {limit // MIB} MiB, the most this route takes. Send less at a time.")


async def read_body(request: Request, limit: int) -> bytes:
    require_readable(request, limit)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise _too_large(limit)
    return bytes(body)


async def spool_body(request: Request, limit: int, cleanup: ExitStack) -> Body:
    """Into a file without a name, so that not even a crash leaves it behind. A slow sender holds no thread."""
    digest, size, waiting = hashlib.sha256(), 0, bytearray()

    def write(spool: IO[bytes]) -> None:
        digest.update(waiting)
        spool.write(waiting)
        spool.flush()
        waiting.clear()

    try:
        spool = cleanup.enter_context(tempfile.TemporaryFile(prefix="attestary-upload-"))  # noqa: SIM115
        async for chunk in request.stream():
            if (size := size + len(chunk)) > limit:
                raise _too_large(limit)
            waiting += chunk
            if len(waiting) >= MIB:
                await run_in_threadpool(write, spool)
        await run_in_threadpool(write, spool)
    except OSError as error:
        log.error("upload_not_spooled", cause=errno.errorcode.get(error.errno or 0))
        raise StorageUnavailable(headers={"Retry-After": "5"}) from error
    return Body(spool, size, digest.digest())


def read_json(body: bytes, content_type: str) -> Any:
    value, unstorable = decode_json(body, content_type)
    require_valid(unstorable)
    return value


def decode_json(body: bytes, content_type: str) -> tuple[Any, list[FieldError]]:
    """The value, and the places in it that could not be stored. No body at all counts as an empty object."""
    if not body:
        return {}, []
    if not _JSON_TYPE.fullmatch(content_type):
        raise UnsupportedMediaType
    try:
        value = json.loads(body.decode("utf-8-sig"), object_pairs_hook=_without_repeats, parse_constant=_no_constant)
    except UnicodeDecodeError as error:
        raise MalformedBody(f"The body is not UTF-8 at byte {error.start}. Encode it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise MalformedBody(
            f"The body is not JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        ) from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise MalformedBody("The body has a number with too many digits. Send it as a string.") from None
    return value, list(_unstorable(value))


def parse_body(model: type[M], value: Any, unstorable: list[FieldError]) -> M:
    """Read what `decode_json` gave, or name all its faults at once."""
    if unstorable:
        value = _printable(value)
    parsed, errors = try_parse(model, value)
    if parsed is not None and not unstorable:
        return parsed
    named = {error.pointer for error in unstorable}
    others = (error for error in (*errors, *_faults_of_parts(model, value)) if error.pointer not in named)
    raise Invalid(errors=[*unstorable, *others])


def _faults_of_parts(model: type[BaseModel], value: Any) -> Iterator[FieldError]:
    """A field that is `shaped_like` a model is left to the use case, which a refused request never reaches."""
    for name, field in model.model_fields.items():
        whole = issubclass(model, RootModel)
        at = "" if whole else pointer(field.alias or name)
        part = value if whole or not isinstance(value, dict) else value.get(field.alias or name)
        for shape in (getattr(note, "json_schema_input_type", None) for note in field.metadata):
            if isinstance(part, dict) and isinstance(shape, type) and issubclass(shape, BaseModel):
                yield from try_parse(shape, part, at)[1]


def _printable(value: Any) -> Any:
    """A message may quote a value, and half a surrogate pair cannot be sent back."""
    if isinstance(value, dict):
        return {name: _printable(each) for name, each in value.items() if not _UNSTORABLE.search(name)}
    if isinstance(value, list):
        return [_printable(each) for each in value]
    return _UNSTORABLE.sub("?", value) if isinstance(value, str) else value


def require_storable(value: Any) -> None:
    require_valid(_unstorable(value))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise MalformedBody(f"The field {name[:100]!a} is given twice in one object. Give it once.")
            seen.add(name)
    return members


def _no_constant(name: str) -> None:
    raise MalformedBody(f"{name} is not JSON. Send a number or a decimal string.")


def _too_deep() -> MalformedBody:
    return MalformedBody(f"The body is nested more than {DEEPEST} levels deep. Flatten it.")


def _unstorable(root: Any) -> Iterator[FieldError]:
    waiting: list[tuple[tuple[str | int, ...], Any]] = [((), root)]
    count = 0
    while waiting:
        path, container = waiting.pop()
        if not isinstance(container, dict | list):
            continue
        count += len(container)
        if len(path) >= DEEPEST:
            raise _too_deep()
        if count > _MOST_VALUES:
            raise BodyTooLarge(f"The body has more than {_MOST_VALUES} values. Send less at a time.")
        for key, value in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(key, str) and _UNSTORABLE.search(key):
                yield FieldError(
                    pointer(*path), "invalid-character", "A field's name has a NUL or half a surrogate pair."
                )
            elif isinstance(value, str):
                if _UNSTORABLE.search(value):
                    yield FieldError(
                        pointer(*path, key), "invalid-character", "Remove the NUL or the half surrogate pair."
                    )
            elif isinstance(value, dict | list):
                waiting.append(((*path, key), value))
            elif value is not None and not (abs(value) < 2**53 and math.isfinite(value)):
                yield FieldError(
                    pointer(*path, key), "number-too-large", "JSON cannot carry this number exactly. Send a string."
                )
