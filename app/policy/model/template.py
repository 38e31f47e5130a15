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
from app.policy.model.facts import DOCUMENT_FACTS, LINE_FACTS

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
# Editors offer the examples as completions. They are no enum, because attributes and lookups add facts.
FactName = Annotated[Name, Field(examples=list(DOCUMENT_FACTS | LINE_FACTS))]


class Condition(Model):
    """Holds when every part that is given holds."""

    all: Annotated[tuple["Condition", ...], Field(max_length=200)] | None = None
    """Every one of these holds."""
    any: Annotated[tuple["Condition", ...], Field(min_length=1, max_length=200)] | None = None
    """At least one of these holds."""
    not_: "Condition | None" = Field(default=None, alias="not")
    """This does not hold."""
    any_line: "Condition | None" = None
    """This holds for at least one line. It tests a line's facts."""
    all_lines: "Condition | None" = None
    """This holds for every line. It tests a line's facts."""
    field: FactName | None = None
    """The fact to test: a built-in one, `attributes.<name>` or `lookups.<name>`."""
    operator: Operator | None = None
    """Amounts, numbers and dates take all. Of a list, EQ and IN ask whether it includes the value."""
    value: Any = None
    """A list for IN and NOT_IN. Amounts are decimal strings."""
    currency: Currency | None = None
    """The currency of an amount. Zero needs none."""


class Matching(Condition):
    """Which documents the template is for. Without a condition, all of its types. A test of a missing fact fails."""

    priority: Annotated[StrictInt, Field(ge=-1_000_000, le=1_000_000)] = 0
    """The highest wins. A tie between templates refuses the submission."""
    effective_from: Instant | None = None
    """The rule matches from this moment, by the server's clock."""
    effective_until: Instant | None = None
    """The rule no longer matches from this moment."""

    def in_effect(self, now: datetime) -> bool:
        return within(now, self.effective_from, self.effective_until)


class Rule(Matching):
    """One of several ways in which a template matches."""

    key: Key
    """Names the rule in plans and test cases."""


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
    """MANAGER is the employee's, else the submitter's. MANAGER_CHAIN goes up until someone's authority suffices."""
    member_ref: Ref | None = None
    """For MEMBERSHIP: the member."""
    role_key: Key | None = None
    """For ROLE: everyone who holds it for the document's legal entity."""
    group_ref: Ref | None = None
    """For GROUP: everyone in it."""
    lookup: Key | None = None
    """For LOOKUP: the table whose matching row gives the selector."""
    maximum_amount: Limit | None = None
    """Above this, the selector finds nobody. Its fallbacks have their own limits."""
    require_authority: StrictBool = False
    """Only people with a grant that covers the amount. It also binds the selector's fallbacks."""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.selector, self.member_ref, self.role_key, self.group_ref, self.lookup)))


class Selector(Finder):
    """Whom a step asks. If a required selector and its fallbacks leave nobody, the submission is refused."""

    required: StrictBool = True
    """An optional selector's tasks advise, and lapse when the step ends."""
    fallbacks: Annotated[tuple[Finder, ...], Field(max_length=10)] = ()
    """Tried in order when the selector leaves nobody."""


class Deadline(Model):
    """When a step is due, in the legal entity's time zone."""

    basis: Literal["ACTIVATED_AT", "DOCUMENT_DUE_DATE", "PAYROLL_DATE", "PERIOD_END"]
    """What it counts from. A date means the end of that day; if it is past or absent, the step gets one working day."""
    after: Duration | None = None
    """An ISO 8601 duration, such as P2D or PT4H."""
    before: Duration | None = None
    """In place of `after`, for a deadline ahead of a date."""
    working_days: StrictBool = False
    """Whether the duration's days skip the legal entity's weekends and holidays."""


class Precondition(Model):
    """Something a document must meet."""

    code: ProblemCode
    """The code of the refusal."""
    message: Name
    """What the person is told."""
    labels: Labels | None = None
    """The message, by language."""
    when: Condition | None = None
    """The precondition applies unless this is false. A missing fact does not switch it off."""
    require: Condition
    """What must hold. A missing fact fails it."""


class Escalation(Model):
    """What happens, once, to a step that is still open."""

    after: Duration
    """Timed from the step's activation."""
    working_days: StrictBool = False
    """Whether the duration's days skip the legal entity's weekends and holidays."""
    action: Literal["REMIND", "ADD_APPROVER", "REASSIGN", "RETURN_TO_OWNER", "APPROVE"]
    """APPROVE needs the template's `autoApprove` cap."""
    to: Selector | None = None
    """For ADD_APPROVER and REASSIGN."""


class Step(Model):
    """One stage of an approval."""

    key: Key
    """Names the step in plans, events and test cases."""
    purpose: Name
    """What its approvers attest, such as AUTHORIZE_BUDGET."""
    labels: Labels | None = None
    """The step's name, by language."""
    mode: Mode
    """SEQUENTIAL_ONE must find exactly one person. ALL_OF needs all, ANY_OF the first, and QUORUM `quorum` of them."""
    quorum: Annotated[StrictInt, Field(ge=1, le=MAXIMUM_TASKS)] | None = None
    """For QUORUM: how many must approve."""
    assignees: Annotated[tuple[Selector, ...], Field(min_length=1, max_length=MAXIMUM_TASKS)]
    """Whom to ask. Someone who is found twice gets one task."""
    include_when: Condition | None = None
    """The step applies only if this holds. A missing fact refuses the submission, unless EXISTS guards the test."""
    deadline: Deadline | None = None
    """When the step is due."""
    separation: Separation = Separation()
    """Who may not approve this step."""
    require_authority: StrictBool = False
    """Everyone asked needs a grant that covers the amount."""
    require_comment: StrictBool = False
    """Each approval needs a comment."""
    preconditions: Annotated[tuple[Precondition, ...], Field(max_length=50)] = ()
    """While one fails, the step can be rejected but not approved."""
    escalation: Annotated[tuple[Escalation, ...], Field(max_length=10)] = ()
    """What happens while the step stays open."""
    correctable_fields: Annotated[tuple[Name, ...], Field(max_length=50)] = ()
    """What this step's approvers may correct."""


