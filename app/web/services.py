"""What the pages are given at start."""

from asyncio import Semaphore
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TypeVar

from starlette.datastructures import Headers
from starlette.types import Scope

from app.attachments.blobs import Blobs
from app.attachments.model import Attachment
from app.attachments.previews import Preview
from app.attachments.service.storing import Storage
from app.commands.gateway import Gateway
from app.kernel.actor import Identity, Origin

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class WebServices:
    gateway: Gateway
    secret_key: bytes
    storage: Storage
    files_origin: str | None
    trusts_issuer: Callable[[str], bool]
    # These are the API's own, so that a person has one rate limit, a tenant one lane, and a process one bound on its
    # work with files.
    admit: Callable[[Identity], None]
    turn: Callable[[str], AbstractAsyncContextManager[None]]
    origin_of: Callable[[Scope, Headers, str], Origin]
    transfers: Semaphore
    draw: Callable[[Blobs, Attachment, int], Awaitable[Preview]]
    # What only one area needs, found by its class.
    parts: tuple[object, ...] = ()
    # While the secret key is being replaced, what these sealed is still opened.
    other_secret_keys: tuple[bytes, ...] = ()

    def part(self, kind: type[T]) -> T | None:
        return next((part for part in self.parts if isinstance(part, kind)), None)
