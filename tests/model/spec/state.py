"""What the model remembers. Amounts are whole SEK, and time is seconds since the tenant was made.

`id` is the service's name for a thing. The driver fills it in, and no rule reads it.
"""

from dataclasses import dataclass, field

from tests.model.spec.policies import INVOICE, PAYROLL_POLICY, PAYSLIP, Policy, Selector, StepRule

LIVE = ("IN_REVIEW", "PAUSED")
SECOND_OPERATOR_ABOVE = 10_000


class Refused(Exception):
    def __init__(self, status, why):
        super().__init__(status, why)
        self.status, self.why = status, why


def need(condition, status, why):
    if not condition:
        raise Refused(status, why)


def thing(cls):
    """Equal only to itself."""
    return dataclass(cls, eq=False, repr=False)


@thing
class Member:
    ref: str
    roles: set
    cleared: bool = False
    grant: int | None = None
    status: str = "ACTIVE"
    human: bool = True

    def __repr__(self):
        return self.ref

    @property
    def active(self):
        return self.status == "ACTIVE"


@dataclass(frozen=True)
class Content:
    amount: int
    center: str | None = None
    # The cost centre of a second line.
    split: str | None = None
    wording: str = "Cables"

    @property
    def centers(self):
        return list(dict.fromkeys(filter(None, (self.center, self.split))))


@thing
class Document:
    name: str
    kind: str
    creator: Member
    owner: Member
    employee: Member | None
    draft: Content | None
    # Whoever has created, owned or submitted it.
    sponsors: set
    coders: set
    # Those who see it for having had a part in it.
    involved: set
    sealed: Content | None = None
    version_no: int = 0
    state: str = "DRAFT"
    final: bool = False
    runs: list = field(default_factory=list)
    tag: int = 0
    id: str | None = None

    def __repr__(self):
        return self.name

    @property
    def interested(self):
        return self.sponsors | {self.employee} - {None}

    @property
    def restricted(self):
        return self.kind == PAYSLIP

    @property
    def run(self):
        return self.runs[-1] if self.runs else None


@thing
class Run:
    document: Document
    policy: Policy
    content: Content
    version_no: int
    steps: list = field(default_factory=list)
    # In the order they were made.
    tasks: list = field(default_factory=list)
    state: str = "IN_REVIEW"
    mode: str | None = None
    ended_at: int | None = None
    cases: list = field(default_factory=list)
    proofs: list = field(default_factory=list)
    override: "Override | None" = None
    acknowledgement: "Acknowledgement | None" = None
    comments: int = 0
    tag: int = 0
    id: str | None = None

    def __repr__(self):
        return f"{self.document}/run{self.document.runs.index(self) + 1}"

    @property
    def live(self):
        return self.state in LIVE

    @property
    def step(self):
        return next((step for step in self.steps if step.state == "ACTIVE"), None)

    @property
    def case(self):
        return self.cases[-1] if self.state == "PAUSED" else None

    @property
    def outstanding(self):
        return [task for task in self.tasks if task.open and task.required]


@thing
class Step:
    run: Run
    rule: StepRule
    needed: int = 0
    state: str = "PENDING"
    # When it began, moved on by each pause.
    since: int = 0
    fired: int = 0

    def __repr__(self):
        return self.rule.key

    @property
    def tasks(self):
        return [task for task in self.run.tasks if task.step is self]


@dataclass(frozen=True)
class Reason:
    """Why someone is asked. An added approver has no selector."""

    selector: Selector | None
    center: str | None = None
    # The step needs this very approval, beside what its mode asks for.
    essential: bool = False

    @property
    def counts(self):
        return not self.essential and self.selector.required


@thing
class Task:
    step: Step
    holder: Member
    reasons: list
    handed_over: bool = False
    state: str = "PENDING"
    decided_by: Member | None = None
    tag: int = 0
    id: str | None = None

    def __repr__(self):
        return f"{self.run}/{self.step}/{self.holder}"

    @property
    def run(self):
        return self.step.run

    @property
    def open(self):
        return self.state in ("PENDING", "ACTIONABLE")

    @property
    def essential(self):
        return any(reason.essential for reason in self.reasons)

    @property
    def counts(self):
        return any(reason.counts for reason in self.reasons)

    @property
    def required(self):
        return self.essential or self.counts

    @property
    def added(self):
        return any(reason.selector is None for reason in self.reasons)


@thing
class Case:
    run: Run
    opener: Member
    investigator: Member
    opened_at: int
    state: str = "OPEN"
    id: str | None = None

    def __repr__(self):
        return f"{self.run}/case{self.run.cases.index(self) + 1}"


@thing
class Delegation:
    delegator: Member
    delegate: Member
    start: int
    end: int
    kind: str | None
    center: str | None
    limit: int | None
    arranger: Member
    revoked: bool = False
    tag: int = 0
    id: str | None = None

    def __repr__(self):
        return f"{self.delegator}->{self.delegate}@{self.start}"


@thing
class Proof:
    run: Run
    operator: Member
    at: int
    used: bool = False
    id: str | None = None

    def __repr__(self):
        return f"{self.run}/proof{self.run.proofs.index(self) + 1}"


@thing
class Override:
    operators: list
    tasks: list
    at: int
    state: str = "AWAITING_CONFIRMATION"
    id: str | None = None


@thing
class Acknowledgement:
    state: str = "OPEN"
    tag: int = 0
    id: str | None = None


def staff():
    return [
        Member("erp", {"integration"}, human=False),
        Member("sam", {"submitter"}),
        Member("pia", {"submitter"}, cleared=True),
        Member("anna", {"reviewer", "submitter"}, grant=1000),
        Member("carl", {"reviewer"}),
        Member("bo", {"reviewer", "budget"}, grant=20_000),
        Member("cecilia", {"reviewer", "budget", "payroll"}, cleared=True),
        Member("fia", {"reviewer", "finance"}, grant=50_000),
        Member("filip", {"reviewer", "finance", "submitter"}, grant=20_000),
        Member("hanna", {"reviewer", "payroll"}, cleared=True),
        Member("wanda", {"workflow-admin", "reviewer", "submitter"}),
        Member("walter", {"workflow-admin"}, cleared=True),
        Member("otto", {"override-operator", "submitter"}, cleared=True, grant=50_000),
        Member("olga", {"override-operator", "auditor"}, grant=20_000),
    ]


class World:
    def __init__(self, policy):
        self.members = {member.ref: member for member in staff()}
        self.owners = {"cc-1": self.members["anna"], "cc-2": self.members["carl"], "cc-3": None}
        self.policies = {INVOICE: policy, PAYSLIP: PAYROLL_POLICY}
        self.documents, self.delegations, self.now = [], [], 0
        # What the command at hand has changed, and so whose tag is to rise.
        self.changed = set()

    @property
    def people(self):
        return list(self.members.values())

    @property
    def runs(self):
        return [run for document in self.documents for run in document.runs]

    def change(self, subject, **values):
        vars(subject).update(values)
        self.changed.add(subject)

    def commit(self, before):
        """However much a command does to something that was there `before`, its tag rises by one."""
        for subject in self.changed & before:
            subject.tag += 1
        self.changed = set()

    def everything(self):
        parts = (part for run in self.runs for part in (run, run.acknowledgement, *run.tasks))
        return {*self.documents, *self.delegations, *parts}
