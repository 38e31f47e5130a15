"""Names in a template that mean nothing in the directory."""

from collections.abc import Collection, Iterator

from app.analysis.rules.checks.probe import Report
from app.analysis.rules.documents.vocabulary import OF_LINE, Vocabulary
from app.directory.model.roster import Roster
from app.kernel.model import suggestion
from app.policy.model.template import Finder, Template

_SHOWN = 10


def report_unknown_names(report: Report, template: Template, roster: Roster) -> None:
    known: dict[str, Collection[str]] = {
        "member": roster.members,
        "role": roster.by_role,
        "group": roster.by_group,
        "legal entity": roster.entities,
        "cost centre": roster.cost_centers,
        "employee": roster.by_employee_ref,
    }
    unknown = list(dict.fromkeys(used for used in _names(template) if used[2] not in known[used[1]]))
    for step_key, noun, name in unknown[:_SHOWN]:
        said = {"role": "Nobody holds the role", "group": "Nobody is in the group"}.get(noun, f"There is no {noun}")
        message = f"{said} {name[:200]!r}.{suggestion(name, known[noun])}"
        report.add("unknown-name", "warning", message, template.template_key, step_key, topic=(noun, name))
    if rest := unknown[_SHOWN:]:
        message = f"{len(rest)} more names are unknown, beginning with the {rest[0][1]} {rest[0][2][:200]!r}."
        report.add("unknown-name", "warning", message, template.template_key)


def _names(template: Template) -> Iterator[tuple[str | None, str, str]]:
    """Each with the step that it is in, and what it should be the name of."""
    for step in template.steps:
        for selector in (*step.assignees, *(each.to for each in step.escalation if each.to)):
            yield from ((step.key, *named) for finder in (selector, *selector.fallbacks) for named in _named_by(finder))
    for lookup in template.lookups.values():
        rows = (row for row in (*lookup.rows, lookup.default) if row)
        yield from ((None, *named) for row in rows if row.assignee for named in _named_by(row.assignee))
    nouns = dict.fromkeys(("costCenterRef", "costCenterRefs", OF_LINE + "costCenterRef"), "cost centre")
    nouns |= {"legalEntityRef": "legal entity", "employeeRef": "employee", "employeeGroups": "group"}
    literals = Vocabulary([template]).literals
    yield from ((None, noun, name) for fact, noun in nouns.items() for name in literals.get(fact, ()))


def _named_by(finder: Finder) -> Iterator[tuple[str, str]]:
    names = {"member": finder.member_ref, "role": finder.role_key, "group": finder.group_ref}
    yield from ((noun, name) for noun, name in names.items() if name)