class LookupResult(Model):
    """What a lookup gives: a selector, a value or both."""

    assignee: Finder | None = None
    """For the selector LOOKUP."""
    value: Name | None = None
    """For an outcome attribute, and for conditions as `lookups.<name>`."""


class LookupRow(LookupResult):
    """What a lookup gives for some values of its facts."""

    match: Annotated[tuple[Name | None, ...], Field(min_length=1, max_length=5)]
    """One value for each field of `by`; null matches anything."""


class Lookup(Model):
    """A table from facts to a selector or a value. The first row that matches wins."""

    by: Annotated[tuple[Name, ...], Field(min_length=1, max_length=5)]
    """Text facts of the document, such as costCenterRef."""
    rows: Annotated[tuple[LookupRow, ...], Field(max_length=5000)]
    """Tried in order."""
    default: LookupResult | None = None
    """For a document that no row matches."""


class OutcomeAttribute(Model):
    """A fixed value, or the value of a lookup."""

    value: Name | None = None
    """The same for every document."""
    lookup: Key | None = None
    """A lookup of this template. A document that it has no value for is refused."""


class Cap(Model):
    """An opt-in that holds up to an amount."""

    maximum_amount: Limit
    """Inclusive."""


class Notifications(Model):
    """How approvers hear of their tasks."""

    initial: Literal["IMMEDIATE", "DIGEST", "NONE"] = "IMMEDIATE"
    """How they are told of a new task."""
    reminders: Annotated[tuple[Duration, ...], Field(max_length=10)] = ()
    """When to remind them, timed from the step's activation."""
    digest_eligible: StrictBool = False
    """Whether the tasks may be gathered in a digest."""


class Expectation(Model):
    """Only what is given is compared."""

    refusal: ProblemCode | None = None
    """The code that the submission is refused with."""
    template_key: Key | None = None
    """The template that is selected."""
    rule_key: Key | None = None
    """The rule that selects it."""
    automatic: StrictBool | None = None
    """Whether it is approved without anyone being asked."""
    steps: tuple[Key, ...] | None = None
    """Every step of the plan, in order."""
    approvers: dict[Key, tuple[Ref, ...]] | None = None
    """Member refs by step key, in any order."""
    outcome_attributes: dict[Key, Name] | None = None
    """Their values, by name."""


class Example(Model):
    """A test case: a document, and what should happen to it."""

    name: Name
    """What the case shows."""
    document_type: Code | None = None
    """By default the template's first."""
    content: dict[str, Any]
    """The document's `content`."""
    submitter_ref: Ref
    """The member who submits it."""
    at: Instant | None = None
    """The time of submission; by default now."""
    expect: Expectation
    """What should happen."""


class Template(Model):
    """Which documents need whose approval."""

    schema_version: Literal["workflow-template/1"]
    """The version of this language."""
    template_key: Key
    """Stays the same across the template's versions."""
    display_name: Name | None = None
    """The template's name, for people."""
    description: Text | None = None
    """What it is for."""
    labels: Labels | None = None
    """Its name, by language."""
    document_types: Annotated[tuple[Code, ...], Field(min_length=1, max_length=50)]
    """Built-in types such as SUPPLIER_INVOICE, or the tenant's own."""
    matching: Matching | None = None
    """The template's one rule."""
    rules: Annotated[tuple[Rule, ...], Field(max_length=200)] = ()
    """In place of `matching`. A template with neither serves only as a fallback."""
    preconditions: Annotated[tuple[Precondition, ...], Field(max_length=50)] = ()
    """While one fails, the document cannot be submitted."""
    require_attachment: StrictBool = False
    """A document without a file cannot be submitted."""
    lookups: Annotated[dict[Key, Lookup], Field(max_length=50)] = {}
    """Tables from facts to selectors or values, by name."""
    steps: Annotated[tuple[Step, ...], Field(max_length=MAXIMUM_STEPS)]
    """They run one after another."""
    skip_repeated_approver: StrictBool = False
    """Someone who approved a step is not asked again in the very next one."""
    auto_approve: Cap | None = None
    """A document to which no step applies is approved at once, up to this amount."""
    outcome_attributes: Annotated[dict[Key, OutcomeAttribute], Field(max_length=20)] = {}
    """Frozen at submission, and sent with the approval."""
    bulk: Cap | None = None
    """Tasks may be approved several at a time, up to this amount each."""
    employee_acknowledgement: StrictBool = False
    """The employee is asked to acknowledge an approved payslip."""
    notifications: Notifications | None = None
    """How approvers hear of their tasks."""
    tests: Annotated[tuple[Example, ...], Field(max_length=500)] = ()
    """Test cases, which `attestary policy test` runs."""

    @property
    def keyed_rules(self) -> dict[str, Matching]:
        return {MATCHING: self.matching} if self.matching else {rule.key: rule for rule in self.rules}
