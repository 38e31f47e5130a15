"""A person's own notifications."""

from functools import cache
from typing import get_args
from zoneinfo import available_timezones

from babel.dates import get_day_names
from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.model.calendar import WEEKDAYS
from app.kernel.actor import Actor
from app.kernel.model import parse
from app.notifications.model import Mutable, NewChat, Preferences
from app.notifications.rules.timing import zone_of
from app.notifications.service import preferences
from app.outbox.egress.guard import Guard
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.deliveries import words
from app.web.routing import Pages

pages = Pages()
pages.nav(N_("Notifications"), "/notifications", order=80)

RECENT = 10


@pages.get("/notifications")
def notifications(page: Page) -> Response:
    choices, recent = page.read(
        lambda tx, actor: (preferences.of(tx, actor), preferences.recent(tx, actor, None, RECENT))
    )
    names, chosen_zone = get_day_names(locale=page.language), choices.preferences.time_zone
    return page.render(
        "deliveries/preferences.html",
        chosen=choices.preferences,
        chat=choices.chat,
        recent=recent,
        address=page.roster.by_id[page.actor.membership_id].email,
        usual_zone=zone_of(Preferences(), page.roster).key,
        zones=[(name, name.replace("_", " ")) for name in sorted({*_zones(), chosen_zone or "UTC"})],
        days=[(day, names[index].capitalize()) for index, day in enumerate(WEEKDAYS)],
        mutable=get_args(Mutable),
        words=words,
    )


@pages.post("/notifications", again=notifications)
def choose(page: Page) -> Response:
    # A box that is not ticked is not sent, and must not fall back to its default.
    form, given = page.form, page.form.data()
    given.pop("wanted", None)
    given["email"] = "email" in form
    given["muted"] = [kind for kind in get_args(Mutable) if kind not in form.all("wanted[]")]
    given["digest"] = {"at": form.get("digest.at"), "days": form.all("digest.days[]")}
    chosen = parse(Preferences, given)

    def act(tx: Tx, actor: Actor) -> Reply:
        preferences.choose(tx, actor, chosen)
        return page.done("/notifications", _("Your choices are saved."))

    return page.write(act, configures=True)


@pages.post("/notifications/chat", again=notifications)
def connect_chat(page: Page) -> Response:
    chat = page.form.parse(NewChat)

    def act(tx: Tx, actor: Actor) -> Reply:
        preferences.connect_chat(tx, actor, chat, page.services.part(Guard) or Guard())
        return page.done("/notifications", _("The chat is connected. Send a test message to try it."))

    return page.write(act, configures=True)


@pages.post("/notifications/chat/disconnect", again=notifications)
def disconnect_chat(page: Page) -> Response:
    def act(tx: Tx, actor: Actor) -> Reply:
        preferences.disconnect_chat(tx, actor)
        return page.done("/notifications", _("The chat is disconnected."))

    return page.write(act, configures=True)


@pages.post("/notifications/test", again=notifications)
def send_test(page: Page) -> Response:
    def act(tx: Tx, actor: Actor) -> Reply:
        preferences.send_test(tx, actor)
        return page.done("/notifications", _("A test message is on its way. Reload to see how it went."))

    return page.write(act, configures=True)


@cache
def _zones() -> list[str]:
    """Without the old aliases and bare offsets."""
    areas = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
    return ["UTC", *(name for name in available_timezones() if name.partition("/")[0] in areas)]
