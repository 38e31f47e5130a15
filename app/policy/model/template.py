"""The template language, `workflow-template/1`. Its shape is here; what the parts must agree on is in `rules`."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StrictInt

from app.authz.model import Separation
from app.kernel.clock import within
from app.kernel.duration import Duration
from app.kernel.model import Code, Instant, Key, Model, Name, Ref, Text, patterned
from app.kernel.money import Currency, Limit
from app.policy.model.document_type import Labels

MAXIMUM_STEPS = 50
MAXIMUM_TASKS = 500
# The key of the one rule of a template that has `matching`.
MATCHING = "matching"

Operator = Literal["EQ", "NE", "GT", "GTE", "LT", "LTE", "IN", "NOT_IN", "EXISTS"]
Mode = Literal["SEQUENTIAL_ONE", "ALL_OF", "ANY_OF", "QUORUM"]
ProblemCode = Annotated[
    str,
    *patterned(
        r"[a-z][a-z0-9-]{0,63}",
        "invalid-code",
        "Use up to 64 small letters, digits and hyphens, such as needs-project.",
    ),
]


class Condition(Model):
    """Holds when every part that is given holds."""

    all: Annotated[tuple["Condition", ...], Field(max_length=200)] | None = None
    any: Annotated[tuple["Condition", ...], Field(min_length=1, max_length=200)] | None = None
    not_: "Condition | None" = Field(default=None, alias="not")
    any_line: "Condition | None" = None
    all_lines: "Condition | None" = None
    field: Name | None = None
    operator: Operator | None = None
    value: Any = None
    """A list for IN and NOT_IN. Amounts are decimal strings."""
    currency: Currency | None = None
    """The currency of an amount. Zero needs none."""


class Matching(Condition):
    priority: Annotated[StrictInt, Field(ge=-1_000_000, le=1_000_000)] = 0
    """The highest wins. A tie between templates refuses the submission."""
    effective_from: Instant | None = None
    effective_until: Instant | None = None

    def in_effect(self, now: datetime) -> bool:
        return within(now, self.effective_from, self.effective_until)


class Rule(Matching):
    key: Key


class Finder(Model):
    """A way to find people."""

    selector: Literal[
        "MEMBERSHIP",
        "ROLE",
        "GROUP",
        "MANAGER",
        "MANAGER_CHAIN",
        "COST_CENTER_OWNER",
        "PARENT_COST_CENTER_OWNER",
        "LOOKUP",
    ]
    member_ref: Ref | None = None
    role_key: Key | None = None
    group_ref: Ref | None = None
    lookup: Key | None = None
    maximum_amount: Limit | None = None
    """Above this, the selector finds nobody."""
    require_authority: StrictBool = False

    def __str__(self) -> str:
        return " ".join(filter(None, (self.selector, self.member_ref, self.role_key, self.group_ref, self.lookup)))


class Selector(Finder):
    required: StrictBool = True
    """An optional selector's tasks advise, and lapse when the step ends."""
    fallbacks: Annotated[tuple[Finder, ...], Field(max_length=10)] = ()
    """Tried in order when the selector leaves nobody."""


class Deadline(Model):
    basis: Literal["ACTIVATED_AT", "DOCUMENT_DUE_DATE", "PAYROLL_DATE", "PERIOD_END"]
    after: Duration | None = None
    before: Duration | None = None
    working_days: StrictBool = False
    """Whether the duration's days skip the legal entity's weekends and holidays."""


class Precondition(Model):
    code: ProblemCode
    message: Name
    labels: Labels | None = None
    when: Condition | None = None
    require: Condition


class Escalation(Model):
    after: Duration
    """Timed from the step's activation."""
    working_days: StrictBool = False
    action: Literal["REMIND", "ADD_APPROVER", "REASSIGN", "RETURN_TO_OWNER", "APPROVE"]
    to: Selector | None = None


