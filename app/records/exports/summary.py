"""The sheet that says what a workbook is, and what its rows add up to."""

from collections.abc import Iterator, Sequence

from app.queries.reports.totals import ControlTotals
from app.records.exports.model import Export
from app.records.exports.writers.base import Cell


def summary(export: Export, tenant: str, requester_ref: str, totals: ControlTotals) -> Iterator[Sequence[Cell]]:
    about: list[Sequence[Cell]] = [
        ("Report", export.report),
        ("Tenant", tenant),
        ("Export", str(export.id)),
        ("As of", export.created_at),
        ("Requested by", requester_ref),
        ("Purpose", export.purpose),
        ("Legal entities", "all" if export.entities is None else ", ".join(export.entities)),
        ("Clearances", ", ".join(export.clearances) or "none, so restricted documents are left out"),
        *((f"Filter {name}", str(value)) for name, value in sorted(export.filters.items())),
        (),
        ("Rows", totals.rows),
    ]
    yield from about
    if totals.groups:
        yield from (("Without an amount", totals.rows_without_amount), ("Erased", totals.erased_rows))
        yield from ((), ("Currency", "Count", "Amount"))
        yield from ((each.amount.currency, each.count, each.amount.value) for each in totals.currencies)
        yield from ((), ("Document type", "Group", "Count", "Amount", "Currency"))
    for group in totals.groups:
        amount = (group.amount.value, group.amount.currency) if group.amount else ()
        yield group.document_type, group.group, group.count, *amount
    if totals.cycle_times:
        yield from ((), ("Document type", "Outcome", "Runs", "Median, s", "90th percentile, s", "Longest, s"))
        yield from (tuple(dict(each).values()) for each in totals.cycle_times)
