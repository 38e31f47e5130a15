"""How long documents wait, and where."""

from datetime import timedelta
from typing import Any

from starlette.responses import Response

from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.model import parse
from app.queries import bottlenecks
from app.queries.ageing import Band, ageing
from app.queries.process import READERS, Slice
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.policy.common import show
from app.web.routing import Pages

pages = Pages(roles=READERS)
pages.nav(N_("Waiting times"), "/admin/waiting", group="manage", order=42)

_PERIODS = (7, 30, 90, 365)
_MOST = 25


def _slice(page: Page) -> Slice:
    return parse(Slice, {name: page.query.get(name) or None for name in ("documentType", "legalEntityRef")})


def _label(band: Band) -> str:
    if band.until_days is None:
        return _("{days} days or more").format(days=band.from_days)
    if band.from_days == 0:
        return _("Under a day")
    return _("{first} to {last} days").format(first=band.from_days, last=band.until_days - 1)


@pages.get("/admin/waiting")
def ageing_chart(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        return {"bands": ageing(tx, actor, _slice(page)), "label": _label}

    return show(page, "admin/ageing.html", query)


@pages.get("/admin/waiting/bottlenecks")
def bottleneck_charts(page: Page) -> Response:
    days = next((each for each in _PERIODS if str(each) == page.query.get("days")), 30)

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        asked = _slice(page), tx.now - timedelta(days=days), tx.now + timedelta(milliseconds=1)
        return {
            "steps": bottlenecks.by_step(tx, actor, *asked),
            "approvers": bottlenecks.by_approver(tx, actor, *asked),
            "most": _MOST,
            "days": days,
            "periods": [(each, _("The last {days} days").format(days=each)) for each in _PERIODS],
        }

    return show(page, "admin/bottlenecks.html", query)
