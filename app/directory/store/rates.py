"""Exchange rates. Of several rows for one day and pair, the last to arrive counts."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import date, datetime

from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.directory.model.entries import ExchangeRate
from app.directory.model.rates import RateFilter
from app.directory.tables import exchange_rates as rates

_LATEST = """
    select distinct on (rate_date, from_currency, to_currency) rate_date, from_currency, to_currency, rate
      from exchange_rates
     where tenant_id = :tenant and rate_date between :first and :last
       and recorded_at <= coalesce(cast(:known_at as timestamptz), 'infinity') {}
     order by rate_date desc, from_currency, to_currency, arrival_no desc
"""
_BETWEEN = Sql(_LATEST.format(""))
_PAGE = Sql(
    _LATEST.format("""
       and from_currency = coalesce(cast(:source as text), from_currency)
       and to_currency = coalesce(cast(:target as text), to_currency)
       and (rate_date < :last or (from_currency, to_currency) > (:after_source, :after_target))
    """)
    + "limit :limit"
)


def as_rate(row: Row) -> ExchangeRate:
    return ExchangeRate.model_construct(date=row.rate_date, from_=row.from_currency, to=row.to_currency, rate=row.rate)


def between(tx: Tx, first: date, last: date, known_at: datetime | None = None) -> list[ExchangeRate]:
    return [as_rate(row) for row in tx.rows(_BETWEEN, first=first, last=last, known_at=known_at)]


def newest_first(tx: Tx, wanted: RateFilter, after: tuple[date, str, str] | None, limit: int) -> list[ExchangeRate]:
    last, source, target = after or (wanted.last, "", "")
    rows = tx.rows(_PAGE, **asdict(wanted) | {"last": last}, after_source=source, after_target=target, limit=limit)
    return [as_rate(row) for row in rows]


def save(tx: Tx, changed: Iterable[ExchangeRate]) -> None:
    now = tx.now
    tx.insert(
        rates,
        *(
            {"rate_date": r.date, "from_currency": r.from_, "to_currency": r.to, "rate": r.rate, "recorded_at": now}
            for r in changed
        ),
    )
