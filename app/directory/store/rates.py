from collections.abc import Iterable
from datetime import date

from sqlalchemy import Date, select

from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.directory.model.entries import ExchangeRate
from app.directory.tables import exchange_rates as rates

_BETWEEN = Sql(select(rates).where(mine(rates), rates.c.rate_date.between(param("first", Date), param("last", Date))))


def as_rate(row: Row) -> ExchangeRate:
    return ExchangeRate.model_construct(date=row.rate_date, from_=row.from_currency, to=row.to_currency, rate=row.rate)


def between(tx: Tx, first: date, last: date) -> list[ExchangeRate]:
    return [as_rate(row) for row in tx.rows(_BETWEEN, first=first, last=last)]


def save(tx: Tx, changed: Iterable[ExchangeRate]) -> None:
    tx.upsert(
        rates,
        *({"rate_date": r.date, "from_currency": r.from_, "to_currency": r.to, "rate": r.rate} for r in changed),
    )
