"""What the administration pages share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from app.execution.model import Run
from app.intake.model import Document
from app.intake.rules.search import Summary
from app.kernel.actor import Role
from app.policy.model.content import Content
from app.web import formats
from app.web.page import Page

OVERSEERS = (Role.WORKFLOW_ADMIN, Role.AUDITOR)
PAGE = 50


@dataclass(frozen=True, slots=True)
class Brief:
    """What a list says of a document."""

    id: UUID
    document_type: str
    number: str
    party: str
    amount: str


def brief(document: Document, said: Summary | Content) -> Brief:
    gross, currency = said.gross_amount, said.currency
    return Brief(
        document.id,
        document.document_type,
        said.display_ref or document.case_number or document.external_ref,
        said.supplier_name or said.supplier_ref or said.employee_ref or "",
        formats.money(gross, currency) if gross is not None and currency else "",
    )


def brief_of_run(run: Run) -> Brief:
    """As the run's own version has it, which a later draft cannot change."""
    if run.sealed is None:
        return brief(run.document, Summary())
    sealed = run.snapshot.document
    facts, gross = sealed.routing_facts, sealed.stated_gross_amount
    named = {name: facts.get(name) for name in ("displayRef", "supplierName", "supplierRef", "employeeRef", "currency")}
    return brief(run.document, Summary.model_validate(named | {"grossAmount": gross and Decimal(gross)}))


def after(page: Page) -> UUID | None:
    position = page.unseal(page.route, page.query.get("after"))
    return UUID(position) if position else None


def cursor(page: Page, last: UUID | None) -> str | None:
    return page.seal(page.route, last) if last else None


def page_of(page: Page, everything: Sequence[object]) -> dict[str, Any]:
    """A page of what is in memory anyway."""
    typed = page.query.get("after")
    start = int(typed) if re.fullmatch(r"[0-9]{1,9}", typed) else 0
    end = start + PAGE
    return {"rows": everything[start:end], "count": len(everything), "cursor": end if end < len(everything) else None}
