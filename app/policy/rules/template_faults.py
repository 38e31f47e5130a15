"""Reading a template. Each part is checked by itself, so one broken part hides no fault in another."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from pydantic import BaseModel

from app.kernel.duration import span_of
from app.kernel.model import suggestion, try_parse
from app.kernel.refusal import FieldError, Invalid, pointer
from app.policy.model import template as language
from app.policy.model.content import CONTENT_FIELDS, Line
from app.policy.model.document_type import PAYMENT_PROPOSAL, PAYSLIP, DocumentType
from app.policy.model.facts import DOCUMENT_FACTS, Kind, attribute_facts
from app.policy.model.template import Condition, Finder, Template
from app.policy.rules.condition_faults import condition_faults

M = TypeVar("M", bound=BaseModel)

_ARGUMENTS = {"MEMBERSHIP": "memberRef", "ROLE": "roleKey", "GROUP": "groupRef", "LOOKUP": "lookup"}
CORRECTABLE = (*CONTENT_FIELDS, *(f"lines.{field.alias}" for field in Line.model_fields.values()))


def read_template(raw: object, types: Mapping[str, DocumentType], at: str = "") -> Template:
    template, errors = try_parse(Template, raw, at)
    if isinstance(raw, dict):
        errors += [error.under(at) for error in _Checker(raw, types).faults()]
    if template is None or errors:
        raise Invalid("The template has faults. Correct each of them and send it again.", errors=errors)
    return template


def _members(raw: Any, name: str, at: str) -> Iterator[tuple[str, Any]]:
    """The entries of a list or an object under `name`, each with its pointer."""
    found = raw.get(name) if isinstance(raw, dict) else None
    entries = found.items() if isinstance(found, dict) else enumerate(found) if isinstance(found, list) else ()
    for key, entry in entries:
        yield at + pointer(name, key), entry


def _sound(model: type[M], raw: object) -> M | None:
    return None if raw is None else try_parse(model, raw)[0]


def _repeats(entries: Iterator[tuple[str, Any]], name: str) -> Iterator[FieldError]:
    seen = set()
    for at, entry in entries:
        if isinstance(entry, dict) and isinstance(key := entry.get(name), str):
            if key in seen:
                yield FieldError(f"{at}/{name}", "duplicate", f"{key!r} is used twice. Give each its own {name}.")
            seen.add(key)


class _Checker:
    def __init__(self, raw: dict[str, Any], types: Mapping[str, DocumentType]) -> None:
        self.raw = raw
        self.types = types
        self.type_keys = [key for _, key in _members(raw, "documentTypes", "") if isinstance(key, str)]
        self.lookups = raw["lookups"] if isinstance(raw.get("lookups"), dict) else {}
        self.own_facts = dict(DOCUMENT_FACTS)
        self.clashes: list[str] = []
        for key in self.type_keys:
            for name, kind in attribute_facts(types[key].definition).items() if key in types else ():
                if self.own_facts.setdefault(name, kind) is not kind:
                    self.clashes.append(name)
        self.kinds = self.own_facts | {f"lookups.{name}": Kind.TEXT for name in self.lookups}

    def faults(self) -> Iterator[FieldError]:
        yield from self._header()
        yield from self._rules()
        yield from self._preconditions(self.raw, "")
        for at, raw in _members(self.raw, "lookups", ""):
            if lookup := _sound(language.Lookup, raw):
                yield from self._lookup(lookup, at)
        yield from _repeats(_members(self.raw, "steps", ""), "key")
        for at, raw in _members(self.raw, "steps", ""):
            if isinstance(raw, dict):
                yield from self._step(raw, at)
        for at, raw in _members(self.raw, "outcomeAttributes", ""):
            if attribute := _sound(language.OutcomeAttribute, raw):
                if (attribute.value is None) == (attribute.lookup is None):
                    yield FieldError(at, "one-of", "Give either a value or a lookup.")
                yield from self._lookup_use(attribute.lookup, "value", at)
        yield from _repeats(_members(self.raw, "tests", ""), "name")
        for at, raw in _members(self.raw, "tests", ""):
            if (example := _sound(language.Example, raw)) and not example.expect.to_json():
                yield FieldError(
                    f"{at}/expect", "empty-expectation", "Say what should happen, or the test cannot fail."
                )

    def _header(self) -> Iterator[FieldError]:
        for at, key in _members(self.raw, "documentTypes", ""):
            if isinstance(key, str) and key not in self.types:
                yield FieldError(at, "unknown-document-type", f"There is no type {key!r}.{suggestion(key, self.types)}")
        for name in self.clashes:
            message = f"These types disagree on what {name} is. Give each a template of its own."
            yield FieldError("/documentTypes", "conflicting-fact", message)
        if self.raw.get("steps") == [] and not self.raw.get("autoApprove"):
            yield FieldError("/steps", "no-steps", "Add a step, or opt into automatic approval with autoApprove.")
        if self.raw.get("autoApprove") and {PAYSLIP, PAYMENT_PROPOSAL} & set(self.type_keys):
            yield FieldError("/autoApprove", "never-automatic", "Payslips and payment proposals always need a person.")
        if self.raw.get("employeeAcknowledgement") is True and set(self.type_keys) != {PAYSLIP}:
            yield FieldError("/employeeAcknowledgement", "payslips-only", "Only payslips are acknowledged.")

    def _rules(self) -> Iterator[FieldError]:
        if self.raw.get("matching") is not None and self.raw.get("rules"):
            yield FieldError("/rules", "one-of", "A template has either matching or rules.")
        yield from _repeats(_members(self.raw, "rules", ""), "key")
        rules: list[tuple[str, language.Matching | None]]
        rules = [(at, _sound(language.Rule, raw)) for at, raw in _members(self.raw, "rules", "")]
        for at, rule in [("/matching", _sound(language.Matching, self.raw.get("matching"))), *rules]:
            if rule:
                yield from condition_faults(rule, at, self.kinds, may_be_empty=True)
                if rule.effective_from and rule.effective_until and rule.effective_until <= rule.effective_from:
                    yield FieldError(f"{at}/effectiveUntil", "empty-window", "This must be later than effectiveFrom.")

    def _condition(self, raw: Any, name: str, at: str) -> Iterator[FieldError]:
        if isinstance(raw, dict) and (condition := _sound(Condition, raw.get(name))):
            yield from condition_faults(condition, f"{at}/{name}", self.kinds)

    def _preconditions(self, raw: Any, at: str) -> Iterator[FieldError]:
        for place, precondition in _members(raw, "preconditions", at):
            yield from self._condition(precondition, "when", place)
            yield from self._condition(precondition, "require", place)

    def _lookup(self, lookup: language.Lookup, at: str) -> Iterator[FieldError]:
        for index, name in enumerate(lookup.by):
            if self.own_facts.get(name) is not Kind.TEXT:
                message = f"A lookup goes by text facts of the document.{suggestion(name, self.own_facts)}"
                yield FieldError(f"{at}/by/{index}", "unknown-fact", message)
        results: dict[str, language.LookupResult] = {f"{at}/rows/{n}": row for n, row in enumerate(lookup.rows)}
        for place, result in (results | ({f"{at}/default": lookup.default} if lookup.default else {})).items():
            if isinstance(result, language.LookupRow) and len(result.match) != len(lookup.by):
                yield FieldError(
                    f"{place}/match", "wrong-length", f"Give {len(lookup.by)} values, one per field of by."
                )
            if result.assignee and result.assignee.selector == "LOOKUP":
                yield FieldError(f"{place}/assignee/selector", "nested-lookup", "A lookup cannot lead to another.")
            elif result.assignee:
                yield from self._finder(result.assignee, f"{place}/assignee")
            elif result.value is None:
                yield FieldError(place, "required", "Give an assignee, a value or both.")

    def _lookup_use(self, name: str | None, column: str, at: str) -> Iterator[FieldError]:
        if name and name not in self.lookups:
            yield FieldError(
                f"{at}/lookup", "unknown-lookup", f"There is no lookup {name!r}.{suggestion(name, self.lookups)}"
            )
        elif lookup := _sound(language.Lookup, self.lookups.get(name)):
            results = filter(None, (*lookup.rows, lookup.default))
            if any(getattr(result, column) is None for result in results):
                yield FieldError(
                    f"{at}/lookup", "wrong-lookup", f"Every row of {name!r} needs its {column} for this use."
                )

    def _finder(self, finder: Finder, at: str) -> Iterator[FieldError]:
        given = finder.to_json()
        for selector, name in _ARGUMENTS.items():
            if finder.selector == selector and name not in given:
                yield FieldError(f"{at}/{name}", "required", f"The selector {selector} needs {name}.")
            elif finder.selector != selector and name in given:
                yield FieldError(f"{at}/{name}", "unexpected-field", f"Only the selector {selector} takes {name}.")
        yield from self._lookup_use(finder.lookup, "assignee", at)
        for index, fallback in enumerate(getattr(finder, "fallbacks", ())):
            yield from self._finder(fallback, f"{at}/fallbacks/{index}")

    def _step(self, raw: dict[str, Any], at: str) -> Iterator[FieldError]:
        yield from self._condition(raw, "includeWhen", at)
        yield from self._preconditions(raw, at)
        selectors = [(place, _sound(language.Selector, entry)) for place, entry in _members(raw, "assignees", at)]
        for place, selector in selectors:
            yield from self._finder(selector, place) if selector else ()
        if selectors and all(selector and not selector.required for _, selector in selectors):
            yield FieldError(f"{at}/assignees", "nobody-required", "A step needs at least one required selector.")
        if (raw.get("mode") == "QUORUM") != (raw.get("quorum") is not None):
            yield FieldError(
                f"{at}/quorum", "quorum-mismatch", "The mode QUORUM needs a quorum, and no other takes one."
            )
        if deadline := _sound(language.Deadline, raw.get("deadline")):
            yield from _deadline_faults(deadline, f"{at}/deadline")
        for place, entry in _members(raw, "escalation", at):
            if escalation := _sound(language.Escalation, entry):
                yield from self._escalation(escalation, place)
        for place, name in _members(raw, "correctableFields", at):
            if isinstance(name, str) and name not in CORRECTABLE:
                yield FieldError(place, "unknown-field", f"There is no field {name!r}.{suggestion(name, CORRECTABLE)}")

    def _escalation(self, escalation: language.Escalation, at: str) -> Iterator[FieldError]:
        if (escalation.action in ("ADD_APPROVER", "REASSIGN")) != (escalation.to is not None):
            yield FieldError(
                f"{at}/to", "target-mismatch", "ADD_APPROVER and REASSIGN need `to`; no other action takes it."
            )
        if escalation.action == "APPROVE" and not self.raw.get("autoApprove"):
            yield FieldError(f"{at}/action", "needs-cap", "Approval on timeout needs the template's autoApprove cap.")
        if escalation.to:
            yield from self._finder(escalation.to, f"{at}/to")


def _deadline_faults(deadline: language.Deadline, at: str) -> Iterator[FieldError]:
    span = span_of(deadline.after or deadline.before or "P0D")
    if deadline.after and deadline.before:
        yield FieldError(f"{at}/before", "one-of", "Give either after or before.")
    elif deadline.basis == "ACTIVATED_AT" and not (deadline.after and (span.days or span.time > timedelta(0))):
        yield FieldError(f"{at}/after", "required", 'A deadline from activation lies after it, such as "P2D".')
    elif deadline.working_days and not span.days:
        yield FieldError(f"{at}/workingDays", "no-days", 'Working days are counted in days, such as "P2D".')
