"""What a log entry may say. Whatever could quote a request, a row or a secret is left out."""

import inspect
import logging
import re
import sys
import traceback
from datetime import date
from uuid import UUID

from structlog.typing import EventDict, WrappedLogger

HIDDEN = "[redacted]"

_SENSITIVE = re.compile(
    r"(^|_)(payload|body|content|amount|comment|file_?name|token|authorization|cookie|password|secret|secret_key|url)s?$"
)
_PLACEHOLDER = re.compile(r"%(\([^)]*\))?[-#0 +]*[0-9]*(\.[0-9]+)?[a-zA-Z]")
_FRAMES, _CAUSES = 30, 5


def redact(_: WrappedLogger, __: str, entry: EventDict) -> EventDict:
    error = entry.pop("exc_info", None)
    error = sys.exception() if error is True else error[1] if isinstance(error, tuple) else error
    safe = {name: _plain(name, value) for name, value in entry.items()}
    if isinstance(error, BaseException):
        safe["exception"] = _chain(error)
    return safe


def _plain(name: object, value: object) -> object:
    if _SENSITIVE.search(str(name).lower()):
        return HIDDEN
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, UUID | date):
        return str(value)
    if isinstance(value, dict):
        return {str(key): _plain(key, each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(name, each) for each in value]
    # The repr of a model, an amount or an error spells out its data.
    return f"<{type(value).__name__}>"


def _chain(error: BaseException | None) -> list[dict[str, object]]:
    """An error and its causes, as types and frames. Database and validation errors quote data in their messages."""
    found: list[dict[str, object]] = []
    waiting = [error]
    while waiting and len(found) < _CAUSES:
        if (error := waiting.pop(0)) is None:
            continue
        frames = [
            f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        found.append({"type": f"{type(error).__module__}.{type(error).__qualname__}", "frames": frames[-_FRAMES:]})
        waiting += error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        waiting.append(error.__cause__ or error.__context__)
    return found


def library_message(record: logging.LogRecord) -> str:
    """Only the words that stand in the library's source, with whole numbers and error types filled in.

    Libraries put rows, URLs and whole tracebacks in their messages, also through f-strings, so the template itself
    counts only as far as it is a constant of the function that logged it. Call this on that function's thread.
    """
    template = record.msg if isinstance(record.msg, str) else ""
    written = max((text for text in _constants_of_caller(record) if template.startswith(text)), key=len, default="")
    if written != template or not template:
        return written + HIDDEN
    if not record.args:
        return template
    values = iter(record.args if isinstance(record.args, tuple) else ())
    return _PLACEHOLDER.sub(lambda _: _argument(next(values, None)), template)


def _argument(value: object) -> str:
    if isinstance(value, BaseException):
        return type(value).__name__
    return str(value) if isinstance(value, int) else HIDDEN


def _constants_of_caller(record: logging.LogRecord) -> list[str]:
    frame = inspect.currentframe()
    while frame and (frame.f_code.co_filename, frame.f_code.co_name) != (record.pathname, record.funcName):
        frame = frame.f_back
    return [constant for constant in frame.f_code.co_consts if isinstance(constant, str)] if frame else []
