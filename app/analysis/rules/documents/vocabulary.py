"""What some templates mention. Two documents that differ in nothing mentioned are routed alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from app.directory.model.roster import Roster
from app.kernel.money import Limit
from app.policy.model.template import Condition, Finder, Template
from app.policy.rules.conditions import field_tests

BY_COST_CENTER = ("COST_CENTER_OWNER", "PARENT_COST_CENTER_OWNER")
BY_MANAGER = ("MANAGER", "MANAGER_CHAIN")
OF_LINE = "lines."


def literals_of(test: Condition) -> list[Any]:
    if test.operator == "EXISTS":
        return []
    return test.value if isinstance(test.value, list) else [test.value]


class Vocabulary:
    """A fact of a line goes by `lines.` and its name."""

    def __init__(self, templates: Iterable[Template]) -> None:
        self.tests: dict[str, list[Condition]] = defaultdict(list)
        self.literals: dict[str, list[Any]] = defaultdict(list)
        self.finders: list[Finder] = []
        self.caps: list[Limit] = []
        self.line_conditions: set[str] = set()
        self.needs_authority = False
        for template in templates:
            self._read(template)

    def selects(self, *selectors: str) -> bool:
        return any(finder.selector in selectors for finder in self.finders)

    def mentions(self, *facts: str) -> bool:
        return any(fact in self.literals for fact in facts)

    def thresholds(self, *facts: str) -> list[Limit]:
        return [limit for fact in facts for test in self.tests.get(fact, ()) for limit in _thresholds_of(test)]

    def sharp_thresholds(self) -> set[Limit]:
        """Those that an amount may fare differently on than just below."""
        tests = (test for each in self.tests.values() for test in each if test.operator not in ("GT", "LTE"))
        return {limit for test in tests for limit in _thresholds_of(test)}

    def limits(self, roster: Roster) -> list[Limit]:
        """Every ceiling that the routing amount may be held against."""
        grants = roster.grants_by_member.values() if self.needs_authority else ()
        own = (finder.maximum_amount for finder in self.finders if finder.maximum_amount)
        return list(dict.fromkeys([*self.caps, *own, *(grant.maximum_amount for each in grants for grant in each)]))

    def _read(self, template: Template) -> None:
        for condition in _conditions(template):
            self.line_conditions.update(part.model_dump_json() for part in _line_conditions(condition))
            for test, in_line in field_tests(condition):
                fact = f"{OF_LINE if in_line else ''}{test.field}"
                self.tests[fact].append(test)
                self.literals[fact] += literals_of(test)
        finders = [f for step in template.steps for each in step.assignees for f in (each, *each.fallbacks)]
        for lookup in template.lookups.values():
            finders += [row.assignee for row in (*lookup.rows, lookup.default) if row and row.assignee]
            for column, fact in enumerate(lookup.by):
                self.literals[fact] += filter(None, (row.match[column] for row in lookup.rows))
        self.finders += finders
        self.caps += [template.auto_approve.maximum_amount] if template.auto_approve else []
        self.needs_authority |= any(step.require_authority for step in template.steps) or any(
            finder.require_authority or finder.selector == "MANAGER_CHAIN" for finder in finders
        )


def _thresholds_of(test: Condition) -> list[Limit]:
    return [Limit(value=Decimal(each), currency=test.currency) for each in literals_of(test) if test.currency]


def _conditions(template: Template) -> Iterator[Condition | None]:
    """A step's preconditions are left out: they never refuse a submission."""
    yield from template.keyed_rules.values()
    yield from (step.include_when for step in template.steps)
    yield from (part for each in template.preconditions for part in (each.when, each.require))


def _line_conditions(condition: Condition | None) -> Iterator[Condition]:
    if condition:
        yield from filter(None, (condition.any_line, condition.all_lines))
        for inner in (*(condition.all or ()), *(condition.any or ()), condition.not_):
            yield from _line_conditions(inner)
