"""A member's own choices, and what was sent to them."""

from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

import httpx2

from app.audit import service as audit
from app.audit.model import Fact
from app.authz.errors import HumansOnly
from app.db import secrets
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.refusal import require_valid
from app.notifications import store
from app.notifications.errors import NoChannel
from app.notifications.model import Channel, Chat, Choices, Kind, NewChat, Notification, Preferences
from app.notifications.rules import timing
from app.notifications.service import queue
from app.outbox.egress.guard import Guard

_END = datetime.max.replace(year=9998, tzinfo=UTC), UUID(int=0)


def of(tx: Tx, actor: Actor) -> Choices:
    return store.choices(tx, [actor.membership_id])[actor.membership_id]


def choose(tx: Tx, actor: Actor, preferences: Preferences) -> Choices:
    _require_human(actor)
    before, zone = of(tx, actor), timing.zone_of(preferences, directory.roster(tx))
    store.save_preferences(tx, actor.membership_id, preferences)
    for waiting in store.lock_ahead(tx, actor.membership_id):
        # Others were held by quiet hours, and their jobs will ask the new ones.
        is_digest = waiting.kind == Kind.DIGEST
        queue.move(tx, waiting, timing.next_digest(preferences, zone, tx.now) if is_digest else tx.now)
    facts = {"before": before.preferences.to_json(), "after": preferences.to_json()}
    _record(tx, actor, "NOTIFICATION_PREFERENCES_CHANGED", facts)
    return replace(before, preferences=preferences)


def connect_chat(tx: Tx, actor: Actor, new: NewChat, guard: Guard) -> Choices:
    _require_human(actor)
    require_valid(guard.faults(new.url, "/url"))
    chat = Chat(new.format, httpx2.URL(new.url).raw_host.decode())
    store.save_chat(tx, actor.membership_id, chat, secrets.seal(tx, _purpose(actor.membership_id), new.url.encode()))
    _record(tx, actor, "NOTIFICATION_CHAT_CONNECTED", {"format": chat.format, "host": chat.host})
    return replace(of(tx, actor), chat=chat)


def disconnect_chat(tx: Tx, actor: Actor) -> None:
    _require_human(actor)
    store.save_chat(tx, actor.membership_id, None, None)
    _record(tx, actor, "NOTIFICATION_CHAT_DISCONNECTED", {})


def chat_url(tx: Tx, member_id: UUID) -> str:
    return secrets.unseal(tx, _purpose(member_id), store.sealed_chat_url(tx, member_id)).decode()


def send_test(tx: Tx, actor: Actor) -> list[Channel]:
    _require_human(actor)
    channels = timing.channels(Kind.TEST, directory.roster(tx).by_id[actor.membership_id], of(tx, actor))
    if not channels:
        raise NoChannel
    queue.add(tx, [queue.for_member(tx, Kind.TEST, actor.membership_id, channel, tx.now) for channel in channels])
    _record(tx, actor, "NOTIFICATION_TEST_REQUESTED", {"channels": channels})
    return channels


def recent(tx: Tx, actor: Actor, before: tuple[datetime, UUID] | None, limit: int) -> list[Notification]:
    """The actor's own, newest first."""
    return store.own(tx, actor.membership_id, sorted(actor.clearances), before or _END, limit)


def _require_human(actor: Actor) -> None:
    if not actor.is_human:
        raise HumansOnly("Only people are sent notifications. A system subscribes with a webhook.")


def _purpose(member_id: UUID) -> str:
    return f"chat-url:{member_id}"


def _record(tx: Tx, actor: Actor, action: str, facts: Json) -> None:
    audit.record(tx, audit.of_configuration(tx), actor, [Fact(action, "MEMBERSHIP", actor.membership_id, facts)])
