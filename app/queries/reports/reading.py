"""Showing a report to an auditor: a page of it, or its control totals."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.model import Model
from app.kernel.refusal import Refusal, require_valid
from app.queries.reports import ledger
from app.queries.reports.documents import Population, Unapproved
from app.queries.reports.entries import Entries, for_the_cleared
from app.queries.reports.exceptions import Exceptions
from app.queries.reports.filters import Filters, faults
from app.queries.reports.runs import Ageing, CycleTimes
from app.queries.reports.source import Found, Key, Reach, Source
from app.queries.reports.totals import ControlTotals, Tally

REPORTS: Mapping[str, type[Source[Any]]] = {
    each.name: each for each in (Population, Exceptions, Unapproved, Ageing, CycleTimes)
}
SOURCES: Mapping[str, type[Source[Any]]] = {Entries.name: Entries, **REPORTS}

# Adding up opens every document's content, which a request has time for only up to a point.
MOST_ADDED_UP = 25_000
_FETCHES_FOR_A_PAGE, _FETCHES_FOR_TOTALS = 30, 100
_USUAL_DELAY = timedelta(seconds=10)


class TooManyToAddUp(Refusal):
    code = "too-many-to-add-up"
    status = 422
    message = "This report is too large to add up while you wait. Narrow it, or export it: an export has its totals."


@dataclass(frozen=True, slots=True)
class Shown:
    items: list[Model]
    # Where the next page starts. A page can be short although there is one.
    last: Key | None


def open_source(tx: Tx, actor: Actor, kind: type[Source[Any]], filters: Filters) -> Source[Any]:
    reach = Reach.of(actor)
    require_valid(faults(tx, filters))
    return kind(tx, reach, filters, tx.now)


def is_incomplete(tx: Tx, source: Source[Any]) -> bool:
    """Whether entries are missing from it because no worker is giving them their positions."""
    return source.reads_ledger and ledger.is_behind(tx, tx.now - _USUAL_DELAY)


def page(tx: Tx, source: Source[Any], after: Key | None, limit: int) -> Shown:
    found: list[Found] = []
    for fetch in range(_FETCHES_FOR_A_PAGE):
        candidates = source.candidates(tx, after, limit + 1 if fetch == 0 else 500)
        for portion in candidates.portions():
            if len(found) <= limit:
                found += source.read(tx, portion)
        after = candidates.last
        if after is None or len(found) > limit:
            break
    if len(found) > limit:
        found, after = found[:limit], found[limit - 1].key
    for document_id in dict.fromkeys(each.document_id for each in found if each.clearances and each.document_id):
        audit.note_access(tx, Fact("RESTRICTED_READ", "DOCUMENT", document_id, {"shown": _shown(source)}, document_id))
    return Shown([each.item for each in found], after)


def totals(tx: Tx, source: Source[Any]) -> ControlTotals:
    batches, after, room = [], None, MOST_ADDED_UP
    while True:
        batches.append(source.candidates(tx, after, room + 1))
        after, room = batches[-1].last, room - len(batches[-1].rows)
        if room < 0 or (after is not None and len(batches) == _FETCHES_FOR_TOTALS):
            raise TooManyToAddUp
        if after is None:
            break
    tally, clearances = Tally(), set[str]()
    for portion in (portion for batch in batches for portion in batch.portions()):
        for found in source.read(tx, portion):
            tally.add(found.item)
            clearances.update(found.clearances)
    if clearances:
        facts = {"report": source.name, **for_the_cleared(list(clearances), filters=source.filters.to_json())}
        audit.note_access(tx, Fact("RESTRICTED_TOTALS_READ", "TENANT", tx.tenant_id, facts))
    return tally.totals(source.now, source.cycle_times(tx))


def _shown(source: Source[Any]) -> str:
    return "AUDIT_SEARCH" if isinstance(source, Entries) else "REPORT"
