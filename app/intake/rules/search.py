"""What a document can be found by, and what lists show of it."""

import re
import unicodedata
from decimal import Decimal

from app.intake.model import Document
from app.kernel.model import Day, Model
from app.kernel.money import Amount
from app.policy.model.content import Content

# Enough to tell words apart, and short enough for an index entry.
_LONGEST = 100
_MOST_COST_CENTERS = 200


class Summary(Model):
    display_ref: str | None = None
    supplier_ref: str | None = None
    supplier_name: str | None = None
    employee_ref: str | None = None
    gross_amount: Amount | None = None
    currency: str | None = None
    is_credit: bool | None = None
    issue_date: Day | None = None
    due_date: Day | None = None


def summary(content: Content) -> Summary:
    return Summary(**{name: getattr(content, name) for name in Summary.model_fields})


def words(text: str) -> list[str]:
    """Case, accents and punctuation are dropped, so that "angstrom" finds "Ångström"."""
    plain = "".join(char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))
    return [word[:_LONGEST] for word in re.findall(r"[^\W_]+", plain)]


def term(kind: str, value: object) -> str:
    if isinstance(value, Decimal):
        # Padded, so that the order of the text is the order of the amounts.
        value = f"{abs(value):021.4f}"
    return f"{kind}:{value}"


def terms(document: Document, content: Content) -> set[str]:
    texts = (
        content.display_ref,
        content.supplier_ref,
        content.supplier_name,
        content.employee_ref,
        content.project_ref,
    )
    found = set()
    for text in filter(None, (*texts, content.order_ref, document.external_ref, document.case_number)):
        parts = words(text)
        # Also run together, so that "F7731" finds "F-7731".
        found |= {term("word", word) for word in (*parts, "".join(parts)[:_LONGEST]) if word}
    facts = [
        ("supplier", content.supplier_ref),
        ("external", document.external_ref),
        ("currency", content.currency),
        ("issued", content.issue_date),
        ("due", content.due_date),
        # A restricted document's amount is stored nowhere in the clear.
        ("amount", None if document.clearance else content.gross_amount),
        *(("center", center) for center in list(content.shares())[:_MOST_COST_CENTERS]),
    ]
    return found | {term(kind, value) for kind, value in facts if value is not None}
