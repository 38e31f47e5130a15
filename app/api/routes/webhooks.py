from datetime import timedelta
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import Path, Query, Response
from pydantic import Field, StrictInt

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.downstream.webhooks.errors import TooManyWebhooks
from app.downstream.webhooks.model import Definition, Webhook
from app.downstream.webhooks.service import endpoints, sealed
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant, Model
from app.outbox.service import subscriptions

routes = Routes("Webhooks")

WebhookId = Annotated[UUID, Path(alias="webhookId")]
_ONE = "/webhooks/{webhookId}"


class WebhookView(Model):
    webhook_id: UUID
    destination: str
    """Its name among the failed deliveries."""
    url: str
    description: str | None
    event_types: list[str] | None
    document_types: list[str] | None
    paused: bool
    waiting_documents: int
    """Documents with events on their way, parked ones aside."""
    parked_documents: int
    resting_until: Instant | None
    """The receiver is out of service or has asked for a wait, and nothing is sent to it before then."""
    previous_secret_expires_at: Instant | None
    created_at: Instant
    etag: str


class WebhookWithSecret(WebhookView):
    secret: str
    """Shown only here. Give it to a Standard Webhooks library as it is."""


class SecretRotation(Model):
    overlap_seconds: Annotated[StrictInt, Field(ge=0, le=7 * 86_400)] = 86_400
    """How long the old secret goes on signing beside the new one. 0 ends it at once."""


class Resend(Model):
    after: Annotated[StrictInt, Field(ge=0, lt=2**63)]
    """A position in the feed, or 0 for its start."""
    document_id: UUID | None = None
    """Only this document's events."""


class Resent(Model):
    documents: int


class AttemptParameters(Paging):
    document_id: UUID | None = None
    outcome: Literal["all", "failed"] = "all"


class WebhookAttempt(Model):
    document_id: UUID
    event_id: UUID
    event_type: str
    event_sequence: int
    attempt_no: int
    attempted_at: Instant
    duration_ms: int
    response_status: int | None
    error_code: str | None
    """Null if the receiver took the event."""


def _members(tx: Tx, webhook: Webhook) -> dict[str, Any]:
    state, backlog = subscriptions.of_tenant(tx)[webhook.destination], subscriptions.backlog(tx, webhook.destination)
    moments = {"resting_until": state.resting_until, "previous_secret_expires_at": webhook.previous_secret_expires_at}
    return {
        **{name: getattr(webhook, name) for name in ("destination", "description", "event_types", "document_types")},
        **{name: moment if moment and moment > tx.now else None for name, moment in moments.items()},
        "webhook_id": webhook.id,
        "url": sealed.url_of(tx, webhook),
        "paused": state.paused,
        "waiting_documents": backlog.waiting,
        "parked_documents": backlog.parked,
        "created_at": webhook.created_at,
        "etag": str(webhook.tag),
    }


@routes.command(
    "POST", "/webhooks", Scope.INTEGRATE, status=201, response=WebhookWithSecret, refusals=[TooManyWebhooks]
)
def create_webhook(call: CurrentCall, body: Definition) -> Response:
    """Have the tenant's events posted to an address from now on. Needs `integration` tenant-wide."""

    def act(tx: Tx, actor: Actor) -> Reply:
        webhook, secret = endpoints.create(tx, actor, body, call.services.guard)
        tx.flush()
        view = WebhookWithSecret(**_members(tx, webhook), secret=secret)
        return reply(view, 201, tag=webhook.tag, location=call.link(f"/webhooks/{webhook.id}"))

    return call.write(act, configures=True)


