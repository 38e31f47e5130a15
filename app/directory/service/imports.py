"""Files as syncs. Reading one needs no transaction, so that no lock is held while it lasts."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from app.db.tx import Tx
from app.directory.errors import LastAdmin, SelfGrant
from app.directory.model.changes import SyncPlan
from app.directory.model.entries import ExchangeRate
from app.directory.model.rates import RateFilter
from app.directory.model.sheets import COLUMNS, Upload
from app.directory.rules import cells
from app.directory.rules.rows import Rows
from app.directory.service import current
from app.directory.service.sync import Run
from app.formats import ecb
from app.formats.errors import EmptyFile, UnreadableFile
from app.formats.tables import Problem, TableOptions, read_table
from app.kernel.actor import Actor, Role
from app.kernel.model import try_parse
from app.kernel.refusal import FieldError, Invalid, require_valid


def read_sheet(
    section: str, data: bytes, options: TableOptions, time_zone: str | None, *, ignore_unknown_columns: bool
) -> Upload:
    table = read_table(data, COLUMNS[section], options=options)
    ignored, kept = [], []
    for problem in table.problems:
        if problem.code != "unknown-column":
            kept.append(problem)
        elif ignore_unknown_columns:
            ignored.append(problem)
        else:
            kept.append(replace(problem, message=f"{problem.message} To skip it, set ignoreUnknownColumns=true."))
    if "ref" not in table.columns:
        raise _refusal(kept)
    if not table.rows and not kept:
        raise EmptyFile("The file has a header and no rows below it. Check that the right sheet was saved.")
    names = tuple(each.header or each.column or "" for each in ignored)
    return Upload(section, replace(table, problems=tuple(kept)), time_zone, names)


def import_sheet(tx: Tx, actor: Actor, upload: Upload, run: Run) -> SyncPlan:
    actor.require(Role.TENANT_ADMIN)
    rows = Rows(upload, current.roster(tx))
    request = {upload.section: rows.entries}
    try:
        if not rows.problems:
            return run(tx, actor, request)
        # For the other cells' faults. With cells left out, what the rows would grant or take away is not known.
        with suppress(LastAdmin, SelfGrant):
            replace(run, dry=True)(tx, actor, request)
    except SelfGrant as refusal:
        problems = (cells.located(error, upload.table, rows.entries) for error in refusal.errors)
        raise SelfGrant(errors=cells.as_errors(problems)) from None
    except Invalid as refusal:
        known = {(problem.row, problem.column) for problem in rows.problems if problem.column}
        found = (cells.located(error, upload.table, rows.entries) for error in refusal.errors)
        raise _refusal([*rows.problems, *(each for each in found if (each.row, each.column) not in known)]) from None
    raise _refusal(rows.problems)


def read_ecb(data: bytes, currencies: Collection[str], days: RateFilter) -> list[ExchangeRate]:
    """The file's rates from the euro, for the given currencies or else for all."""
    published = ecb.read_rates(data)
    offered = {each.currency for each in published} | {"EUR"}
    require_valid(
        FieldError("/currencies", "unknown-currency", f"The file has no rate for {code}. Leave it out.")
        for code in sorted(set(currencies) - offered)
    )
    rates = []
    for each in published:
        if days.first <= each.day <= days.last and (not currencies or each.currency in currencies):
            rate, errors = try_parse(
                ExchangeRate, {"date": each.day, "from": "EUR", "to": each.currency, "rate": each.rate}
            )
            if rate is None:
                raise UnreadableFile(f"The rate for {each.currency} on {each.day} cannot be used. {errors[0].message}")
            rates.append(rate)
    if not rates:
        first, last = min(each.day for each in published), max(each.day for each in published)
        raise Invalid(f"The filters leave none of the file's rates, which run from {first} to {last}. Widen them.")
    return rates


def _refusal(problems: list[Problem]) -> Invalid:
    errors = cells.as_errors(problems)
    return Invalid(f"Nothing was imported. Correct the listed cells. {errors[0].message}", errors=errors)
