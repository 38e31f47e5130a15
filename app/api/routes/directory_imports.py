"""Spreadsheets and the ECB's rate files. The file is the body."""

from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import Query, Response

from app.api import bodies
from app.api.call import Call, CurrentCall, reply
from app.api.routing import DryRun, F, Routes
from app.api.views.directory import SYNC_REFUSALS, SyncResult, configure, sync_result, synchronise
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.model.entries import TimeZone
from app.directory.model.rates import RateFilter
from app.directory.service import imports
from app.directory.service.sync import Run
from app.formats.errors import EmptyFile, UnreadableFile, UnsupportedFormat
from app.formats.tables import TableOptions
from app.kernel.actor import Actor, Role, Scope, missing_role
from app.kernel.model import Day, Name, patterned

routes = Routes("Directory imports")

_Currencies = Annotated[
    str, *patterned("[A-Z]{3}(,[A-Z]{3}){0,200}", "invalid-currency", "List codes with commas, such as SEK,USD.")
]


class SheetOptions(DryRun):
    decimal_separator: Literal[".", ","] | None = None
    date_order: Literal["DMY", "MDY", "YMD"] | None = None
    encoding: Name | None = None
    """Of a CSV file, such as cp1250 or mac-roman. Unicode and Windows-1252 need not be named."""
    sheet: Name | None = None
    time_zone: TimeZone | None = None
    """For the dates of rows without a legal entity. By default the one that all legal entities share."""
    ignore_unknown_columns: Literal["true", "false"] = "false"


class RateOptions(DryRun):
    currencies: _Currencies | None = None
    since: Day | None = None
    until: Day | None = None
    """Included, like `since`."""


class ImportResult(SyncResult):
    rows: int
    sheet: str | None
    ignored_columns: list[str]


def _import_route(path: str, response: Any) -> Callable[[F], F]:
    return routes.command(
        "POST",
        f"{path}/import",
        Scope.ADMIN,
        response=response,
        takes_file=True,
        body_limit=bodies.DIRECTORY_LIMIT,
        refusals=[*SYNC_REFUSALS, EmptyFile, UnreadableFile, UnsupportedFormat],
    )


@_import_route("/members", ImportResult)
def import_members(call: CurrentCall, query: Annotated[SheetOptions, Query()]) -> Response:
    """Create or update members from CSV or xlsx, all or nothing. Errors point at /row/header."""
    return _import_sheet(call, "members", query)


@_import_route("/cost-centers", ImportResult)
def import_cost_centers(call: CurrentCall, query: Annotated[SheetOptions, Query()]) -> Response:
    """Create or update cost centres from CSV or xlsx, all or nothing. Errors point at /row/header."""
    return _import_sheet(call, "costCenters", query)


@_import_route("/authority", ImportResult)
def import_authority(call: CurrentCall, query: Annotated[SheetOptions, Query()]) -> Response:
    """Create or update the authority matrix from CSV or xlsx, all or nothing. Errors point at /row/header."""
    return _import_sheet(call, "authority", query)


@_import_route("/exchange-rates", SyncResult)
def import_exchange_rates(call: CurrentCall, query: Annotated[RateOptions, Query()]) -> Response:
    """Add the ECB's euro reference rates from one of its CSV, zip or XML files. Decisions carry on meanwhile."""
    if not _is_admin(call):
        return configure(call, query, _refuse)
    currencies = set(query.currencies.split(",")) if query.currencies else set()
    rates = imports.read_ecb(call.file, currencies, RateFilter(query.since or date.min, query.until or date.max))
    return synchronise(call, query, lambda tx, actor, run: run(tx, actor, {"exchangeRates": rates}))


def _import_sheet(call: Call, section: str, query: SheetOptions) -> Response:
    if not _is_admin(call):
        return configure(call, query, _refuse)
    options = TableOptions(query.decimal_separator, query.date_order, query.encoding, query.sheet)
    upload = imports.read_sheet(
        section, call.file, options, query.time_zone, ignore_unknown_columns=query.ignore_unknown_columns == "true"
    )

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        result = sync_result(imports.import_sheet(tx, actor, upload, run), dry_run=run.dry)
        rows, sheet, ignored = len(upload.table.rows), upload.table.sheet, list(upload.ignored_columns)
        return reply(ImportResult(**dict(result), rows=rows, sheet=sheet, ignored_columns=ignored))

    return configure(call, query, act)


def _is_admin(call: Call) -> bool:
    """Before the file is read, which takes seconds that nobody else may make us spend."""
    return call.services.gateway.read(call.caller, lambda _, actor: actor.holds(Role.TENANT_ADMIN))


def _refuse(tx: Tx, actor: Actor, run: Run) -> Reply:
    """From within the write path, so that a retry is still replayed to someone who has since lost the role."""
    raise missing_role(Role.TENANT_ADMIN)