@routes.query("/webhooks", Scope.INTEGRATE, response=Page[WebhookView])
def list_webhooks(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """Oldest first."""

    def query(tx: Tx, actor: Actor) -> Page[WebhookView]:
        found, pager = endpoints.every(tx, actor), call.pager(tx, actor, paging)
        after = pager.after_id or UUID(int=0)
        items, cursor = pager.cut([each for each in found if each.id > after], lambda each: each.id)
        return Page[WebhookView](items=[WebhookView(**_members(tx, each)) for each in items], next_cursor=cursor)

    return call.read(query)


@routes.query(_ONE, Scope.INTEGRATE, response=WebhookView)
def get_webhook(call: CurrentCall, webhook_id: WebhookId) -> Response:
    def query(tx: Tx, actor: Actor) -> Reply:
        webhook = endpoints.read(tx, actor, webhook_id)
        return reply(WebhookView(**_members(tx, webhook)), tag=webhook.tag)

    return call.read(query)


@routes.command("PUT", _ONE, Scope.INTEGRATE, if_match=("webhook",), response=WebhookView)
def change_webhook(call: CurrentCall, webhook_id: WebhookId, body: Definition) -> Response:
    """Replace the address and the filters, or pause and resume. Events that wait go by the new ones."""

    def act(tx: Tx, actor: Actor, found: Webhook) -> Reply:
        changed = endpoints.change(tx, actor, found, call.tag, body, call.services.guard)
        tx.flush()
        return reply(WebhookView(**_members(tx, changed)), tag=changed.tag)

    return call.write_on(lambda tx, actor: endpoints.lock(tx, actor, webhook_id), act, configures=True)


@routes.command("DELETE", _ONE, Scope.INTEGRATE, status=204, if_match=("webhook",), response=None)
def delete_webhook(call: CurrentCall, webhook_id: WebhookId) -> Response:
    """Its unsent events and its log go with it. The feed keeps every event."""

    def find(tx: Tx, actor: Actor) -> Webhook | None:
        return endpoints.lock_if_there(tx, actor, webhook_id)

    def act(tx: Tx, actor: Actor, found: Webhook | None) -> Reply:
        endpoints.delete(tx, actor, found, call.tag)
        return reply(None, 204)

    return call.write_on(find, act, configures=True)


@routes.command("POST", f"{_ONE}/rotate-secret", Scope.INTEGRATE, if_match=("webhook",), response=WebhookWithSecret)
def rotate_webhook_secret(call: CurrentCall, webhook_id: WebhookId, body: SecretRotation) -> Response:
    """Make a new secret. During the overlap, each request carries a signature by the old one too."""

    def act(tx: Tx, actor: Actor, found: Webhook) -> Reply:
        rotated, secret = endpoints.rotate_secret(tx, actor, found, call.tag, timedelta(seconds=body.overlap_seconds))
        return reply(WebhookWithSecret(**_members(tx, rotated), secret=secret), tag=rotated.tag)

    return call.write_on(lambda tx, actor: endpoints.lock(tx, actor, webhook_id), act, configures=True)


@routes.command("POST", f"{_ONE}/resend", Scope.INTEGRATE, response=Resent)
def resend_to_webhook(call: CurrentCall, webhook_id: WebhookId, body: Resend) -> Response:
    """Send the events behind a position again, in each document's order. They may be older than the webhook."""

    def act(tx: Tx, actor: Actor, found: Webhook) -> Reply:
        return reply(Resent(documents=endpoints.resend(tx, actor, found, body.after, body.document_id)))

    return call.write_on(lambda tx, actor: endpoints.lock(tx, actor, webhook_id), act, configures=True)


@routes.query(f"{_ONE}/attempts", Scope.INTEGRATE, response=Page[WebhookAttempt])
def list_webhook_attempts(
    call: CurrentCall, webhook_id: WebhookId, parameters: Annotated[AttemptParameters, Query()]
) -> Response:
    """The delivery log: every request of the last 30 days, newest first."""

    def query(tx: Tx, actor: Actor) -> Page[WebhookAttempt]:
        webhook, pager = endpoints.read(tx, actor, webhook_id), call.pager(tx, actor, parameters)
        failed_only = parameters.outcome == "failed"
        found = endpoints.attempts(
            tx, webhook, parameters.document_id, pager.after_moment, pager.limit + 1, failed_only=failed_only
        )
        items, cursor = pager.cut(found, lambda each: (each.attempted_at, each.id))
        views = [WebhookAttempt.model_validate(each, from_attributes=True) for each in items]
        return Page[WebhookAttempt](items=views, next_cursor=cursor)

    return call.read(query)
