"""What an auditor can ask for."""

from collections.abc import Iterator
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.model import Code, Day, Instant, Model, Ref, suggestion
from app.kernel.refusal import FieldError
from app.policy.service import current as policies

Standing = Literal["DRAFT", "IN_REVIEW", "RETURNED", "REJECTED", "APPROVED", "CANCELLED"]
Outcome = Literal["APPROVED", "REJECTED", "CANCELLED", "WITHDRAWN", "SUPERSEDED"]
ExceptionKind = Literal[
    "OVERRIDE",
    "AUTOMATIC_APPROVAL",
    "DELEGATED_APPROVAL",
    "REASSIGNMENT",
    "DUPLICATE_DISMISSED",
    "SELF_BENEFIT",
    "SELF_PUBLISHED",
]


class Filters(Model):
    legal_entity_ref: Ref | None = None
    document_type: Code | None = None


class Period(Filters):
    from_: Annotated[Instant | None, Field(alias="from")] = None
    until: Instant | None = None
    """Exclusive."""


class EntryFilters(Period):
    actor_ref: Ref | None = None
    action: Code | None = None
    document_id: UUID | None = None
    workflow_id: UUID | None = None
    request_id: Ref | None = None
    target_type: Code | None = None
    target_id: UUID | None = None
    channel: Code | None = None
    chain: Literal["DOCUMENT", "CONFIGURATION", "ACCESS"] | None = None
    order: Literal["NEWEST_FIRST", "OLDEST_FIRST"] = "NEWEST_FIRST"


class PopulationFilters(Period):
    period_of: Literal["CREATED", "SUBMITTED", "DECIDED"] = "CREATED"
    """What `from` and `until` apply to. Submitted and decided mean the document's latest run."""
    state: Standing | None = None


class ExceptionFilters(Period):
    kind: ExceptionKind | None = None
    actor_ref: Ref | None = None


class UnapprovedFilters(Filters):
    as_of: Day | None = None
    """The end of that day in each legal entity's time zone. By default, and until the day has ended, now."""


class AgeingFilters(Filters):
    pass


class CycleTimeFilters(Period):
    """The period is that in which the run ended."""

    outcome: Outcome | None = None


def faults(tx: Tx, filters: Filters) -> Iterator[FieldError]:
    """A misspelt name would otherwise give an empty report, which reads as a clean one."""
    roster = directory.roster(tx)
    for at, value, known, noun in (
        ("/legalEntityRef", filters.legal_entity_ref, roster.entities, "legal entity"),
        ("/documentType", filters.document_type, policies.policy(tx).types, "document type"),
        ("/actorRef", getattr(filters, "actor_ref", None), roster.members, "member"),
    ):
        if value is not None and value not in known:
            yield FieldError(at, "unknown-reference", f"There is no {noun} {value!r}.{suggestion(value, known)}")
    if isinstance(filters, Period) and filters.from_ and filters.until and filters.until <= filters.from_:
        yield FieldError("/until", "empty-window", "This must be later than from.")
