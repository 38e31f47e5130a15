"""A form as it was sent, and reading it within its limits."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import Request
from starlette.types import Message

from app.attachments.model import Body, Incoming
from app.kernel.canonical import sha256
from app.kernel.etag import Tag
from app.kernel.model import parse
from app.web import formats
from app.web.errors import FormTooLarge, MalformedForm

M = TypeVar("M", bound=BaseModel)

FORM_LIMIT = 2 * 1024 * 1024
_MOST_FIELDS, _MOST_FILES, _DEEPEST = 10_000, 20, 12
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TAG = re.compile(r'"([a-z-]{1,30}):(0|[1-9][0-9]{0,17})"')


@dataclass(frozen=True, slots=True)
class Form:
    """Also a query string. Names that start with `_` are no part of `data`."""

    fields: Sequence[tuple[str, str]] = ()
    uploads: Mapping[str, list[Incoming]] = field(default_factory=dict)

    @classmethod
    def of(cls, fields: Sequence[tuple[str, str]], uploads: Mapping[str, list[Incoming]] | None = None) -> "Form":
        return cls([(_storable(name), _storable(value)) for name, value in fields], uploads or {})

    def __contains__(self, name: str) -> bool:
        return any(given == name for given, _ in self.fields)

    def raw(self, name: str) -> str:
        return next((value for given, value in reversed(self.fields) if given == name), "")

    def get(self, name: str, default: str = "") -> str:
        return self.raw(name).strip() or default

    def all(self, name: str) -> list[str]:
        return [value for given, value in self.fields if given == name]

    def number(self, name: str) -> str:
        """An amount typed in the reader's way, as the API writes it."""
        return formats.read_number(self.get(name))

    def files(self, name: str) -> list[Incoming]:
        return self.uploads.get(name, [])

    @property
    def tag(self) -> Tag:
        """The version that the page showed."""
        return read_tag(self.get("_tag"))

    def data(self, *, numbers: Sequence[str] = ()) -> dict[str, Any]:
        """As JSON, without the blanks: `a.b` nests, `a.0.b` and `a[]` make lists. `numbers` are last parts of names."""
        tree: dict[str, Any] = {}
        for name, typed in self.fields:
            if name.startswith("_") or not typed.strip():
                continue
            *above, last = name.removesuffix("[]").split(".", _DEEPEST)
            value = formats.read_number(typed) if last in numbers else typed.strip()
            branch = tree
            try:
                for part in above:
                    branch = branch.setdefault(part, {})
                if name.endswith("[]"):
                    branch.setdefault(last, []).append(value)
                else:
                    branch[last] = value
            except (AttributeError, TypeError):
                raise MalformedForm from None
        return {name: _listed(value) for name, value in tree.items()}

    def parse(self, model: type[M], *, numbers: Sequence[str] = (), **more: Any) -> M:
        return parse(model, self.data(numbers=numbers) | more)

    def digest(self, path: str) -> bytes:
        files = [(name, each.filename, each.body.sha256.hex()) for name, sent in self.uploads.items() for each in sent]
        return sha256(json.dumps([path, [pair for pair in self.fields if pair[0] != "_csrf"], files]).encode())


def read_tag(text: str) -> Tag:
    match = _TAG.fullmatch(text)
    if match is None:
        raise MalformedForm
    return Tag(match[1], int(match[2]))


def _storable(text: str) -> str:
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text).replace("\r\n", "\n")


def _listed(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if all(re.fullmatch("[0-9]{1,6}", name) for name in value):
        return [_listed(value[name]) for name in sorted(value, key=int)]
    return {name: _listed(each) for name, each in value.items()}


async def receive(request: Request, upload_limit: int, cleanup: AsyncExitStack) -> Form:
    limit, size = FORM_LIMIT + upload_limit, 0
    declared = request.headers.get("content-length", "")
    if declared.isascii() and declared.isdigit() and (len(declared) > 15 or int(declared) > limit):
        raise FormTooLarge

    async def counted() -> Message:
        nonlocal size
        message = await request.receive()
        if (size := size + len(message.get("body", b""))) > limit:
            raise FormTooLarge
        return message

    reading = Request(request.scope, counted).form(
        max_files=_MOST_FILES if upload_limit else 0, max_fields=_MOST_FIELDS, max_part_size=FORM_LIMIT
    )
    try:
        sent = (await cleanup.enter_async_context(reading)).multi_items()
    except (HTTPException, MultiPartException, ValueError, LookupError):
        raise MalformedForm from None
    uploads: dict[str, list[Incoming]] = {}
    for name, upload in sent:
        # A file field that was left empty is sent too.
        if isinstance(upload, UploadFile) and upload.filename:
            if (upload.size or 0) > upload_limit:
                raise FormTooLarge
            uploads.setdefault(name, []).append(await run_in_threadpool(_incoming, upload))
    return Form.of([(name, value) for name, value in sent if isinstance(value, str)], uploads)


def _incoming(upload: UploadFile) -> Incoming:
    upload.file.seek(0)
    digest = hashlib.file_digest(upload.file, "sha256").digest()  # type: ignore[call-overload]
    body = Body(upload.file, upload.size or 0, digest)
    return Incoming(body, _storable(upload.filename or ""), upload.content_type)
