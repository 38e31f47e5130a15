"""The audit search, and a pair of routes for each report: its rows and its control totals."""

from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query, Response
from pydantic import create_model

from app.api.call import Call, CurrentCall
from app.api.paging import Page, Paging, Parameters
from app.api.routing import Routes
from app.db.tx import Tx
from app.kernel.actor import Actor, Scope
from app.queries.reports import reading
from app.queries.reports.entries import Entries
from app.queries.reports.filters import EntryFilters
from app.queries.reports.model import AuditEntry
from app.queries.reports.source import Source
from app.queries.reports.totals import ControlTotals

T = TypeVar("T")

routes = Routes("Audit")


class ReportPage(Page[T], Generic[T]):
    incomplete: bool
    """True if recent entries are missing, because no worker has given them their positions."""


class ReportTotals(ControlTotals):
    incomplete: bool
    """As for a page of the report."""


class EntryParameters(EntryFilters, Paging):
    pass


def _page(call: Call, kind: type[Source[Any]], parameters: Any) -> Response:
    def query(tx: Tx, actor: Actor) -> ReportPage[Any]:
        source = reading.open_source(tx, actor, kind, parameters)
        pager = call.pager(tx, actor, parameters)
        shown = reading.page(tx, source, pager.after, pager.limit)
        incomplete = reading.is_incomplete(tx, source)
        return ReportPage[Any](items=shown.items, next_cursor=pager.cursor(shown.last), incomplete=incomplete)

    return call.read(query)


def _totals(call: Call, kind: type[Source[Any]], parameters: Any) -> Response:
    def query(tx: Tx, actor: Actor) -> ReportTotals:
        source = reading.open_source(tx, actor, kind, parameters)
        return ReportTotals(**dict(reading.totals(tx, source)), incomplete=reading.is_incomplete(tx, source))

    return call.read(query)


@routes.query("/audit/entries", Scope.AUDIT, response=ReportPage[AuditEntry])
def search_audit_entries(call: CurrentCall, parameters: Annotated[EntryParameters, Query()]) -> Response:
    """The ledger's entries that meet every filter, in order of position."""
    return _page(call, Entries, parameters)


def _declare(kind: type[Source[Any]]) -> None:
    filters, word = kind.filters_model, kind.name.replace("-", "_")
    paged = create_model(f"Paged{filters.__name__}", __base__=(filters, Paging))
    unpaged = create_model(f"Whole{filters.__name__}", __base__=(filters, Parameters))

    def rows(call: CurrentCall, parameters: Annotated[paged, Query()]) -> Response:
        return _page(call, kind, parameters)

    def totals(call: CurrentCall, parameters: Annotated[unpaged, Query()]) -> Response:
        return _totals(call, kind, parameters)

    rows.__name__, rows.__doc__ = f"list_{word}_report", kind.__doc__
    totals.__name__, totals.__doc__ = f"get_{word}_totals", "The control totals of that report, for the same filters."
    path, page = f"/reports/{kind.name}", ReportPage[kind.item_model]  # type: ignore[name-defined]
    routes.query(path, Scope.AUDIT, response=page)(rows)
    routes.query(f"{path}/totals", Scope.AUDIT, response=ReportTotals, refusals=[reading.TooManyToAddUp])(totals)


for _kind in reading.REPORTS.values():
    _declare(_kind)
