"""What a back-test is asked, and what it finds."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictInt

from app.kernel.model import Code, Instant, Key, Model


class TestedVersion(Model):
    template_key: Key
    version_no: Annotated[StrictInt, Field(ge=1, le=2**31 - 1)]


class BacktestRequest(Model):
    drafts: Annotated[tuple[TestedVersion, ...], Field(min_length=1, max_length=100)]
    document_type: Code | None = None
    from_: Instant | None = Field(default=None, alias="from")
    """Documents last submitted at this time or later."""
    until: Instant | None = None
    """Exclusive."""


class RouteStep(Model):
    key: str
    approvers: frozenset[UUID]
    advisers: frozenset[UUID]
    approvals_needed: int


class Route(Model):
    """Who would be asked, or why nobody. It is stored for good, so it holds no amount, name or explanation."""

    template_key: str | None = None
    version_no: int | None = None
    rule_key: str | None = None
    steps: tuple[RouteStep, ...] = ()
    automatic: bool = False
    refusal: str | None = None
    refused_step_key: str | None = None


class RouteChange(StrEnum):
    NEWLY_REFUSED = "NEWLY_REFUSED"
    NEWLY_ROUTABLE = "NEWLY_ROUTABLE"
    REFUSAL_CHANGED = "REFUSAL_CHANGED"
    TEMPLATE_CHANGED = "TEMPLATE_CHANGED"
    NEWLY_AUTOMATIC = "NEWLY_AUTOMATIC"
    STEPS_ADDED = "STEPS_ADDED"
    STEPS_REMOVED = "STEPS_REMOVED"
    STEPS_REORDERED = "STEPS_REORDERED"
    APPROVERS_CHANGED = "APPROVERS_CHANGED"
    APPROVALS_NEEDED_CHANGED = "APPROVALS_NEEDED_CHANGED"


class BacktestTotals(Model):
    compared: int = 0
    unchanged: int = 0
    changed: int = 0
    refused_by_both: int = 0
    """Neither policy can route these with today's people, so they say little about the drafts."""
    by_change: dict[RouteChange, int] = {}
    """A document counts once under each way in which it differs."""


@dataclass(frozen=True, slots=True)
class Comparison:
    document_id: UUID
    version_id: UUID
    live: Route
    draft: Route


@dataclass(frozen=True, slots=True)
class Slice:
    # Including the slices before it.
    totals: BacktestTotals
    changed: list[Comparison]
    # None when no document was left.
    last_document_id: UUID | None
