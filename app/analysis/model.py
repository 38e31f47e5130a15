"""What simulation, a template's test cases and analysis give back."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

from app.compiler.errors import CannotRoute
from app.compiler.model import RuleResult, Snapshot
from app.kernel.model import Code, Instant, Key, Model, Ref
from app.policy.model.facts import Flag

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True, slots=True)
class Simulation:
    """It has either a snapshot or a refusal."""

    snapshot: Snapshot | None
    refusal: CannotRoute | None
    # Every rule that was tried, highest priority first.
    rules: tuple[RuleResult, ...]


@dataclass(frozen=True, slots=True)
class ExampleResult:
    name: str
    # In words, how the outcome differs from what the test case expects.
    differences: tuple[str, ...]
    # None when the test case is not a document that could be submitted.
    simulation: Simulation | None

    @property
    def passed(self) -> bool:
        return not self.differences


class NamedVersion(Model):
    template_key: Key
    version_no: Annotated[StrictInt, Field(ge=1, le=2**31 - 1)]


class Scenario(Model):
    """An invented submission."""

    document_type: Code
    content: dict[str, Any]
    submitter_ref: Ref
    """Who submits it, or whom an integration submits it for."""
    at: Instant | None = None
    """The time of submission; by default now. A later time uses today's exchange rates."""
    flags: tuple[Flag, ...] | None = None
    """The flags to suppose that the document has raised."""


class Finding(Model):
    code: str
    severity: Severity
    message: str
    template_key: str | None = None
    step_key: str | None = None
    example: Scenario | None = None
    """A document that has the predicted outcome."""
