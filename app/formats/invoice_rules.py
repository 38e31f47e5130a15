"""What EN 16931 asks of an invoice in either syntax."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from app.formats.errors import printable
from app.formats.fields import Fields
from app.formats.model import MAX_LINES, InvoiceLine, InvoiceWarning

CURRENCY_CODE = re.compile("[A-Za-z]{3}")


@dataclass(frozen=True, slots=True)
class Totals:
    lines: Decimal | None
    allowances: Decimal | None
    charges: Decimal | None
    net: Decimal | None
    tax: Decimal | None
    gross: Decimal | None
    prepaid: Decimal | None
    rounding: Decimal | None
    payable: Decimal | None
    collected_for_others: Decimal = Decimal(0)


def currency_of(document: Fields, path: str, *amounts: str) -> str | None:
    # Outside EN 16931, the amounts alone may name the currency.
    implied = next(filter(None, (document.attribute(amount, "currencyID") for amount in amounts)), None)
    code = document.text(path, required=not implied) or implied
    if code and not CURRENCY_CODE.fullmatch(code):
        document.fault(path, "invalid-currency", "Give a three-letter ISO 4217 code, such as EUR.")
        return None
    return code and code.upper()


def other_currency(fields: Fields, path: str, currency: str | None) -> str | None:
    stated = fields.attribute(path, "currencyID")
    return printable(stated) if currency and stated and stated.upper() != currency else None


def total(document: Fields, path: str, currency: str | None, *, required: bool = False) -> Decimal | None:
    if other := other_currency(document, path, currency):
        document.fault(path, "currency-mismatch", f"It is in {other}; state it in the document's currency, {currency}.")
    return document.amount(path, required=required)


def ref_from_name(name: str | None) -> str:
    # Normalising can make a text eighteen times as long, so one of megabytes is cut first.
    return " ".join(unicodedata.normalize("NFKC", (name or "")[:10_000]).casefold().split())


def refuse_lines(document: Fields, path: str, count: int) -> None:
    document.refuse(path, "too-many-lines", f"There are {count:,} lines. Split the invoice at {MAX_LINES:,}.")


def sum_warnings(document: Fields, lines: Sequence[InvoiceLine], totals: Totals) -> Iterator[InvoiceWarning]:
    """The rules BR-CO-10, 13, 15 and 16. Published invoices break them, so they never refuse."""
    if document.errors:
        yield InvoiceWarning("totals-not-checked", document.errors[0].message)
        return

    sums: list[tuple[str, Decimal | None, str, Decimal]] = []
    if lines:
        sums.append(("line total", totals.lines, "the lines", sum((line.amount for line in lines), Decimal(0))))
    if totals.lines is not None:
        net = totals.lines - (totals.allowances or 0) + (totals.charges or 0)
        sums.append(("net amount", totals.net, "lines, allowances and charges", net))
    if totals.net is not None:
        sums.append(("gross amount", totals.gross, "net amount and tax", totals.net + (totals.tax or 0)))
    if totals.gross is not None:
        due = totals.gross - (totals.prepaid or 0) + (totals.rounding or 0) + totals.collected_for_others
        sums.append(("payable amount", totals.payable, "gross amount, prepayments and rounding", due))
    for name, stated, parts, computed in sums:
        if stated is not None and stated != computed:
            yield InvoiceWarning("totals-mismatch", f"The {name} is {stated}, but {parts} come to {computed}.")


def currency_warnings(lines: Sequence[Fields], amount: str, currency: str) -> Iterator[InvoiceWarning]:
    for number, line in enumerate(lines, 1):
        if other := other_currency(line, amount, currency):
            yield InvoiceWarning("line-currency", f"Line {number} is marked {other}, but the invoice is in {currency}.")
            return
