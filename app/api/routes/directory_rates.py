from datetime import date
from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from app.api.call import CurrentCall
from app.api.paging import Page
from app.api.routing import Routes
from app.api.views.directory import READ_SCOPES, AsOf, Listing, readable
from app.compiler.errors import NoExchangeRate
from app.db.tx import Tx
from app.directory.model.entries import ExchangeRate
from app.directory.model.rates import Conversion, RateFilter, conversion
from app.directory.service import current, history
from app.kernel.actor import Actor
from app.kernel.model import Day
from app.kernel.money import Currency

routes = Routes("Exchange rates")


class RateListing(Listing):
    from_: Currency | None = Field(None, alias="from")
    to: Currency | None = None
    since: Day | None = None
    until: Day | None = None
    """Included, like `since`."""


class RateQuestion(AsOf):
    from_: Currency = Field(alias="from")
    to: Currency
    on: Day | None = None
    """By default the day of `asOf`, or today, in UTC."""


@routes.query("/exchange-rates", *READ_SCOPES, response=Page[ExchangeRate])
def list_exchange_rates(call: CurrentCall, query: Annotated[RateListing, Query()]) -> Response:
    """The rates as they were given, newest day first."""

    def read(tx: Tx, actor: Actor) -> Page[ExchangeRate]:
        actor.require(*current.READERS)
        pager = call.pager(tx, actor, query)
        wanted = RateFilter(query.since or date.min, query.until or date.max, query.from_, query.to, query.as_of)
        after = pager.after and (date.fromisoformat(pager.after[0]), *pager.after[1:])
        found = history.list_rates(tx, wanted, after, pager.limit + 1)
        items, cursor = pager.cut(found, lambda rate: (rate.date, rate.from_, rate.to))
        return Page[ExchangeRate](items=items, next_cursor=cursor)

    return call.read(read)


@routes.query("/exchange-rates/applicable", *READ_SCOPES, response=Conversion, refusals=[NoExchangeRate])
def get_applicable_rate(call: CurrentCall, query: Annotated[RateQuestion, Query()]) -> Response:
    """The rate that a document submitted on that day would get, with the stored rates that it comes from."""

    def read(tx: Tx, actor: Actor) -> Conversion:
        roster, day = readable(tx, actor, query), query.on or (query.as_of or tx.now).date()
        if query.from_ == query.to:
            return Conversion(from_=query.from_, to=query.to, rate="1.00", date=day, legs=())
        path = history.rates_at(tx, roster, day, query.as_of).path(query.from_, query.to)
        if path is None:
            raise NoExchangeRate(
                f"No rate leads from {query.from_} to {query.to} on {day} or the "
                f"{roster.settings.maximum_rate_age_days} days before it. Add or import one."
            )
        return conversion(query.from_, query.to, path)

    return call.read(read)
