from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Nothing, Routes
from app.authz.errors import HumansOnly
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant, Model
from app.kernel.refusal import NotFound
from app.notifications.errors import NoChannel
from app.notifications.model import Channel, Chat, ChatFormat, Kind, NewChat, Notification, Preferences, State
from app.notifications.service import failures, preferences

routes = Routes("Notifications")

# Whoever acts in any way has preferences.
_ACTING = (Scope.DECIDE, Scope.SUBMIT, Scope.ADMIN, Scope.AUDIT, Scope.OVERRIDE)


class ChatView(Model):
    format: ChatFormat
    host: str


class QueuedTest(Model):
    channels: list[Channel]


class NotificationView(Model):
    notification_id: UUID
    recipient_membership_id: UUID
    recipient_name: str
    channel: Channel
    kind: Kind
    state: State
    created_at: Instant
    due_at: Instant
    """While it waits: when it is next tried."""
    finished_at: Instant | None
    attempt_count: int
    cause: str | None
    """Why it was dropped, or why the last attempt failed."""


class NotificationRetry(Model):
    notification_id: UUID | None = None
    """Left out, the first 1,000 that have failed."""


class RetriedNotifications(Model):
    queued: int


def _page(tx: Tx, items: list[Notification], cursor: str | None) -> Page[NotificationView]:
    members = directory.roster(tx).by_id
    views = [
        NotificationView(
            **{name: getattr(each, name) for name in NotificationView.model_fields if hasattr(each, name)},
            notification_id=each.id,
            recipient_name=members[each.recipient_membership_id].display_name,
        )
        for each in items
    ]
    return Page[NotificationView](items=views, next_cursor=cursor)


def _chat(chat: Chat | None) -> ChatView:
    if chat is None:
        raise NotFound
    return ChatView(format=chat.format, host=chat.host)


@routes.query("/me/notification-preferences", Scope.READ, response=Preferences)
def get_notification_preferences(call: CurrentCall) -> Response:
    return call.read(lambda tx, actor: preferences.of(tx, actor).preferences)


@routes.command("PUT", "/me/notification-preferences", *_ACTING, response=Preferences, refusals=[HumansOnly])
def put_notification_preferences(call: CurrentCall, body: Preferences) -> Response:
    """Replace your own preferences. What is left out returns to its default."""
    return call.write(lambda tx, actor: reply(preferences.choose(tx, actor, body).preferences), configures=True)


@routes.query("/me/notification-chat", Scope.READ, response=ChatView)
def get_notification_chat(call: CurrentCall) -> Response:
    """404 if you have none."""
    return call.read(lambda tx, actor: _chat(preferences.of(tx, actor).chat))


@routes.command("PUT", "/me/notification-chat", *_ACTING, response=ChatView, refusals=[HumansOnly])
def put_notification_chat(call: CurrentCall, body: NewChat) -> Response:
    """Have your notifications posted to an incoming webhook of Slack or Teams as well."""

    def act(tx: Tx, actor: Actor) -> Reply:
        return reply(_chat(preferences.connect_chat(tx, actor, body, call.services.guard).chat))

    return call.write(act, configures=True)


@routes.command("DELETE", "/me/notification-chat", *_ACTING, status=204, response=None, refusals=[HumansOnly])
def delete_notification_chat(call: CurrentCall) -> Response:
    def act(tx: Tx, actor: Actor) -> Reply:
        preferences.disconnect_chat(tx, actor)
        return reply(None, 204)

    return call.write(act, configures=True)


@routes.command(
    "POST", "/me/notifications/test", *_ACTING, status=202, response=QueuedTest, refusals=[HumansOnly, NoChannel]
)
def send_test_notification(call: CurrentCall, body: Nothing) -> Response:
    """Queue a message on each of your channels. `GET /me/notifications` tells how it went."""
    return call.write(
        lambda tx, actor: reply(QueuedTest(channels=preferences.send_test(tx, actor)), 202), configures=True
    )


@routes.query("/me/notifications", Scope.READ, response=Page[NotificationView])
def list_my_notifications(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """What was queued for you in the last 30 days and what became of it, newest first."""

    def query(tx: Tx, actor: Actor) -> Page[NotificationView]:
        pager = call.pager(tx, actor, paging)
        found = preferences.recent(tx, actor, pager.after_moment, pager.limit + 1)
        return _page(tx, *pager.cut(found, lambda each: (each.created_at, each.id)))

    return call.read(query)


@routes.query("/failed-notifications", Scope.ADMIN, response=Page[NotificationView])
def list_failed_notifications(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """Those that have failed or are being tried again. Needs `tenant-admin` or `workflow-admin` tenant-wide."""

    def query(tx: Tx, actor: Actor) -> Page[NotificationView]:
        pager = call.pager(tx, actor, paging)
        found = failures.failing(tx, actor, pager.after_id, pager.limit + 1)
        return _page(tx, *pager.cut(found, lambda each: each.id))

    return call.read(query)


@routes.command("POST", "/failed-notifications/retry", Scope.ADMIN, response=RetriedNotifications)
def retry_failed_notifications(call: CurrentCall, body: NotificationRetry) -> Response:
    """Queue failed notifications again. Those that have lost their point are dropped and not sent."""
    return call.write(
        lambda tx, actor: reply(RetriedNotifications(queued=failures.retry(tx, actor, body.notification_id))),
        configures=True,
    )
