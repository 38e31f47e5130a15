"""Reading a template. Each part is checked by itself, so one broken part hides no fault in another."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any, TypeVar, get_args

from pydantic import BaseModel

from app.kernel.duration import span_of
from app.kernel.model import suggestion, try_parse
from app.kernel.refusal import FieldError, Invalid, pointer
from app.policy.model import template as language
from app.policy.model.content import CONTENT_FIELDS, Line
from app.policy.model.document_type import PAYMENT_PROPOSAL, PAYSLIP, DocumentType
from app.policy.model.facts import DOCUMENT_FACTS, Kind, attribute_facts
from app.policy.model.template import Template
from app.policy.rules.condition_faults import condition_faults

M = TypeVar("M", bound=BaseModel)

_ARGUMENTS = {"MEMBERSHIP": "memberRef", "ROLE": "roleKey", "GROUP": "groupRef", "LOOKUP": "lookup"}
_SELECTORS = get_args(language.Finder.model_fields["selector"].annotation)
CORRECTABLE = (*CONTENT_FIELDS, *(f"lines.{field.alias}" for field in Line.model_fields.values()))


def read_template(raw: object, types: Mapping[str, DocumentType], at: str = "") -> Template:
    template, errors = try_parse(Template, raw, at)
    # A list whose only entries are faulty is also reported as too short, which it is not.
    holders = {error.pointer[:end] for error in errors for end, char in enumerate(error.pointer) if char == "/"}
    errors = [error for error in errors if not (error.code == "too-short" and error.pointer in holders)]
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


def _results(lookup: Any, at: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A lookup's rows and its default."""
    default = lookup.get("default") if isinstance(lookup, dict) else None
    entries = (*_members(lookup, "rows", at), (f"{at}/default", default))
    return ((place, entry) for place, entry in entries if isinstance(entry, dict))


