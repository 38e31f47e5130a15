"""The top-level lines of a CII invoice. The EXTENDED profile lists sub-lines beside them, each naming its parent."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from app.formats.cii_layouts import Layout
from app.formats.fields import MAX_REPEATS, Fields, parse_amount
from app.formats.invoice_rules import refuse_lines
from app.formats.model import MAX_LINES, InvoiceLine

_ABOUT = "ram:AssociatedDocumentLineDocument/"
_DESCRIPTIONS = (
    "ram:SpecifiedTradeProduct/ram:Name",
    "ram:SpecifiedTradeProduct/ram:Description",
    _ABOUT + "ram:IncludedNote/ram:Content",
)


@dataclass(frozen=True, slots=True)
class Line:
    """A line that is not `priced` has the amount 0. Text lines and all lines of ZUGFeRD 1 BASIC state none."""

    fields: Fields
    read: InvoiceLine
    priced: bool


def read_lines(document: Fields, layout: Layout) -> list[Line]:
    if (count := document.count(layout.lines)) > MAX_REPEATS:
        refuse_lines(document, layout.lines, count)
        return []
    items = document.each(layout.lines)
    families = _families(items) if document.first(f"{layout.lines}/{_ABOUT}ram:ParentLineID") else [[i] for i in items]
    if len(families) > MAX_LINES:
        refuse_lines(document, layout.lines, len(families))
        return []
    if sum(map(len, families)) < len(items):
        document.refuse(layout.lines, "circular-lines", "Some lines are each other's parents. Correct ParentLineID.")
    return [_line(family, layout) for family in families]


def _families(items: list[Fields]) -> list[list[Fields]]:
    """Each top-level line, followed by all the lines below it."""
    ids = {item: item.first(_ABOUT + "ram:LineID") for item in items}
    known = set(ids.values())
    families, children = [], defaultdict(list)
    for item in items:
        parent = item.first(_ABOUT + "ram:ParentLineID")
        if parent and parent in known and parent != ids[item]:
            children[parent].append(item)
        else:
            families.append([item])
    for family in families:
        for member in family:  # It grows meanwhile, which reaches every depth.
            family.extend(children.pop(ids[member] or "", ()))
    return families


def _line(family: list[Fields], layout: Layout) -> Line:
    top = family[0]
    kind = _kind(top)
    # A group's own amount is its subtotal, and so is that of a parent that does not say what it is.
    amount = top.amount(layout.line_amount) if kind in ("GROUP", None) else None
    if amount is None:
        amount = _sum_of_details(family[1:] if kind is None else family, layout)
    read = InvoiceLine(Decimal(0) if amount is None else amount, top.first(*_DESCRIPTIONS))
    return Line(top, read, priced=amount is not None or kind == "INFORMATION")


def _sum_of_details(items: list[Fields], layout: Layout) -> Decimal | None:
    details = [item for item in items if _kind(item) in ("DETAIL", None)]
    amounts = [amount for item in details if (amount := item.amount(layout.line_amount)) is not None]
    try:
        return parse_amount(f"{sum(amounts[1:], amounts[0]):f}") if amounts else None
    except ValueError as error:
        details[0].fault(layout.line_amount, "invalid-amount", f"The sub-lines add up to too much. {error}")
        return None


def _kind(item: Fields) -> str | None:
    kind = (item.first(_ABOUT + "ram:LineStatusReasonCode") or "").upper()
    return kind if kind in ("DETAIL", "GROUP", "INFORMATION") else None
