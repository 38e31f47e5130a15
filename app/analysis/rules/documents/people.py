"""The people worth trying as submitter or employee. Those whom no rule can tell apart count as one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from app.analysis.rules.documents.vocabulary import BY_COST_CENTER, BY_MANAGER, Vocabulary
from app.analysis.rules.logic import Claim, Logic, Variable
from app.directory.model.entries import Member
from app.directory.model.roster import Roster
from app.kernel.actor import Role

Alike = tuple[Member, ...]


class People:
    """`concerns` is whose document it is: the employee if it names one, else the submitter.

    `submitter` is someone else who submits it for that employee, or None.
    """

    def __init__(
        self, logic: Logic, words: Vocabulary, roster: Roster, moments: Mapping[datetime, Claim], *, of_employee: bool
    ) -> None:
        self._logic, self._roster, self._moments = logic, roster, moments
        approvers = _approvers(words, roster)
        classes = _alike(words, roster, list(moments), approvers)
        # Someone who submits for another matters only by being barred, so one bystander stands for all.
        bystanders: dict[tuple[bool, ...], Alike] = {}
        for members in classes:
            if members[0].ref not in approvers:
                bystanders.setdefault(tuple(roster.is_active(members[0], moment) for moment in moments), members)
        self.concerns = Variable(classes)
        self.submitter = Variable([None, *bystanders.values(), *(c for c in classes if c[0].ref in approvers)])
        self.names_employee = Variable([True] if of_employee else [False, True])
        self.has_employee = logic.where(self.names_employee, bool)
        self.on_their_own = logic.plain(self.submitter)
        self._concerned, self._submitting = (
            {members[0].ref: 1 << index for index, members in enumerate(variable.values) if members}
            for variable in (self.concerns, self.submitter)
        )

    def always(self) -> Iterator[Claim]:
        logic = self._logic
        yield logic.either(self.on_their_own, self.has_employee)
        yield logic.either(-self.has_employee, logic.where(self.concerns, lambda members: members[0].employee_ref))
        for moment, then in self._moments.items():
            # An employee who has left can still have a payslip, but someone else has to submit it.
            submits = logic.either(-self.on_their_own, self.active(self.concerns, moment))
            yield logic.either(-then, logic.both(submits, self.active(self.submitter, moment)))

    def active(self, variable: Variable, moment: datetime) -> Claim:
        return self._logic.where(variable, lambda members: not members or self._roster.is_active(members[0], moment))

    def is_no_party(self, ref: str) -> list[Claim]:
        return [-self._is_concerned(ref), -self._submits_for_another(ref)]

    def is_party(self, ref: str) -> Claim:
        return self._logic.either(self._is_concerned(ref), self._submits_for_another(ref))

    def is_submitter(self, ref: str) -> Claim:
        own = self._logic.both(self._is_concerned(ref), self.on_their_own)
        return self._logic.either(own, self._submits_for_another(ref))

    def _is_concerned(self, ref: str) -> Claim:
        return self._logic.among(self.concerns, self._concerned.get(ref, 0))

    def _submits_for_another(self, ref: str) -> Claim:
        return self._logic.among(self.submitter, self._submitting.get(ref, 0))


def _approvers(words: Vocabulary, roster: Roster) -> set[str]:
    """The refs of everyone whom a selector might find."""
    found: set[str | None] = {finder.member_ref for finder in words.finders}
    for role in {finder.role_key for finder in words.finders}:
        found.update(member.ref for member in roster.by_role.get(role or "", ()))
    for group in {finder.group_ref for finder in words.finders}:
        found.update(member.ref for member in roster.by_group.get(group or "", ()))
    if words.selects(*BY_MANAGER):
        found.update(member.manager_ref for member in roster.members.values())
    if words.selects(*BY_COST_CENTER):
        found.update(center.owner_ref for center in roster.cost_centers.values())
    return {ref for ref in found if ref and ref in roster.members}


def _alike(words: Vocabulary, roster: Roster, moments: list[datetime], approvers: set[str]) -> list[Alike]:
    """Each approver alone, and the others by what policy asks about them. Ordinary employees come first."""
    by_manager, by_group = words.selects(*BY_MANAGER), set(words.literals.get("employeeGroups", ()))
    named, any_group = set(words.literals.get("employeeRef", ())), words.mentions("employeeGroups")
    classes: dict[object, list[Member]] = defaultdict(list)
    # The first of a class is named in examples, and one who may submit makes an example that can be tried for real.
    submitters = {member.ref for member in roster.by_role.get(Role.SUBMITTER, ())}
    for ref, member in sorted(roster.members.items(), key=lambda item: (item[0] not in submitters, item[0])):
        traits = (
            ref if ref in approvers or member.employee_ref in named else None,
            member.kind,
            member.employee_ref is None,
            by_manager and member.manager_ref,
            any_group and (bool(member.groups), tuple(group for group in member.groups if group in by_group)),
            *(roster.is_active(member, moment) for moment in moments),
        )
        classes[traits].append(member)

    def oddness(member: Member) -> tuple[bool, ...]:
        idle = not roster.is_active(member, moments[0])
        return (
            idle,
            member.kind != "HUMAN",
            member.ref in approvers,
            not member.manager_ref,
            member.ref not in submitters,
        )

    return sorted((tuple(members) for members in classes.values()), key=lambda members: oddness(members[0]))
