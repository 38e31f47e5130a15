"""Keeping a tenant's webhooks. Changes run under the configuration lock, and go on the configuration's audit chain."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.downstream.webhooks import rules, store
from app.downstream.webhooks.errors import MOST_WEBHOOKS, TooManyWebhooks
from app.downstream.webhooks.model import Attempt, Definition, Webhook
from app.downstream.webhooks.service import sealed
from app.kernel.actor import Actor, Role
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.model import suggestion
from app.kernel.refusal import FieldError, NotFound, require_valid
from app.outbox.catalogue.types import EVENT_TYPES
from app.outbox.egress.guard import Guard
from app.outbox.service import subscriptions
from app.policy.service import current as policies

_END = datetime.max.replace(year=9998, tzinfo=UTC), UUID(int=0)


def every(tx: Tx, actor: Actor) -> list[Webhook]:
    # A webhook is sent every legal entity's events, so the role for one of them is not enough.
    actor.require(Role.INTEGRATION)
    return store.of_tenant(tx)


def hosts(tx: Tx) -> dict[str, str]:
    """By destination."""
    return {each.destination: sealed.host_of(sealed.url_of(tx, each)) for each in store.of_tenant(tx)}


def read(tx: Tx, actor: Actor, webhook_id: UUID) -> Webhook:
    return _visible(actor, store.find(tx, webhook_id))


def lock(tx: Tx, actor: Actor, webhook_id: UUID) -> Webhook:
    found = _visible(actor, store.lock(tx, webhook_id))
    audit.aim_at(tx, "WEBHOOK", webhook_id)
    return found


def lock_if_there(tx: Tx, actor: Actor, webhook_id: UUID) -> Webhook | None:
    """For deleting, whose retry must be replayed though the webhook is gone."""
    return store.lock(tx, webhook_id) if actor.holds(Role.INTEGRATION) else _visible(actor, None)


def create(tx: Tx, actor: Actor, wanted: Definition, guard: Guard) -> tuple[Webhook, str]:
    """Gives its secret as well."""
    if len(every(tx, actor)) >= MOST_WEBHOOKS:
        raise TooManyWebhooks
    webhook_id = new_id()
    values = _checked(tx, webhook_id, wanted, guard)
    secret, sealed_secret = sealed.new_secret(tx, webhook_id)
    webhook = Webhook(
        webhook_id,
        sealed_secret=sealed_secret,
        created_by_membership_id=actor.membership_id,
        created_at=tx.now,
        **values,
    )
    store.save(tx, webhook)
    subscriptions.subscribe(tx, webhook.destination, paused=wanted.paused)
    _record(tx, actor, webhook, "WEBHOOK_CREATED", **_told(wanted))
    return webhook, secret


def change(tx: Tx, actor: Actor, webhook: Webhook, tag: Tag, wanted: Definition, guard: Guard) -> Webhook:
    """Events that wait go by the new address and filters."""
    tag.require(webhook.tag)
    changed = replace(webhook, version=webhook.version + 1, **_checked(tx, webhook.id, wanted, guard))
    store.save(tx, changed)
    subscriptions.set_paused(tx, webhook.destination, paused=wanted.paused)
    subscriptions.note_service(tx, webhook.destination)
    _record(tx, actor, webhook, "WEBHOOK_CHANGED", **_told(wanted))
    return changed


def pause_as_gone(tx: Tx, webhook: Webhook) -> None:
    """The receiver has asked for no more. The caller holds the configuration's lock."""
    store.save(tx, replace(webhook, version=webhook.version + 1))
    subscriptions.set_paused(tx, webhook.destination, paused=True)
    _record(tx, None, webhook, "WEBHOOK_PAUSED", cause="http-410")


def rotate_secret(tx: Tx, actor: Actor, webhook: Webhook, tag: Tag, overlap: timedelta) -> tuple[Webhook, str]:
    tag.require(webhook.tag)
    secret, sealed_secret = sealed.new_secret(tx, webhook.id)
    rotated = replace(
        webhook,
        sealed_secret=sealed_secret,
        sealed_previous_secret=webhook.sealed_secret if overlap else None,
        previous_secret_expires_at=tx.now + overlap if overlap else None,
        version=webhook.version + 1,
    )
    store.save(tx, rotated)
    _record(tx, actor, webhook, "WEBHOOK_SECRET_ROTATED", overlapSeconds=int(overlap.total_seconds()))
    return rotated, secret


def delete(tx: Tx, actor: Actor, found: Webhook | None, tag: Tag) -> None:
    webhook = _visible(actor, found)
    tag.require(webhook.tag)
    unsent = subscriptions.backlog(tx, webhook.destination)
    subscriptions.unsubscribe(tx, webhook.destination)
    store.remove(tx, webhook.id)
    _record(tx, actor, webhook, "WEBHOOK_DELETED", unsentDocuments=unsent.waiting + unsent.parked)


def resend(tx: Tx, actor: Actor, webhook: Webhook, after: int, document_id: UUID | None) -> int:
    documents = subscriptions.rewind(tx, webhook.destination, after, document_id)
    _record(tx, actor, webhook, "WEBHOOK_EVENTS_RESENT", after=after, documents=documents)
    return documents


def attempts(
    tx: Tx,
    webhook: Webhook,
    document_id: UUID | None,
    before: tuple[datetime, UUID] | None,
    limit: int,
    *,
    failed_only: bool,
) -> list[Attempt]:
    return store.logged(tx, webhook.id, document_id, before or _END, limit, failed_only=failed_only)


def _visible(actor: Actor, webhook: Webhook | None) -> Webhook:
    if webhook is None or not actor.holds(Role.INTEGRATION):
        raise NotFound
    return webhook


def _checked(tx: Tx, webhook_id: UUID, wanted: Definition, guard: Guard) -> dict[str, Any]:
    require_valid([*guard.faults(wanted.url, "/url"), *_filter_faults(tx, wanted)])
    return {
        "sealed_url": sealed.seal_url(tx, webhook_id, wanted.url),
        "description": wanted.description,
        "event_types": wanted.event_types and list(wanted.event_types),
        "document_types": wanted.document_types and list(wanted.document_types),
    }


def _filter_faults(tx: Tx, wanted: Definition) -> Iterator[FieldError]:
    """A misspelt filter would match nothing, and nobody would be told."""
    names, known = [each.name for each in EVENT_TYPES], policies.policy(tx).types
    for pattern in wanted.event_types or ():
        if not any(rules.matches(pattern, name) for name in names):
            advice = f"No event has the type {pattern}.{suggestion(pattern, names)}"
            yield FieldError("/eventTypes", "unknown-event-type", advice)
    for name in wanted.document_types or ():
        if name not in known:
            advice = f"There is no document type {name}.{suggestion(name, known)}"
            yield FieldError("/documentTypes", "unknown-document-type", advice)


def _told(wanted: Definition) -> dict[str, Any]:
    return {"host": sealed.host_of(wanted.url), **wanted.model_dump(mode="json", exclude={"url"})}


def _record(tx: Tx, actor: Actor | None, webhook: Webhook, action: str, **facts: Any) -> None:
    audit.record(tx, audit.of_configuration(tx), actor, [Fact(action, "WEBHOOK", webhook.id, facts)])
