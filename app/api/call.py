"""What a route's function is handed: one admitted request, and the ways to answer it."""

from asyncio import Semaphore
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar
from uuid import UUID

from fastapi import Depends, Response
from pydantic import BaseModel, BeforeValidator

from app.api.paging import Pager, Paging
from app.api.rate_limit import RateLimit
from app.attachments.model import Incoming, StoredFile
from app.attachments.service import storing
from app.attachments.service.storing import Storage
from app.authz.tokens import TokenVerifier
from app.commands.gateway import Caller, Gateway
from app.db.idempotency import Attempt, Reply
from app.db.tx import Tx
from app.execution.model import Run
from app.execution.service import sight
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.refusal import Refusal
from app.outbox.egress.guard import Guard

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Services:
    gateway: Gateway
    tokens: TokenVerifier
    rate_limit: RateLimit
    # Signs cursors and links. All replicas share it.
    secret_key: bytes
    storage: Storage
    # Where links to files point. Without one they are paths, which the API's own origin serves.
    files_origin: str | None = None
    # Storage that hangs must not take the threads that approvals need.
    transfers: Semaphore = field(default_factory=lambda: Semaphore(8))
    # Judges the addresses of webhooks and chats.
    guard: Guard = field(default_factory=Guard)
    # While the secret key is being replaced, what these signed is still taken.
    other_secret_keys: tuple[bytes, ...] = ()


def shaped_like(model: Any) -> BeforeValidator:
    """Describes plain JSON by a model, for what a use case validates itself or has already written out."""
    return BeforeValidator(lambda value: value, json_schema_input_type=model)


def reply(
    view: BaseModel | None,
    status: int = 200,
    *,
    tag: Tag | None = None,
    location: str | None = None,
    document_id: UUID | None = None,
) -> Reply:
    """`document_id` names the document that the answer is about, if any."""
    headers = {name: str(value) for name, value in (("ETag", tag), ("Location", location)) if value}
    return Reply(status, view.model_dump_json().encode() if view else b"", headers, document_id)


@dataclass(frozen=True, slots=True)
class Call:
    services: Services
    caller: Caller
    path: str
    # The body as it was sent, for a route that takes a file.
    file: bytes
    _attempt: Attempt | None
    _if_match: Tag | None
    _upload: Incoming | None = None

    @property
    def upload(self) -> Incoming:
        assert self._upload is not None, "the route is not declared with streams"
        return self._upload

    @property
    def attempt(self) -> Attempt:
        assert self._attempt is not None, "the route is not declared as a command"
        return self._attempt

    @property
    def tag(self) -> Tag:
        assert self._if_match is not None, "the route is not declared with if_match"
        return self._if_match

    def link(self, path: str) -> str:
        return f"/v1/tenants/{self.caller.tenant_slug}{path}"

    def read(self, query: Callable[[Tx, Actor], BaseModel | Reply]) -> Response:
        answer = self.services.gateway.read(self.caller, query)
        return respond(answer if isinstance(answer, Reply) else reply(answer))

    def write(self, act: Callable[[Tx, Actor], Reply | Refusal], *, configures: bool = False) -> Response:
        """A command that is about nothing that exists yet."""
        return self.write_on(lambda tx, actor: None, lambda tx, actor, _: act(tx, actor), configures=configures)

    def write_on(
        self,
        find: Callable[[Tx, Actor], T],
        act: Callable[[Tx, Actor, T], Reply | Refusal],
        *,
        configures: bool = False,
        ahead: Callable[[Tx], object] | None = None,
    ) -> Response:
        gateway = self.services.gateway
        return respond(gateway.write(self.caller, self.attempt, find, act, configures=configures, ahead=ahead))

    def write_on_task(self, task_id: UUID, act: Callable[[Tx, Actor, Run], Reply | Refusal]) -> Response:
        return self.write_on(
            lambda tx, actor: sight.lock_by_task(tx, actor, task_id), act, ahead=lambda tx: sight.ask_place(tx, task_id)
        )

    def refuse(self, refusal: Refusal) -> Response:
        """Answer with what an early look found. A replay still comes first, and the refusal goes on record."""

        def act(tx: Tx, actor: Actor) -> Reply:
            raise refusal

        return self.write(act)

    def store(self, tenant_id: UUID, files: Sequence[Incoming]) -> AbstractContextManager[list[StoredFile]]:
        """Put files into storage, for the command inside the `with` to attach. What it leaves unattached is removed."""
        return storing.store(self.services.gateway.db, self.services.storage, tenant_id, files)

    def pager(self, tx: Tx, actor: Actor, paging: Paging) -> Pager:
        secrets = (self.services.secret_key, *self.services.other_secret_keys)
        return Pager(secrets, (tx.tenant_id, actor.membership_id, self.path), paging, tx.now)


def respond(answer: Reply) -> Response:
    headers = {**answer.headers, "Idempotent-Replayed": "true"} if answer.replayed else answer.headers
    return Response(answer.body, answer.status, headers, "application/json" if answer.body else None)


# Every route's first parameter. Admission passes it; the marker only keeps FastAPI from describing it as a body.
CurrentCall = Annotated[Call, Depends(lambda: None)]
