"""Evaluating a condition. The answer is true, false or unknown, and it always says why."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any

from app.directory.model.rates import Exchange, NoRate
from app.kernel.money import Total, approximately
from app.policy.model.content import account_key
from app.policy.model.facts import Facts
from app.policy.model.template import Condition, Template

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "EQ": operator.eq,
    "NE": operator.ne,
    "GT": operator.gt,
    "GTE": operator.ge,
    "LT": operator.lt,
    "LTE": operator.le,
    "IN": lambda actual, listed: actual in listed,
    "NOT_IN": lambda actual, listed: actual not in listed,
}
# What to say when a comparison holds, and when it does not.
_OF_SIZE = {
    "GT": ("is greater than", "is not greater than"),
    "GTE": ("is at least", "is less than"),
    "LT": ("is less than", "is at least"),
    "LTE": ("is at most", "is greater than"),
}
_OF_DATES = {
    "GT": ("is after", "is not after"),
    "GTE": ("is on or after", "is before"),
    "LT": ("is before", "is on or after"),
    "LTE": ("is on or before", "is after"),
}
_ACCOUNTS = ("payeeAccount", "payeeAccounts")
_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Verdict:
    """`holds` is None when the answer hangs on a fact that is `missing`, or on a rate that there is none of."""

    holds: bool | None
    reasons: tuple[str, ...] = ()
    missing: str | None = None
    no_rate: NoRate | None = None

    @property
    def because(self) -> str:
        return "; ".join(self.reasons) or "it has no conditions"


def evaluate(condition: Condition, facts: Facts, *, missing_fails: bool) -> Verdict:
    """With `missing_fails`, as in matching, a test of a missing fact is false. Otherwise it is unknown.

    An unknown part matters only if the other parts leave the answer open, so `EXISTS` guards a test in any order.
    """

    def of(part: Condition, values: Mapping[str, Any]) -> Verdict:
        return _join(parts(part, values), decisive=False)

    def parts(part: Condition, values: Mapping[str, Any]) -> Iterator[Verdict]:
        if part.field:
            yield _test(part, values.get(part.field), facts.exchange, missing_fails)
        for inner in part.all or ():
            yield of(inner, values)
        if part.any:
            yield _join((of(inner, values) for inner in part.any), decisive=True)
        if part.not_:
            inverse = of(part.not_, values)
            yield inverse if inverse.holds is None else replace(inverse, holds=not inverse.holds)
        if part.any_line:
            yield of_lines(part.any_line, decisive=True)
        if part.all_lines:
            yield of_lines(part.all_lines, decisive=False)

    def of_lines(part: Condition, *, decisive: bool) -> Verdict:
        if not facts.lines():
            return _missing("lines", missing_fails)
        verdict = _join((_on_line(n, of(part, line)) for n, line in enumerate(facts.lines(), 1)), decisive=decisive)
        rest = len(verdict.reasons) - _SHOWN
        return replace(verdict, reasons=(*verdict.reasons[:_SHOWN], f"and {rest} more")) if rest > 0 else verdict

    return of(condition, facts.values)


def _join(verdicts: Iterable[Verdict], *, decisive: bool) -> Verdict:
    """`any` is settled by the first true part, and `all` by the first false one."""
    reasons: list[str] = []
    unknown = None
    for verdict in verdicts:
        if verdict.holds is decisive:
            return verdict
        if verdict.holds is None:
            unknown = unknown or verdict
        reasons += verdict.reasons
    return unknown or Verdict(not decisive, tuple(reasons))


def _on_line(number: int, verdict: Verdict) -> Verdict:
    missing = verdict.missing and f"lines/{number - 1}/{verdict.missing}"
    return replace(verdict, reasons=tuple(f"line {number}: {reason}" for reason in verdict.reasons), missing=missing)


def _missing(field: str, fails: bool) -> Verdict:
    reasons = ("there are no lines" if field == "lines" else f"{field} is missing",)
    return Verdict(False, reasons) if fails else Verdict(None, reasons, missing=field)


def _test(test: Condition, actual: Any, exchange: Exchange, missing_fails: bool) -> Verdict:
    field, wanted = test.field or "", test.value
    if test.operator == "EXISTS":
        return _existence(field, present=actual is not None and actual != frozenset(), wanted=wanted is not False)
    if actual is None:
        return _missing(field, missing_fails)
    if field in _ACCOUNTS:
        actual, wanted = _as_account(actual), _as_account(wanted)
    if isinstance(actual, frozenset):
        found = sorted(actual.intersection(wanted if isinstance(wanted, list) else [wanted]))
        said = f"{field} includes {_shown(found)}" if found else f"{field} does not include {_shown(wanted)}"
        return Verdict(bool(found) is (test.operator in ("EQ", "IN")), (said,))
    try:
        actual, shown = _valued(actual, test, exchange) if isinstance(actual, tuple) else (actual, _shown(actual))
    except NoRate as error:
        return Verdict(None, (f"there is no rate from {error.source} to {error.target}",), no_rate=error)
    holds = _COMPARISONS[test.operator or ""](actual, _literal(wanted, actual))
    return Verdict(holds, (_in_words(test, actual, shown, holds),))


def _existence(field: str, *, present: bool, wanted: bool) -> Verdict:
    if field == "lines":
        return Verdict(present is wanted, ("there are lines" if present else "there are no lines",))
    return Verdict(present is wanted, (f"{field} is {'present' if present else 'missing'}",))


def _as_account(value: Any) -> Any:
    """A payment ignores spaces and case in an account, so a rule that did not could be slipped past with either."""
    return account_key(value) if isinstance(value, str) else type(value)(map(_as_account, value))


def _in_words(test: Condition, actual: Any, shown: str, holds: bool) -> str:
    wanted = f"{_shown(test.value)} {test.currency}" if test.currency else _shown(test.value)
    if words := (_OF_DATES if isinstance(actual, date) else _OF_SIZE).get(test.operator or ""):
        return f"{test.field} {shown} {words[0] if holds else words[1]} {wanted}"
    if holds is (test.operator in ("EQ", "IN")) or isinstance(actual, bool):
        return f"{test.field} is {shown}"
    return f"{test.field} is {shown}, not {'one of ' if isinstance(test.value, list) else ''}{wanted}"


def _valued(amount: tuple[Total, ...], test: Condition, exchange: Exchange) -> tuple[Fraction, str]:
    shown = " + ".join(map(str, amount))
    literals = test.value if isinstance(test.value, list) else [test.value]
    if test.currency is None or not any(map(Decimal, literals)):
        # Against zero only the sign matters, and no rate changes a sign.
        return Fraction(sum(part.value for part in amount)), shown
    value = exchange.value(amount, test.currency)
    converted = any(part.currency != test.currency for part in amount)
    return value, f"{shown} ({approximately(value)} {test.currency})" if converted else shown


def _literal(value: Any, like: Any) -> Any:
    if isinstance(like, str | bool):
        return value
    if isinstance(value, list):
        return [_literal(item, like) for item in value]
    return date.fromisoformat(value) if isinstance(like, date) else type(like)(Decimal(str(value)))


def _shown(value: Any) -> str:
    if isinstance(value, list):
        rest = f" and {len(value) - _SHOWN} more" if len(value) > _SHOWN else ""
        return ", ".join(map(_shown, value[:_SHOWN])) + rest
    return str(value).lower() if isinstance(value, bool) else str(value)[:200]


def field_tests(condition: Condition | None, *, in_line: bool = False) -> Iterator[tuple[Condition, bool]]:
    """Every test of a field in a condition, and whether it is a test of a line."""
    if condition is None:
        return
    if condition.field:
        yield condition, in_line
    for inner in (*(condition.all or ()), *(condition.any or ()), condition.not_):
        yield from field_tests(inner, in_line=in_line)
    for inner in (condition.any_line, condition.all_lines):
        yield from field_tests(inner, in_line=True)


def conditions_of(template: Template) -> Iterator[tuple[str, Condition | None]]:
    yield "/matching", template.matching
    yield from ((f"/rules/{index}", rule) for index, rule in enumerate(template.rules))
    yield from ((f"/steps/{index}/includeWhen", step.include_when) for index, step in enumerate(template.steps))
    holders = {"": template.preconditions} | {
        f"/steps/{n}": step.preconditions for n, step in enumerate(template.steps)
    }
    for at, preconditions in holders.items():
        for index, precondition in enumerate(preconditions):
            yield f"{at}/preconditions/{index}/when", precondition.when
            yield f"{at}/preconditions/{index}/require", precondition.require
