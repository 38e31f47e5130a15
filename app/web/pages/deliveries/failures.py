"""Events and messages that did not get through."""

from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.commands import deliveries
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.downstream.webhooks.service import endpoints
from app.kernel.actor import Actor
from app.kernel.model import Model, Ref
from app.notifications.service import failures
from app.outbox.model import KAFKA, NOTIFICATIONS, Stuck
from app.outbox.service import repairs, subscriptions
from app.web import paging
from app.web.language import N_, _, ngettext
from app.web.page import Page
from app.web.pages.deliveries import words
from app.web.routing import Pages

pages = Pages(roles=[*repairs.KEEPERS, *failures.KEEPERS])
pages.nav(N_("Failed deliveries"), "/deliveries", group="manage", order=48)

PAGE_SIZE = 50


class Replay(Model):
    destination: Ref | None = None
    document_id: UUID | None = None


class Retry(Model):
    notification_id: UUID | None = None


@pages.get("/deliveries")
def events(page: Page) -> Response:
    if page.actor.holds(*failures.KEEPERS) and not page.actor.holds(*repairs.KEEPERS):
        return page.redirect("/deliveries/messages")
    after = page.unseal("failed-events", page.query.get("after"))

    def query(tx: Tx, actor: Actor) -> tuple[list[Stuck], dict[str, str], list[str]]:
        found = repairs.stuck(tx, actor, None, None, after and (after[0], UUID(after[1])), PAGE_SIZE + 1)
        return found, endpoints.hosts(tx), [name for name, each in subscriptions.of_tenant(tx).items() if each.paused]

    found, hosts, paused = page.read(query)
    last = found[PAGE_SIZE - 1] if len(found) > PAGE_SIZE else None
    return _render(
        page,
        "deliveries/events.html",
        streams=found[:PAGE_SIZE],
        cursor=last and page.seal("failed-events", [last.destination, last.document_id]),
        names={KAFKA: "Kafka", NOTIFICATIONS: _("Notifications"), **hosts},
        paused=paused,
    )


@pages.post("/deliveries/replay", again=events)
def replay(page: Page) -> Response:
    wanted = page.form.parse(Replay)

    def act(tx: Tx, actor: Actor) -> Reply:
        count = deliveries.replay(tx, actor, wanted.destination, wanted.document_id)
        return page.done("/deliveries", _tried_again(count))

    return page.write(act, configures=True)


@pages.get("/deliveries/messages", roles=failures.KEEPERS)
def messages(page: Page) -> Response:
    found = page.read(lambda tx, actor: failures.failing(tx, actor, paging.after(page), PAGE_SIZE + 1))
    cursor = paging.cursor_past(page, found, PAGE_SIZE, lambda each: each.id)
    return _render(page, "deliveries/messages.html", messages=found[:PAGE_SIZE], cursor=cursor)


@pages.post("/deliveries/messages/retry", again=messages, roles=failures.KEEPERS)
def retry(page: Page) -> Response:
    only = page.form.parse(Retry).notification_id
    return page.write(
        lambda tx, actor: page.done("/deliveries/messages", _tried_again(failures.retry(tx, actor, only))),
        configures=True,
    )


def _tried_again(count: int) -> str:
    return ngettext(
        "{count} delivery is being tried again.", "{count} deliveries are being tried again.", count
    ).format(count=count)


def _render(page: Page, template: str, **values: Any) -> Response:
    both = page.actor.holds(*repairs.KEEPERS) and page.actor.holds(*failures.KEEPERS)
    return page.render(template, words=words, sees_both=both, **values)
