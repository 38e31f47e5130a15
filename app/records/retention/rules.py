"""Which policy applies to a document, and when its time is up."""

import calendar
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from app.records.retention.model import Cutoff, DocumentOutcome, Policy


def cutoff(keep_for: str, counted_from: str, now: datetime, zone: ZoneInfo) -> datetime:
    """What was last changed before this has been kept through the whole of its last day."""
    day = _earlier(now.astimezone(zone).date(), int(keep_for[1:-1]), keep_for[-1])
    return datetime.combine(day.replace(month=1, day=1) if counted_from == "END_OF_YEAR" else day, time(), zone)


def _earlier(day: date, count: int, unit: str) -> date:
    if unit == "D":
        return day - timedelta(days=count)
    year, month = divmod(day.year * 12 + day.month - 1 - count * (12 if unit == "Y" else 1), 12)
    # Where the month is too short this errs towards keeping.
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def cutoffs(policies: Iterable[Policy], zones: Mapping[str, ZoneInfo], now: datetime) -> Iterator[Cutoff]:
    """The policy that names the most applies. Of one that names the entity and one the outcome, the longer does."""
    by_type = defaultdict(list)
    for policy in policies:
        by_type[policy.document_type].append(policy)
    for document_type, of_type in by_type.items():
        for entity, zone in zones.items():
            for outcome in (*DocumentOutcome, None):
                ranked = [
                    (
                        [each.legal_entity_ref, each.outcome].count(None),
                        cutoff(each.keep_for, each.counted_from, now, zone),
                        each.id,
                    )
                    for each in of_type
                    if each.legal_entity_ref in (None, entity) and each.outcome in (None, outcome)
                ]
                if ranked:
                    _, before, policy_id = min(ranked)
                    yield Cutoff(document_type, entity, outcome, policy_id, before)