class Step(Model):
    key: Key
    purpose: Name
    labels: Labels | None = None
    mode: Mode
    quorum: Annotated[StrictInt, Field(ge=1, le=MAXIMUM_TASKS)] | None = None
    assignees: Annotated[tuple[Selector, ...], Field(min_length=1, max_length=MAXIMUM_TASKS)]
    include_when: Condition | None = None
    deadline: Deadline | None = None
    separation: Separation = Separation()
    require_authority: StrictBool = False
    """Everyone asked needs a grant that covers the amount."""
    require_comment: StrictBool = False
    preconditions: Annotated[tuple[Precondition, ...], Field(max_length=50)] = ()
    """While one fails, the step can be rejected but not approved."""
    escalation: Annotated[tuple[Escalation, ...], Field(max_length=10)] = ()
    correctable_fields: Annotated[tuple[Name, ...], Field(max_length=50)] = ()
    """What this step's approvers may correct."""


class LookupResult(Model):
    assignee: Finder | None = None
    value: Name | None = None


class LookupRow(LookupResult):
    match: Annotated[tuple[Name | None, ...], Field(min_length=1, max_length=5)]
    """One value for each field of `by`; null matches anything."""


class Lookup(Model):
    """A table from facts to a selector or a value. The first row that matches wins."""

    by: Annotated[tuple[Name, ...], Field(min_length=1, max_length=5)]
    rows: Annotated[tuple[LookupRow, ...], Field(max_length=5000)]
    default: LookupResult | None = None


class OutcomeAttribute(Model):
    """A fixed value, or the value of a lookup."""

    value: Name | None = None
    lookup: Key | None = None


class Cap(Model):
    maximum_amount: Limit


class Notifications(Model):
    initial: Literal["IMMEDIATE", "DIGEST", "NONE"] = "IMMEDIATE"
    reminders: Annotated[tuple[Duration, ...], Field(max_length=10)] = ()
    digest_eligible: StrictBool = False


class Expectation(Model):
    """Only what is given is compared."""

    refusal: ProblemCode | None = None
    template_key: Key | None = None
    rule_key: Key | None = None
    automatic: StrictBool | None = None
    steps: tuple[Key, ...] | None = None
    approvers: dict[Key, tuple[Ref, ...]] | None = None
    """Member refs by step key, in any order."""
    outcome_attributes: dict[Key, Name] | None = None


class Example(Model):
    """A test case: a document, and what should happen to it."""

    name: Name
    document_type: Code | None = None
    """By default the template's first."""
    content: dict[str, Any]
    submitter_ref: Ref
    at: Instant | None = None
    """The time of submission; by default now."""
    expect: Expectation


class Template(Model):
    schema_version: Literal["workflow-template/1"]
    template_key: Key
    display_name: Name | None = None
    description: Text | None = None
    labels: Labels | None = None
    document_types: Annotated[tuple[Code, ...], Field(min_length=1, max_length=50)]
    matching: Matching | None = None
    rules: Annotated[tuple[Rule, ...], Field(max_length=200)] = ()
    """In place of `matching`. A template with neither serves only as a fallback."""
    preconditions: Annotated[tuple[Precondition, ...], Field(max_length=50)] = ()
    require_attachment: StrictBool = False
    lookups: Annotated[dict[Key, Lookup], Field(max_length=50)] = {}
    steps: Annotated[tuple[Step, ...], Field(max_length=MAXIMUM_STEPS)]
    skip_repeated_approver: StrictBool = False
    """Someone who approved a step is not asked again in the very next one."""
    auto_approve: Cap | None = None
    """A document to which no step applies is approved at once, up to this amount."""
    outcome_attributes: Annotated[dict[Key, OutcomeAttribute], Field(max_length=20)] = {}
    bulk: Cap | None = None
    employee_acknowledgement: StrictBool = False
    notifications: Notifications | None = None
    tests: Annotated[tuple[Example, ...], Field(max_length=500)] = ()

    @property
    def keyed_rules(self) -> dict[str, Matching]:
        return {MATCHING: self.matching} if self.matching else {rule.key: rule for rule in self.rules}
