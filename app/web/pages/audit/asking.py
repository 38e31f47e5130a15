"""From what was typed into a page's filters to what it shows."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import Any

from app.db.tx import Tx
from app.kernel.actor import Actor, Role
from app.kernel.canonical import Json
from app.kernel.clock import rfc3339
from app.kernel.model import Day, Model, parse
from app.kernel.refusal import Invalid
from app.policy.service import current as policies
from app.queries.reports import reading
from app.queries.reports.source import Source
from app.queries.reports.totals import ControlTotals
from app.web import formats
from app.web.forms import Form
from app.web.page import Page
from app.web.words import type_choices

PAGE_SIZE = 50
_FILTER_FORM = "filters"


class _Days(Model):
    first: Day | None = None
    last: Day | None = None


@dataclass
class Listing:
    # The filters that are set, as they were typed.
    typed: dict[str, str]
    type_names: dict[str, str]
    entities: list[tuple[str, str]]
    # None if the filters were refused.
    items: list[Any] | None = None
    cursor: str | None = None
    incomplete: bool = False
    totals: ControlTotals | None = None
    too_many: bool = False


def type_names(tx: Tx) -> dict[str, str]:
    return dict(type_choices(policies.policy(tx).types))


def typed_filters(page: Page, kind: type[Source[Any]]) -> dict[str, str]:
    """The export form carries them too, so that it exports what was on the screen."""
    sent = page.form if page.request.method == "POST" else page.query
    names = [each.alias or name for name, each in kind.filters_model.model_fields.items()]
    return {name: value for name in names if (value := sent.get(name))}


def as_filters(typed: dict[str, str]) -> Json:
    """People name whole days, the last one included, in the zone that the pages show times in."""
    try:
        days = parse(_Days, {"first": typed.get("from"), "last": typed.get("until")})
    except Invalid as invalid:
        places = {"/first": "/from", "/last": "/until"}
        raise Invalid(errors=[replace(each, pointer=places[each.pointer]) for each in invalid.errors]) from None
    bounds = {"from": days.first, "until": days.last and days.last + timedelta(days=1)}
    zone = formats.zone.get()
    return typed | {name: rfc3339(datetime.combine(day, time(), zone)) for name, day in bounds.items() if day}


def listing(page: Page, kind: type[Source[Any]], *, with_totals: bool = False) -> Listing:
    typed = typed_filters(page, kind)
    purpose = f"{kind.name} {page.actor.membership_id} {sorted(typed.items())}"
    after = page.unseal(purpose, page.query.get("after"))

    def query(tx: Tx, actor: Actor) -> Listing:
        audited = (each for each in page.roster.entities.values() if actor.holds(Role.AUDITOR, entity=each.ref))
        found = Listing(typed, type_names(tx), [(each.ref, each.name) for each in audited])
        try:
            source = reading.open_source(tx, actor, kind, parse(kind.filters_model, as_filters(typed)))
        except Invalid as invalid:
            page.refusal, page.form = invalid, Form.of([*typed.items(), ("_form", _FILTER_FORM)])
            return found
        shown = reading.page(tx, source, after, PAGE_SIZE)
        found.items, found.incomplete = shown.items, reading.is_incomplete(tx, source)
        found.cursor = None if shown.last is None else page.seal(purpose, shown.last)
        if with_totals and after is None:
            try:
                found.totals = reading.totals(tx, source)
            except reading.TooManyToAddUp:
                found.too_many = True
        return found

    return page.read(query)
