"""Who would approve a document, and why. The real compiler answers, and nothing is stored."""

from collections.abc import Iterable
from datetime import date, datetime
from uuid import UUID

from app.analysis.model import Scenario, Simulation
from app.authz.model import Parties
from app.compiler.errors import CannotRoute
from app.compiler.model import Submission
from app.compiler.rules.deadlines import local_day
from app.compiler.rules.plan import RatesOn, compile_plan, explain_rules
from app.directory.model.entries import Member
from app.directory.model.rates import RateTable
from app.directory.model.roster import Roster
from app.kernel.canonical import Json
from app.kernel.model import suggestion
from app.kernel.refusal import FieldError, Invalid, require_valid
from app.policy.model.content import Content
from app.policy.model.document_type import DocumentType
from app.policy.model.policy import Policy
from app.policy.rules.content import read_content, type_named

# Stands for the document, the version and the run that a simulation does not have.
_NOTHING = UUID(int=0)


def simulate(
    policy: Policy,
    roster: Roster,
    rates_on: RatesOn,
    now: datetime,
    *,
    document_type: str,
    content: Json,
    submitter_ref: str,
    at: datetime | None = None,
    flags: Iterable[str] = (),
) -> Simulation:
    """Raises `Invalid` for what could not even be drafted. `at` is the time of submission, by default now.

    The submitter needs no role, because an integration can submit for any active member, with the same result.
    """
    kind, moment = type_named(policy, document_type), at or now
    faults = _submitter_faults(roster, submitter_ref, moment)
    try:
        read = read_content(content, kind, roster)
    except Invalid as invalid:
        raise Invalid(errors=[*faults, *invalid.errors]) from None
    require_valid(faults)
    submission = submission_by(roster.members[submitter_ref], kind, read, roster, moment, flags)
    rates = known_rates(rates_on, local_day(now, roster.entities[read.legal_entity_ref].time_zone))
    rules = tuple(explain_rules(policy, submission, roster, rates))
    try:
        return Simulation(compile_plan(policy, submission, roster, rates), None, rules)
    except CannotRoute as refusal:
        return Simulation(None, refusal, rules)


def play(policy: Policy, roster: Roster, rates_on: RatesOn, now: datetime, scenario: Scenario) -> Simulation:
    return simulate(
        policy,
        roster,
        rates_on,
        now,
        document_type=scenario.document_type,
        content=scenario.content,
        submitter_ref=scenario.submitter_ref,
        at=scenario.at,
        flags=scenario.flags or (),
    )


def submission_by(
    submitter: Member, kind: DocumentType, content: Content, roster: Roster, now: datetime, flags: Iterable[str] = ()
) -> Submission:
    """As if one member had created, owned, coded and submitted the document, with its file attached."""
    employee = roster.by_employee_ref[content.employee_ref] if content.employee_ref else submitter
    return Submission(
        tenant_id=roster.tenant.id,
        workflow_id=_NOTHING,
        document_id=_NOTHING,
        version_id=_NOTHING,
        version_no=1,
        content_sha256=bytes(32),
        kind=kind,
        content=content,
        clearance=kind.clearance_for(is_payroll=content.is_payroll),
        concerns=employee.membership_id,
        parties=Parties(
            interested=frozenset({submitter.membership_id, employee.membership_id}),
            coders=frozenset({submitter.membership_id} if content.coding() else ()),
        ),
        now=now,
        salt="",
        flags=tuple(sorted({str(flag) for flag in (*flags, *content.reported_flags)})),
        attachment_count=1,
    )


def known_rates(rates_on: RatesOn, today: date) -> RatesOn:
    """A later day has no rates yet, so today's stand in for them."""

    def rates(day: date) -> RateTable:
        return rates_on(min(day, today))

    return rates


def _submitter_faults(roster: Roster, ref: str, now: datetime) -> list[FieldError]:
    if ref in roster.members and roster.is_active(roster.members[ref], now):
        return []
    hint = "" if ref in roster.members else suggestion(ref, roster.members)
    return [FieldError("/submitterRef", "unknown-reference", f"There is no active member {ref!r}.{hint}")]
