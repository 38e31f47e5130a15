"""Documents that meet several conditions, newest first, read through whichever condition is rarest.

The planner cannot make that choice. It does not know how often a word occurs in one tenant, or how long ago, and a
prepared statement has one plan for all values. So each condition is asked for its newest documents, and the one that
reaches furthest back with that many leads.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, Column, Integer, Text, Uuid, func, select, true, tuple_

from app.db.sql import Sql, mine, param
from app.db.tx import Later, Row, Tx
from app.intake.tables import document_search_terms as terms
from app.intake.tables import documents

_BEFORE, _SIZE = param("before", Uuid), param("size", Integer)

_LARGEST_STEP = 5000
# A range of up to so many different terms, such as the days of a quarter, is read term by term.
_FEW_TERMS = 100
# A range of more is read whole and sorted, if that is cheaper than checking the documents of another lead.
_ENTRIES_FOR_A_DOCUMENT = 20


@dataclass(frozen=True, slots=True, eq=False)
class Among:
    """The documents with one of these values. It needs an index on the tenant, the column and the document."""

    column: Column[Any]
    values: Sequence[object]


@dataclass(frozen=True, slots=True)
class Between:
    """The documents with a search term in this range, ends included."""

    low: str
    high: str


# One condition, which a document meets by being in any of its parts.
Lead = Sequence[Among | Between]


@cache
def _newest_among(column: Column[Any]) -> Sql:
    table = column.table
    document = documents.c.id if table is documents else table.c.document_id
    wanted = func.unnest(param("values", ARRAY(Uuid if isinstance(column.type, Uuid) else Text)))
    each = wanted.table_valued("value").render_derived()
    # Not an equality: with that, any index in the order of documents would do, and a wrong one is read to its end.
    top = (
        select(column, document.label("found"))
        .distinct()
        .where(mine(table), column >= each.c.value, tuple_(column, document) < tuple_(each.c.value, _BEFORE))
        .order_by(column.desc(), document.desc())
        .limit(_SIZE)
        .correlate(each)
        .lateral()
    )
    merged = select(top.c.found).distinct().select_from(each.join(top, true())).order_by(top.c.found.desc())
    return Sql(select(func.array_agg(merged.limit(_SIZE).subquery().c.found).label("ids")))


_ALL = "select id from documents where tenant_id = :tenant and id < :before order by id desc limit :size"
_NEWEST = Sql(f"select array({_ALL}) as ids")
# Jumps from one term to the next, past all the documents that have it.
_TERMS_BETWEEN = Sql(
    """
    with recursive found (term) as (
        (select term from document_search_terms
          where tenant_id = :tenant and term between :low and :high order by term limit 1)
        union all
        select next.term from found, lateral (
            select term from document_search_terms
             where tenant_id = :tenant and term > found.term and term <= :high order by term limit 1
        ) next
    )
    select array(select term from found limit :most) as terms
    """
)
_ENTRIES = """
    select document_id from document_search_terms
     where tenant_id = :tenant and term between :low and :high order by term limit :most
"""
_COUNT_BETWEEN = Sql(f"select count(*) as entries from ({_ENTRIES}) entries")
_NEWEST_BETWEEN = Sql(
    f"select array(select * from ({_ENTRIES}) entries where document_id < :before order by 1 desc limit :size) as ids"
)


def follow(
    tx: Tx, leads: Sequence[Lead], check: Callable[[list[UUID], int], list[Row]], after: UUID | None, limit: int
) -> list[Row]:
    """Up to `limit` rows. `check` is given documents in order, and keeps the first so many that meet all conditions."""
    leads = _term_by_term(tx, leads)
    rows: list[Row] = []
    short: set[Between] = set()
    before, size, counted_to, passed = after or UUID(int=2**128 - 1), limit, 0, 0
    while True:
        usable = [lead for lead in leads if short.issuperset(_ranges([lead]))]
        asked = [[_ask_newest(tx, part, before, size) for part in lead] for lead in usable]
        steps = [_step(parts, size) for parts in asked or [[tx.ask(_NEWEST, before=before, size=size)]]]
        ids, reach = min(steps, key=lambda step: (step[1] or UUID(int=0), len(step[0])))
        rows += check(ids, limit - len(rows)) if ids else []
        if reach is None or len(rows) == limit:
            return rows
        before, passed, size = reach, passed + size, min(size * 3, _LARGEST_STEP)
        # At the rate of matches so far.
        still_to_check = (limit - len(rows)) * passed // (len(rows) + 1)
        if (most := still_to_check * _ENTRIES_FOR_A_DOCUMENT) > 2 * counted_to:
            counts = {each: _ask_count(tx, each, most) for each in _ranges(leads) if each not in short}
            short |= {each for each, entries in counts.items() if entries.get() < most}
            counted_to = most


def _term_by_term(tx: Tx, leads: Sequence[Lead]) -> list[Lead]:
    """The same leads, with each range of few terms replaced by its terms."""
    found = {
        each: tx.ask(_TERMS_BETWEEN, low=each.low, high=each.high, most=_FEW_TERMS + 1)
        for each in _ranges(leads)
        if each.low != each.high
    }

    def replaced(part: Among | Between) -> Among | Between:
        if isinstance(part, Among):
            return part
        listed = found[part].get()[0].terms if part in found else [part.low]
        return Among(terms.c.term, listed) if len(listed) <= _FEW_TERMS else part

    return [[replaced(part) for part in lead] for lead in leads]


def _ranges(leads: Sequence[Lead]) -> Iterator[Between]:
    return (part for lead in leads for part in lead if isinstance(part, Between))


def _ask_count(tx: Tx, part: Between, most: int) -> Later[int]:
    return tx.ask(_COUNT_BETWEEN, low=part.low, high=part.high, most=most).map(lambda rows: int(rows[0].entries))


def _ask_newest(tx: Tx, part: Among | Between, before: UUID, size: int) -> Later[list[Row]]:
    if isinstance(part, Between):
        return tx.ask(_NEWEST_BETWEEN, low=part.low, high=part.high, before=before, size=size, most=None)
    if not part.values:
        return Later(list)
    return tx.ask(_newest_among(part.column), values=list(part.values), before=before, size=size)


def _step(parts: Sequence[Later[list[Row]]], size: int) -> tuple[list[UUID], UUID | None]:
    """A lead's next documents, and how far back they are all that it has. None says that it has no older ones."""
    lists = [row.ids or [] for part in parts for row in part.get()]
    reach = max((min(ids) for ids in lists if len(ids) == size), default=None)
    return sorted({each for ids in lists for each in ids if reach is None or each >= reach}, reverse=True), reach
