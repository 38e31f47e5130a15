"""For which documents a condition holds. The real evaluator judges each single test, value by value."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from app.analysis.rules.documents.space import Space
from app.analysis.rules.documents.vocabulary import OF_LINE, Vocabulary, literals_of
from app.analysis.rules.logic import FALSE, TRUE, Claim, Variable
from app.policy.model.facts import DOCUMENT_FACTS, Facts, Kind, attribute_facts
from app.policy.model.template import Condition, Lookup, LookupResult, Template
from app.policy.rules.conditions import evaluate

_READ: dict[Kind | None, Callable[[Any], Any]] = {
    Kind.NUMBER: lambda value: Decimal(str(value)),
    Kind.DATE: date.fromisoformat,
    Kind.SET: frozenset,
}
_CONSTANT = Variable([None])
_EFFORT_OF_A_TEST, _EFFORT_OF_A_LITERAL = 1000, 100


class Truth(NamedTuple):
    """Where neither holds, the answer hangs on a missing fact or a missing rate."""

    yes: Claim
    no: Claim


class Source(NamedTuple):
    """While `applies` holds, a fact follows from a variable: each of its values comes with a mask."""

    applies: Claim
    variable: Variable
    masks: Mapping[Any, int]


Rows = list[tuple[Claim, LookupResult]]


class Truths:
    def __init__(self, space: Space) -> None:
        self._space, self._logic = space, space.logic
        self._kinds = DOCUMENT_FACTS | attribute_facts(space.kind.definition)
        self._of_document = cache(self._document_fact)
        self._of_line = cache(self._line_fact)
        self._rows: dict[int, Rows] = {}
        self._verdicts: dict[object, dict[object, bool | None]] = defaultdict(dict)

    def of(self, condition: Condition, template: Template, *, missing_fails: bool) -> Truth:
        logic, coding = self._logic, self._space.coding

        def whole(part: Condition, line: int | None) -> Truth:
            return self._all(parts(part, line))

        def parts(part: Condition, line: int | None) -> Iterator[Truth]:
            if part.field == "costCenterRefs":
                yield self._of_shares(part, missing_fails)
            elif part.field:
                yield self._test(part, self._fact(part.field, template, line), missing_fails)
            yield from (whole(inner, line) for inner in part.all or ())
            if part.any:
                yield _not(self._all(_not(whole(inner, line)) for inner in part.any))
            if part.not_:
                yield _not(whole(part.not_, line))
            if part.any_line:
                yield with_lines(_not(on_all(_not(whole(part.any_line, n)) for n in range(len(coding.lines)))))
            if part.all_lines:
                yield with_lines(on_all(whole(part.all_lines, n) for n in range(len(coding.lines))))

        def on_all(truths: Iterable[Truth]) -> Truth:
            return self._all(
                Truth(logic.either(-coding.has_line(n), truth.yes), logic.both(coding.has_line(n), truth.no))
                for n, truth in enumerate(truths)
            )

        def with_lines(truth: Truth) -> Truth:
            some = coding.has_line()
            return Truth(
                logic.both(some, truth.yes),
                (logic.either(-some, truth.no) if missing_fails else logic.both(some, truth.no)),
            )

        return whole(condition, None)

    def rows(self, lookup: Lookup) -> Rows:
        """Each different result of a lookup, after the claim that it is the one."""
        if id(lookup) not in self._rows:
            logic, unmatched = self._logic, TRUE
            found: dict[LookupResult, list[Claim]] = {}
            for row in lookup.rows:
                cells = zip(lookup.by, row.match, strict=True)
                matches = logic.all(self._equals(fact, value) for fact, value in cells if value is not None)
                result = LookupResult(assignee=row.assignee, value=row.value)
                found.setdefault(result, []).append(logic.both(unmatched, matches))
                unmatched = logic.both(unmatched, -matches)
            found.setdefault(lookup.default or LookupResult(), []).append(unmatched)
            self._rows[id(lookup)] = [(logic.any(claims), result) for result, claims in found.items()]
        return self._rows[id(lookup)]

    def complete(self, words: Vocabulary) -> Claim:
        """The document has every fact that these templates compare with a value."""
        logic, coding = self._logic, self._space.coding
        compared = [fact for fact, literals in words.literals.items() if literals]
        claims = [self.has(fact) for fact in compared if fact in self._kinds and fact != "costCenterRefs"]
        claims += [coding.has_line()] if words.line_conditions else []
        for index in range(len(coding.lines)):
            of_line = (self._of_line(f.removeprefix(OF_LINE), index) for f in compared if f.startswith(OF_LINE))
            claims += [-logic.both(coding.has_line(index), self._having(sources, None)) for sources in of_line]
        return logic.all(claims)

    def has(self, fact: str) -> Claim:
        return -self._equals(fact, None)

    def _all(self, truths: Iterable[Truth]) -> Truth:
        listed = list(truths)
        return Truth(self._logic.all(truth.yes for truth in listed), self._logic.any(truth.no for truth in listed))

    def _test(self, test: Condition, sources: list[Source], missing_fails: bool) -> Truth:
        alone = Condition(field=test.field, operator=test.operator, value=test.value, currency=test.currency)
        named, verdicts = set(literals_of(test)), self._verdicts[alone.model_dump_json(), missing_fails]
        claims: dict[bool | None, list[Claim]] = {True: [], False: [], None: []}
        for source in sources:
            masks = dict.fromkeys(claims, 0)
            for value, mask in source.masks.items():
                # Of thousands of references, all that a test names fare alike, and so do all that it does not.
                key = ("named", value in named) if isinstance(value, str) and test.field != "payeeAccount" else value
                if key not in verdicts:
                    self._logic.spend(_EFFORT_OF_A_TEST + _EFFORT_OF_A_LITERAL * len(named))
                    facts = Facts({test.field or "": value}, tuple, self._space.pricing.exchange)
                    verdicts[key] = evaluate(alone, facts, missing_fails=missing_fails).holds
                masks[verdicts[key]] |= mask
            for holds in (True, False):
                claims[holds].append(self._logic.both(source.applies, self._logic.among(source.variable, masks[holds])))
        return Truth(self._logic.any(claims[True]), self._logic.any(claims[False]))

    def _of_shares(self, test: Condition, missing_fails: bool) -> Truth:
        logic, shares, named = self._logic, self._space.coding.shares, set(literals_of(test))
        present = logic.any(logic.where(share, bool) for share in shares)
        if test.operator == "EXISTS":
            return _not(Truth(present, -present)) if test.value is False else Truth(present, -present)
        includes = logic.any(logic.where(share, named.__contains__) for share in shares)
        yes = logic.both(present, includes if test.operator in ("EQ", "IN") else -includes)
        return Truth(yes, -yes if missing_fails else logic.both(present, -yes))

    def _equals(self, fact: str, value: object) -> Claim:
        return self._having(self._of_document(fact), value)

    def _having(self, sources: list[Source], value: object) -> Claim:
        logic = self._logic
        return logic.any(logic.both(s.applies, logic.among(s.variable, s.masks.get(value, 0))) for s in sources)

    def _fact(self, name: str, template: Template, line: int | None) -> list[Source]:
        if line is not None:
            return self._of_line(name, line)
        if name.startswith("lookups."):
            rows = self.rows(template.lookups[name.removeprefix("lookups.")])
            return [_constant(result.value, applies) for applies, result in rows]
        return self._of_document(name)

    def _document_fact(self, name: str) -> list[Source]:
        space, people, gross = self._space, self._space.people, self._space.pricing.gross
        match name:
            case "documentType":
                return [_constant(space.kind.key)]
            case "legalEntityRef":
                return [_source(space.setting, lambda setting: setting.entity)]
            case "currency":
                return [_source(gross, lambda point: point.currency)]
            case "grossAmount" | "payableAmount" | "taxAmount":
                return [_source(space.pricing.others.get(name, gross), lambda point: point.total)]
            case "costCenterRef":
                # No ref holds a control character, so one stands for those that no condition names.
                return [_source(space.coding.center, lambda ref: "\0" if ref is True else ref)]
            case "employeeRef" | "employeeGroups":
                read = (lambda m: m[0].employee_ref) if name == "employeeRef" else (lambda m: frozenset(m[0].groups))
                return [_source(people.concerns, read, people.has_employee), _constant(None, -people.has_employee)]
            case "lines":
                return [_source(space.coding.lines[0].present, lambda present: present or None)]
            case "isCredit":
                return [_source(space.fields[name], bool)]
            case "flags":
                return [_source(space.fields[name], lambda flags: frozenset(flags or ()))]
        if name not in self._kinds or name not in space.fields:
            return [_constant(None)]
        convert = _READ.get(self._kinds[name], lambda value: value)
        return [_source(space.fields[name], lambda value: None if value is None else convert(value))]

    def _line_fact(self, name: str, index: int) -> list[Source]:
        coding = self._space.coding
        line = coding.lines[index]
        if name == "costCenterRef":
            own = coding.has_share(index) if index < len(coding.shares) else FALSE
            share = coding.shares[index if own != FALSE else 0]
            return [_source(share, lambda ref: ref or None, own), _source(coding.shares[0], lambda ref: ref, -own)]
        if line.money and name in ("amount", "currency"):
            return [_source(line.money, lambda point: point.total if name == "amount" else point.currency)]
        return [_source(line.fields[name], lambda value: value)] if name in line.fields else [_constant(None)]


def _not(truth: Truth) -> Truth:
    return Truth(truth.no, truth.yes)


def _source(variable: Variable, read: Callable[[Any], Any], applies: Claim = TRUE) -> Source:
    masks: dict[Any, int] = {}
    for index, value in enumerate(map(read, variable.values)):
        masks[value] = masks.get(value, 0) | 1 << index
    return Source(applies, variable, masks)


def _constant(value: object, applies: Claim = TRUE) -> Source:
    return Source(applies, _CONSTANT, {value: 1})