def _gives(lookup: Any, column: str) -> set[bool]:
    """For each of a lookup's results, whether it has the column."""
    return {result.get(column) is not None for _, result in _results(lookup, "")}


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
        self.gives = {
            column: {name: _gives(lookup, column) for name, lookup in self.lookups.items()}
            for column in ("value", "assignee")
        }
        valued = (name for name, given in self.gives["value"].items() if given != {False})
        self.kinds = self.own_facts | {f"lookups.{name}": Kind.TEXT for name in valued}

    def faults(self) -> Iterator[FieldError]:
        yield from self._header()
        yield from self._rules()
        yield from self._preconditions(self.raw, "")
        for at, raw in _members(self.raw, "lookups", ""):
            if isinstance(raw, dict):
                yield from self._lookup(raw, at)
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
            expected = raw.get("expect") if isinstance(raw, dict) else None
            if isinstance(expected, dict) and all(value in (None, {}) for value in expected.values()):
                message = "Say what should happen, or the test cannot fail."
                yield FieldError(f"{at}/expect", "empty-expectation", message)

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
        for at, rule in [("/matching", self.raw.get("matching")), *_members(self.raw, "rules", "")]:
            if isinstance(rule, dict):
                yield from condition_faults(rule, at, self.kinds, self.types, may_be_empty=True)
                yield from _window_faults(rule, at)

    def _condition(self, raw: Any, name: str, at: str) -> Iterator[FieldError]:
        if isinstance(raw, dict):
            yield from condition_faults(raw.get(name), f"{at}/{name}", self.kinds, self.types)

    def _preconditions(self, raw: Any, at: str) -> Iterator[FieldError]:
        for place, precondition in _members(raw, "preconditions", at):
            yield from self._condition(precondition, "when", place)
            yield from self._condition(precondition, "require", place)

    def _lookup(self, raw: dict[str, Any], at: str) -> Iterator[FieldError]:
        by = list(_members(raw, "by", at))
        texts = [name for name, kind in self.own_facts.items() if kind is Kind.TEXT]
        for place, name in by:
            if isinstance(name, str) and name not in texts:
                message = f"A lookup goes by text facts of the document.{suggestion(name, texts)}"
                yield FieldError(place, "unknown-fact", message)
        for place, result in _results(raw, at):
            match, assignee = result.get("match"), result.get("assignee")
            if by and isinstance(match, list) and len(match) != len(by):
                message = f"Give one value for each field of by, which has {len(by)}."
                yield FieldError(f"{place}/match", "wrong-length", message)
            if isinstance(assignee, dict) and assignee.get("selector") == "LOOKUP":
                yield FieldError(f"{place}/assignee/selector", "nested-lookup", "A lookup cannot lead to another.")
            elif assignee is not None:
                yield from self._finder(assignee, f"{place}/assignee")
            elif result.get("value") is None:
                yield FieldError(place, "required", "Give an assignee, a value or both.")

    def _lookup_use(self, name: object, column: str, at: str) -> Iterator[FieldError]:
        if not isinstance(name, str):
            return
        if name not in self.lookups:
            message = f"There is no lookup {name[:100]!r}.{suggestion(name, self.lookups)}"
            yield FieldError(f"{at}/lookup", "unknown-lookup", message)
        elif False in self.gives[column][name]:
            yield FieldError(f"{at}/lookup", "wrong-lookup", f"Every row of {name!r} needs its {column} for this use.")

    def _finder(self, raw: Any, at: str) -> Iterator[FieldError]:
        if isinstance(raw, dict) and raw.get("selector") in _SELECTORS:
            for selector, name in _ARGUMENTS.items():
                if raw["selector"] == selector and raw.get(name) is None:
                    yield FieldError(f"{at}/{name}", "required", f"The selector {selector} needs {name}.")
                elif raw["selector"] != selector and raw.get(name) is not None:
                    yield FieldError(f"{at}/{name}", "unexpected-field", f"Only the selector {selector} takes {name}.")
            yield from self._lookup_use(raw.get("lookup"), "assignee", at)
        for place, fallback in _members(raw, "fallbacks", at):
            yield from self._finder(fallback, place)

    def _step(self, raw: dict[str, Any], at: str) -> Iterator[FieldError]:
        yield from self._condition(raw, "includeWhen", at)
        yield from self._preconditions(raw, at)
        selectors = list(_members(raw, "assignees", at))
        for place, selector in selectors:
            yield from self._finder(selector, place)
        if selectors and all(isinstance(each, dict) and each.get("required") is False for _, each in selectors):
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
            if isinstance(entry, dict):
                yield from self._finder(entry.get("to"), f"{place}/to")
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
        if escalation.working_days:
            yield from _working_day_faults(escalation.after, at)


def _window_faults(rule: dict[str, Any], at: str) -> Iterator[FieldError]:
    dated = _sound(language.Matching, {name: rule.get(name) for name in ("effectiveFrom", "effectiveUntil")})
    if dated and dated.effective_from and dated.effective_until and dated.effective_until <= dated.effective_from:
        yield FieldError(f"{at}/effectiveUntil", "empty-window", "This must be later than effectiveFrom.")


def _deadline_faults(deadline: language.Deadline, at: str) -> Iterator[FieldError]:
    duration = deadline.after or deadline.before or "P0D"
    span = span_of(duration)
    if deadline.after and deadline.before:
        yield FieldError(f"{at}/before", "one-of", "Give either after or before.")
    elif deadline.basis == "ACTIVATED_AT" and not (deadline.after and (span.days or span.time > timedelta(0))):
        yield FieldError(f"{at}/after", "required", 'A deadline from activation lies after it, such as "P2D".')
    elif deadline.working_days:
        yield from _working_day_faults(duration, at)


def _working_day_faults(duration: str, at: str) -> Iterator[FieldError]:
    # P1W would be seven working days, which is not what anyone means by a week.
    if "W" in duration or not span_of(duration).days:
        yield FieldError(f"{at}/workingDays", "no-days", 'Working days are counted in days, such as "P2D".')
