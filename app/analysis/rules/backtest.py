"""Routing a past submission again under two policies, and telling how the routes differ."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime
from typing import Any, TypeVar

from app.analysis.backtest_model import BacktestTotals, Comparison, Route, RouteChange, RouteStep, Slice
from app.compiler.errors import CannotRoute
from app.compiler.model import PlannedStep, Submission
from app.compiler.rules.plan import RatesOn, compile_plan
from app.directory.model.entries import Windowed
from app.directory.model.rates import Conversion, Path, RateTable
from app.directory.model.roster import Roster
from app.policy.model.content import Content
from app.policy.model.document_type import DocumentType
from app.policy.model.facts import Kind, attribute_facts
from app.policy.model.policy import Policy

W = TypeVar("W", bound=Windowed)


def people_at(roster: Roster, now: datetime) -> Roster:
    """The people, roles and authority that hold now, as if they always had.

    The compiler judges windows by the submission's clock, which would leave out this month's new hire and bring back
    last year's stand-in.
    """
    members = {}
    for ref, member in roster.members.items():
        roles = tuple(_timeless(role) for role in member.roles if role.in_window(now))
        status = member.status if member.in_window(now) else "SUSPENDED"
        unchanged = (roles, status) == (member.roles, member.status)
        members[ref] = _timeless(member if unchanged else member.model_copy(update={"roles": roles, "status": status}))
    grants = {ref: _timeless(grant) for ref, grant in roster.grants.items() if grant.in_window(now)}
    return replace(roster, sections={**roster.sections, "members": members, "authority": grants})


def _timeless(entry: W) -> W:
    if entry.valid_from is None and entry.valid_until is None:
        return entry
    return entry.model_copy(update={"valid_from": None, "valid_until": None})


class RatesAsSubmitted(RateTable):
    """The rates that a submission froze, even if corrected since, and that day's stored rates for other pairs."""

    def __init__(self, frozen: Iterable[Conversion], stored: RatesOn, day: date) -> None:
        super().__init__((), day, 0)
        self._frozen = {(conversion.from_, conversion.to): conversion.legs for conversion in frozen}
        self._stored, self._day = stored, day

    def path(self, source: str, target: str) -> Path | None:
        return self._frozen.get((source, target)) or self._stored(self._day).path(source, target)


def as_read_by(kind: DocumentType, content: Content) -> Content:
    """Content that another version of its type checked. An attribute that has changed kind since counts as missing."""
    facts = attribute_facts(kind.definition)
    attributes = content.attributes or {}
    kept = {name: value for name, value in attributes.items() if _is_of(facts.get(f"attributes.{name}"), value)}
    return content if len(kept) == len(attributes) else content.model_copy(update={"attributes": kept})


def _is_of(kind: Kind | None, value: Any) -> bool:
    match kind:
        case Kind.TEXT:
            return isinstance(value, str)
        case Kind.NUMBER:
            return type(value) in (int, float)
        case Kind.BOOLEAN:
            return isinstance(value, bool)
        case Kind.SET:
            return isinstance(value, list) and all(isinstance(entry, str) for entry in value)
        case Kind.DATE:
            try:
                return bool(date.fromisoformat(value).isoformat() == value)
            except (TypeError, ValueError):
                return False
    return True


def compare(live: Policy, drafted: Policy, submission: Submission, roster: Roster, rates_on: RatesOn) -> Comparison:
    case = submission.kind.key, submission.content.legal_entity_ref
    before = _route(live, submission, roster, rates_on)
    untouched = live.candidates(*case) == drafted.candidates(*case)
    after = before if untouched else _route(drafted, submission, roster, rates_on)
    return Comparison(submission.document_id, submission.version_id, before, after)


def _route(policy: Policy, submission: Submission, roster: Roster, rates_on: RatesOn) -> Route:
    try:
        plan = compile_plan(policy, submission, roster, rates_on)
    except CannotRoute as refusal:
        facts = refusal.facts
        return Route(template_key=facts.get("templateKey"), refusal=refusal.code, refused_step_key=facts.get("stepKey"))
    return Route(
        template_key=plan.selection.template_key,
        version_no=plan.selection.template_version,
        rule_key=plan.selection.rule_key,
        steps=tuple(map(_step, plan.steps)),
        automatic=plan.automatic,
    )


def _step(step: PlannedStep) -> RouteStep:
    essential = [task for task in step.tasks if any(basis.essential for basis in task.bases)]
    also_counting = sum(any(basis.counts_for_mode for basis in task.bases) for task in essential)
    return RouteStep(
        key=step.key,
        approvers=frozenset(task.membership_id for task in step.tasks if task.required),
        advisers=frozenset(task.membership_id for task in step.tasks if not task.required),
        approvals_needed=len(essential) + max(0, step.approvals_needed - also_counting),
    )


def changes(live: Route, draft: Route) -> Iterator[RouteChange]:
    """Another version or rule of the same template is no change by itself: only what it does to the route is."""
    if live.refusal and draft.refusal:
        if (live.refusal, live.refused_step_key) != (draft.refusal, draft.refused_step_key):
            yield RouteChange.REFUSAL_CHANGED
        return
    if live.refusal or draft.refusal:
        yield RouteChange.NEWLY_ROUTABLE if live.refusal else RouteChange.NEWLY_REFUSED
        return
    before, after = {step.key: step for step in live.steps}, {step.key: step for step in draft.steps}
    kept = [(step, after[key]) for key, step in before.items() if key in after]
    found = {
        RouteChange.TEMPLATE_CHANGED: live.template_key != draft.template_key,
        RouteChange.NEWLY_AUTOMATIC: draft.automatic and not live.automatic,
        RouteChange.STEPS_ADDED: len(after) > len(kept),
        RouteChange.STEPS_REMOVED: len(before) > len(kept),
        RouteChange.STEPS_REORDERED: [old.key for old, _ in kept] != [key for key in after if key in before],
        RouteChange.APPROVERS_CHANGED: any(
            (old.approvers, old.advisers) != (new.approvers, new.advisers) for old, new in kept
        ),
        RouteChange.APPROVALS_NEEDED_CHANGED: any(old.approvals_needed != new.approvals_needed for old, new in kept),
    }
    yield from (change for change, happened in found.items() if happened)


def tally(so_far: BacktestTotals, comparisons: Iterable[Comparison]) -> Slice:
    by_change, changed = Counter(so_far.by_change), []
    compared, refused_by_both, last = so_far.compared, so_far.refused_by_both, None
    for each in comparisons:
        compared, last = compared + 1, each.document_id
        refused_by_both += bool(each.live.refusal and each.draft.refusal)
        if found := list(changes(each.live, each.draft)):
            by_change.update(found)
            changed.append(each)
    totals = BacktestTotals(
        compared=compared,
        unchanged=compared - so_far.changed - len(changed),
        changed=so_far.changed + len(changed),
        refused_by_both=refused_by_both,
        by_change=dict(by_change),
    )
    return Slice(totals, changed, last)
