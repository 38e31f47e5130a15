"""A template's parts in the reader's words. What the directory does not know is shown as it was written."""

from dataclasses import dataclass
from typing import Any

from babel import lists, units

from app.authz.model import Bar, Basis
from app.directory.model.roster import Roster
from app.kernel.duration import span_of
from app.policy.model.facts import DOCUMENT_FACTS, Kind
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.model.template import Condition, Deadline, Escalation, Finder, Template
from app.web import formats, language, words
from app.web.language import N_, _, ngettext

# Those that are no field of a document, or mean something else in a condition.
_FACTS = {
    "documentType": N_("Document type"),
    "costCenterRefs": N_("Cost centres"),
    "grossAmount": N_("Amount"),
    "employeeGroups": N_("The employee's groups"),
    "flags": N_("Flags"),
    "lines": N_("Lines"),
}
BARS = {
    Bar.INACTIVE: N_("{name} is not active."),
    Bar.NOT_HUMAN: N_("{name} is a service account."),
    Bar.NOT_REVIEWER: N_("{name} lacks the role reviewer."),
    Bar.NO_CLEARANCE: N_("{name} lacks the clearance."),
    Bar.RELATIONSHIP_ENDED: N_("{name} no longer has the position that the task was given for."),
    Bar.INTERESTED_PARTY: N_("{name} is a party to the document."),
    Bar.PRIOR_CODER: N_("{name} coded the document."),
    Bar.PRIOR_APPROVER: N_("{name} approves an earlier step."),
    Bar.ALREADY_COUNTED: N_("{name} has already decided in this step."),
    Bar.OVER_LIMIT: N_("{name} is limited to a lower amount."),
    Bar.NO_AUTHORITY: N_("{name} has no authority that covers the amount."),
    Bar.NO_RATE: N_("{name} has a limit in a currency without a rate."),
    Bar.HOLDER_BARRED: N_("{name} stands in for someone who may not decide."),
}
# Findings, and the refusals that they predict.
_PROBLEMS = {
    "no-matching-rule": N_("No rule matches"),
    "rule-tie": N_("Rules tie"),
    "no-eligible-approver": N_("Nobody can approve"),
    "ambiguous-approver": N_("Several people for a one-person step"),
    "no-applicable-step": N_("No step applies"),
    "missing-fact": N_("A fact is missing"),
    "no-exchange-rate": N_("No exchange rate"),
    "too-many-tasks": N_("Too many tasks"),
    "attachment-required": N_("A file is required"),
    "possible-duplicate": N_("Possible duplicate"),
    "one-person-route": N_("One person can approve alone"),
    "self-approval": N_("Someone can approve their own document"),
    "run-can-strand": N_("An approval can get stuck"),
    "shadowed-rule": N_("Another rule always comes first"),
    "rule-never-matches": N_("A rule never matches"),
    "impossible-preconditions": N_("The preconditions cannot be met"),
    "unused-template": N_("The template is not used"),
    "step-never-applies": N_("A step never applies"),
    "redundant-step": N_("A step adds nobody"),
    "unknown-name": N_("A name is not in the directory"),
    "depends-on-one-person": N_("A step has nobody to spare"),
    "analysis-incomplete": N_("The analysis is incomplete"),
    "template-test-failed": N_("A test case fails"),
}
_TESTS = {
    "EQ": N_("{fact} is {value}"),
    "NE": N_("{fact} is not {value}"),
    "IN": N_("{fact} is {value}"),
    "NOT_IN": N_("{fact} is none of {value}"),
    "GT": N_("{fact} is above {value}"),
    "GTE": N_("{fact} is at least {value}"),
    "LT": N_("{fact} is below {value}"),
    "LTE": N_("{fact} is at most {value}"),
}
_TESTS_OF = {
    Kind.DATE: {
        "GT": N_("{fact} is after {value}"),
        "GTE": N_("{fact} is on or after {value}"),
        "LT": N_("{fact} is before {value}"),
        "LTE": N_("{fact} is on or before {value}"),
    },
    Kind.SET: dict.fromkeys(("EQ", "IN"), N_("{fact} include {value}"))
    | dict.fromkeys(("NE", "NOT_IN"), N_("{fact} do not include {value}")),
}
_SELECTORS = {
    "ROLE": N_("Holders of the role {role}"),
    "GROUP": N_("Members of the group {group}"),
    "MANAGER": N_("The manager"),
    "MANAGER_CHAIN": N_("Managers upwards, until one has the authority"),
    "COST_CENTER_OWNER": N_("The cost centre's owner"),
    "PARENT_COST_CENTER_OWNER": N_("The owner of the cost centre above"),
    "LOOKUP": N_("Whoever the table {lookup} names"),
}
_BASES = {
    "MEMBERSHIP": N_("Named in the template"),
    "ADDED": N_("Added as an approver"),
    "ROLE": N_("Holds the role {role}"),
    "GROUP": N_("Is in the group {group}"),
    "MANAGER": N_("Manager of {report}"),
    "MANAGER_CHAIN": N_("In the line of managers above {report}"),
    "COST_CENTER_OWNER": N_("Owns the cost centre {center}"),
    "PARENT_COST_CENTER_OWNER": N_("Owns a cost centre above {center}"),
}
_MOMENTS = {
    "ACTIVATED_AT": N_("the step starts"),
    "DOCUMENT_DUE_DATE": N_("the document's due date"),
    "PAYROLL_DATE": N_("the payroll date"),
    "PERIOD_END": N_("the end of the period"),
}
_ESCALATIONS = {
    "REMIND": N_("After {time}: remind"),
    "ADD_APPROVER": N_("After {time}: add an approver ({who})"),
    "REASSIGN": N_("After {time}: reassign ({who})"),
    "RETURN_TO_OWNER": N_("After {time}: return to the owner"),
    "APPROVE": N_("After {time}: approve automatically"),
}


@dataclass(frozen=True, slots=True)
class Clause:
    text: str
    parts: tuple["Clause", ...] = ()


@dataclass(frozen=True, slots=True)
class Terms:
    roster: Roster
    policy: Policy

    def template(self, definition: Template) -> str:
        return words.labelled(definition.labels, definition.display_name or definition.template_key)

    def template_named(self, key: str) -> str:
        live = next(iter(self.policy.live.get(key, {}).values()), None)
        return self.template(live.definition) if live else key

    def step(self, step: Any) -> str:
        """Of a template or of a plan."""
        return words.step_name(step)

    def step_named(self, template_key: str | None, key: str, tried: TemplateVersion | None = None) -> str:
        """By its label in the version that is being tried, or else in a live one."""
        versions = [tried, *self.policy.live.get(template_key or "", {}).values()]
        steps = (
            step for each in versions if each and each.template_key == template_key for step in each.definition.steps
        )
        return next((self.step(step) for step in steps if step.key == key), words.spelled(key))

    def type(self, key: str) -> str:
        return words.type_name(self.policy.types, key)

    @property
    def types(self) -> list[tuple[str, str]]:
        return [(key, self.type(key)) for key in self.policy.types]

    def name(self, section: str, ref: str | None) -> str:
        entry = self.roster.sections[section].get(ref or "")
        return (entry.display_name if section == "members" else entry.name) if entry else ref or ""

    def choices(self, section: str, *, keeping: str | None = None) -> list[tuple[str, str]]:
        """The active entries, by name. Names can be shared, so each comes with its ref."""
        refs = (ref for ref, each in self.roster.sections[section].items() if each.status == "ACTIVE" or ref == keeping)
        return sorted(((ref, f"{self.name(section, ref)} ({ref})") for ref in refs), key=lambda p: p[1].casefold())

    def problem(self, code: str) -> str:
        return _(_PROBLEMS[code]) if code in _PROBLEMS else code

    def bar(self, bar: str, name: str) -> str:
        return _(BARS[Bar(bar)]).format(name=name)

    def fact(self, name: str) -> str:
        return _(_FACTS[name]) if name in _FACTS else words.field(name) if name in words.FIELDS else name

    def clauses(self, condition: Condition) -> tuple[Clause, ...]:
        """All of them must hold."""
        found = [Clause(self._test(condition))] if condition.field else []
        for inner in condition.all or ():
            found += self.clauses(inner)
        if condition.any:
            found.append(Clause(_("At least one of these holds:"), tuple(map(self._clause, condition.any))))
        if condition.not_:
            found.append(Clause(_("This does not hold:"), (self._clause(condition.not_),)))
        if condition.any_line:
            found.append(Clause(_("On at least one line:"), self.clauses(condition.any_line)))
        if condition.all_lines:
            found.append(Clause(_("On every line:"), self.clauses(condition.all_lines)))
        return tuple(found)

    def _clause(self, condition: Condition) -> Clause:
        found = self.clauses(condition)
        return found[0] if len(found) == 1 else Clause(_("All of these hold:") if found else _("Always"), found)

    def _test(self, test: Condition) -> str:
        field, operator = test.field or "", test.operator or "EQ"
        if operator == "EXISTS":
            return (_("{fact}: missing") if test.value is False else _("{fact}: given")).format(fact=self.fact(field))
        values = [self._value(test, each) for each in (test.value if isinstance(test.value, list) else [test.value])]
        sentence = (_TESTS | _TESTS_OF.get(DOCUMENT_FACTS.get(field, Kind.TEXT), {}))[operator]
        return _(sentence).format(fact=self.fact(field), value=lists.format_list(values, "or", language.current.get()))

    def _value(self, test: Condition, value: Any) -> str:
        if isinstance(value, bool):
            return _("true") if value else _("false")
        if test.currency:
            return formats.money(str(value), test.currency)
        match test.field:
            case "legalEntityRef":
                return self.name("legalEntities", value)
            case "costCenterRef" | "costCenterRefs" if value in self.roster.cost_centers:
                return f"{self.name('costCenters', value)} ({value})"
            case "documentType":
                return self.type(value)
            case "flags" if value in words.FLAGS:
                return words.flag(value)
        return str(value)

    def mode(self, mode: str, needed: int | None) -> str:
        if mode == "QUORUM":
            return ngettext("{count} approval is needed", "{count} approvals are needed", needed or 1).format(
                count=needed
            )
        return {
            "SEQUENTIAL_ONE": _("One person approves"),
            "ALL_OF": _("Everyone approves"),
            "ANY_OF": _("The first to decide settles it"),
        }[mode]

    def finder(self, finder: Finder) -> str:
        who = self.name("members", finder.member_ref)
        if finder.selector in _SELECTORS:
            sentence = _(_SELECTORS[finder.selector])
            who = sentence.format(role=finder.role_key, group=finder.group_ref, lookup=finder.lookup)
        return self._limited(who, finder)

    def basis(self, basis: Basis) -> str:
        why = _(_BASES[basis.selector]).format(
            role=basis.role_key,
            group=basis.group_ref,
            center=self.name("costCenters", basis.cost_center_ref),
            report=self.roster.by_id[basis.manager_of].display_name if basis.manager_of else "",
        )
        return self._limited(_("{why}, as a fallback").format(why=why) if basis.fallback_for else why, basis)

    def _limited(self, text: str, limits: Finder | Basis) -> str:
        if limits.maximum_amount:
            text = _("{who}, up to {amount}").format(who=text, amount=formats.money(limits.maximum_amount))
        return _("{who}, with authority for the amount").format(who=text) if limits.require_authority else text

    def length(self, duration: str, working_days: bool = False) -> str:
        """Exactly: a policy's deadline is not to be rounded."""
        span, locale = span_of(duration), language.current.get()
        minutes, seconds = divmod(int(span.time.total_seconds()), 60)
        counts = {"day": 0 if working_days else span.days, "hour": minutes // 60, "minute": minutes % 60}
        parts = [
            units.format_unit(count, f"duration-{unit}", locale=locale)
            for unit, count in (counts | {"second": seconds}).items()
            if count
        ]
        if working_days and span.days:
            parts.insert(0, ngettext("{count} working day", "{count} working days", span.days).format(count=span.days))
        return " ".join(parts) or units.format_unit(0, "duration-minute", locale=locale)

    def deadline(self, deadline: Deadline) -> str:
        moment, duration = _(_MOMENTS[deadline.basis]), deadline.before or deadline.after
        if duration is None:
            return _("Due at {moment}").format(moment=moment)
        sentence = _("Due {time} before {moment}") if deadline.before else _("Due {time} after {moment}")
        return sentence.format(time=self.length(duration, deadline.working_days), moment=moment)

    def escalation(self, escalation: Escalation) -> str:
        time, who = self.length(escalation.after, escalation.working_days), escalation.to
        return _(_ESCALATIONS[escalation.action]).format(time=time, who=self.finder(who) if who else "")
