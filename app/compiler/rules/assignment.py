"""Finding the people for one step."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from uuid import UUID

from app.authz.model import Bar, Basis, Case, Parties, Separation
from app.authz.rules import eligibility
from app.compiler.model import Dropped
from app.compiler.rules.survey import Survey
from app.policy.model.facts import Facts
from app.policy.model.template import Finder, Lookup, Selector
from app.policy.rules.facts import look_up

_BY_COST_CENTER = ("COST_CENTER_OWNER", "PARENT_COST_CENTER_OWNER")
WHY = {
    Bar.INACTIVE: "is not active",
    Bar.NOT_HUMAN: "is a service account",
    Bar.NOT_REVIEWER: "lacks the role reviewer",
    Bar.NO_CLEARANCE: "lacks the clearance",
    Bar.RELATIONSHIP_ENDED: "no longer has the position the task was given for",
    Bar.INTERESTED_PARTY: "is a party to the document",
    Bar.PRIOR_CODER: "coded the document",
    Bar.PRIOR_APPROVER: "approves an earlier step",
    Bar.ALREADY_COUNTED: "has already decided in this step",
    Bar.OVER_LIMIT: "is limited to a lower amount",
    Bar.NO_AUTHORITY: "has no authority that covers the amount",
    Bar.NO_RATE: "has a limit in a currency without a rate",
    Bar.HOLDER_BARRED: "stands in for someone who may not decide",
}

Found = list[tuple[UUID, Basis]]


class NobodyFound(Exception):
    """A required selector is empty, also after its fallbacks. The message says why."""


@dataclass
class Search:
    """One step's search for people, with a record of whom it left out and of what came up empty."""

    survey: Survey
    case: Case
    facts: Facts
    lookups: Mapping[str, Lookup]
    concerns: UUID
    separation: Separation
    parties: Parties
    require_authority: bool
    # In a step that needs everyone, a manager chain asks each manager on the way up, not only the last.
    whole_chain: bool
    dropped: list[Dropped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def people(self, selector: Selector) -> Found:
        """Those of the selector, or else of the first of its fallbacks that leaves someone."""
        since = len(self.notes)
        finders = [selector, *selector.fallbacks]
        for index, finder in enumerate(finders):
            if (resolved := self._resolve(finder)) is None:
                continue
            by_center, centers = resolved.selector in _BY_COST_CENTER, self.case.cost_centers
            if by_center and len(centers) > 1:
                # From here on it is one selector per cost centre, each with the remaining fallbacks to itself.
                return [found for center in centers for found in self._for_share(selector, finders[index:], center)]
            basis = self._basis(selector, finder, resolved, centers[0] if by_center else None, essential=False)
            if found := self._eligible(resolved, basis):
                return found
        return self._nobody(selector, since)

    def _for_share(self, selector: Selector, finders: list[Finder], center: str | None) -> Found:
        since = len(self.notes)
        for finder in finders:
            if resolved := self._resolve(finder):
                basis = self._basis(selector, finder, resolved, center, essential=selector.required)
                if found := self._eligible(resolved, basis):
                    return found
        return self._nobody(selector, since)

    def _nobody(self, selector: Selector, since: int) -> Found:
        if selector.required:
            raise NobodyFound("; ".join(self.notes[since:]))
        return []

    def _basis(
        self, selector: Selector, finder: Finder, resolved: Finder, center: str | None, *, essential: bool
    ) -> Basis:
        """`finder` is the selector or one of its fallbacks, and `resolved` what it stands for if it is a lookup."""
        return Basis(
            selector=resolved.selector,
            member_ref=resolved.member_ref,
            role_key=resolved.role_key,
            group_ref=resolved.group_ref,
            cost_center_ref=center,
            manager_of=self.concerns if resolved.selector.startswith("MANAGER") else None,
            lookup=finder.lookup,
            fallback_for=None if finder is selector else selector.selector,
            maximum_amount=resolved.maximum_amount or finder.maximum_amount,
            require_authority=any(part.require_authority for part in (self, selector, finder, resolved)),
            required=selector.required,
            essential=essential,
        )

    def _resolve(self, finder: Finder) -> Finder | None:
        """A lookup's selector; any other as it is."""
        if finder.lookup is None:
            return finder
        row = look_up(self.lookups[finder.lookup], self.facts)
        if row is None or row.assignee is None:
            self.notes.append(f"{finder}: no row matches the document")
            return None
        # The row may bring a limit of its own, and then both apply.
        if finder.maximum_amount and row.assignee.maximum_amount and self._over(finder):
            self.notes.append(f"{finder}: the amount is above its limit of {finder.maximum_amount}")
            return None
        return row.assignee

    def _over(self, finder: Finder) -> bool:
        bar = eligibility.beyond(finder.maximum_amount, self.case) if finder.maximum_amount else None
        if bar is Bar.NO_RATE:
            raise self.case.exchange.lacking[-1]
        return bar is not None

    def _eligible(self, finder: Finder, basis: Basis) -> Found:
        since = len(self.dropped)
        if finder.selector == "MANAGER_CHAIN":
            found = self._chain(finder, basis)
        else:
            admitted = (member for member in self._named(finder, basis) if self._admit(member, finder, basis))
            # Upwards only as far as the nearest owner who may approve.
            most = 1 if finder.selector == "PARENT_COST_CENTER_OWNER" else None
            found = [(member, basis) for member in islice(admitted, most)]
        if not found:
            self.notes.append(self._explain(finder, basis, self.dropped[since:]))
        return found

    def _named(self, finder: Finder, basis: Basis) -> Iterator[UUID]:
        survey, center = self.survey, basis.cost_center_ref
        match finder.selector:
            case "MEMBERSHIP":
                yield from filter(None, [survey.member(finder.member_ref or "")])
            case "ROLE":
                yield from survey.role_holders(finder.role_key or "")
            case "GROUP":
                yield from survey.group_members(finder.group_ref or "")
            case "MANAGER":
                yield from filter(None, [survey.manager(self.concerns)])
            case "COST_CENTER_OWNER" if center:
                yield from filter(None, [survey.cost_center(center).owner])
            case "PARENT_COST_CENTER_OWNER":
                while center and (center := survey.cost_center(center).parent_ref):
                    yield from filter(None, [survey.cost_center(center).owner])

    def _chain(self, finder: Finder, basis: Basis) -> Found:
        """Upwards until someone's authority covers the amount. Without such a person, nobody."""
        final = basis.model_copy(update={"require_authority": True})
        on_the_way: Found = []
        for manager in self.survey.managers(self.concerns):
            bar = self._bar(manager, final)
            if bar is None:
                return [*on_the_way, (manager, final)]
            if self.whole_chain and bar is Bar.NO_AUTHORITY and not basis.require_authority:
                on_the_way.append((manager, basis))
            else:
                self._drop(manager, finder, bar)
        for manager, _ in on_the_way:
            self._drop(manager, finder, Bar.NO_AUTHORITY)
        return []

    def _admit(self, member: UUID, finder: Finder, basis: Basis) -> bool:
        if bar := self._bar(member, basis):
            self._drop(member, finder, bar)
        return bar is None

    def _bar(self, member: UUID, basis: Basis) -> Bar | None:
        if bar := self.survey.candidate(member).unfit or eligibility.separated(member, self.separation, self.parties):
            return bar
        found = eligibility.cover(basis, self.case, lambda: self.survey.authority(member, basis.cost_center_ref))
        if found is Bar.NO_RATE:
            # Dropping the person for want of a rate could remove an approval that the step needs.
            raise self.case.exchange.lacking[-1]
        return found if isinstance(found, Bar) else None

    def _drop(self, member: UUID, finder: Finder, bar: Bar) -> None:
        ref = self.survey.candidate(member).ref
        self.dropped.append(Dropped(membership_id=member, member_ref=ref, selector=str(finder), reason=bar))

    def _explain(self, finder: Finder, basis: Basis, dropped: list[Dropped]) -> str:
        name = f"{finder} for {basis.cost_center_ref}" if basis.cost_center_ref else str(finder)
        if any(each.reason is Bar.OVER_LIMIT for each in dropped):
            return f"{name}: the amount is above its limit of {basis.maximum_amount}"
        if dropped:
            more = f", and {len(dropped) - 3} more are barred" if len(dropped) > 3 else ""
            return f"{name}: " + ", ".join(f"{each.member_ref} {WHY[each.reason]}" for each in dropped[:3]) + more
        return f"{name}: {self._why_empty(finder, basis)}"

    def _why_empty(self, finder: Finder, basis: Basis) -> str:
        if finder.selector in _BY_COST_CENTER and basis.cost_center_ref is None:
            return "the document or one of its lines has no cost centre"
        if basis.manager_of:
            return f"{self.survey.candidate(basis.manager_of).ref} has no manager"
        return {
            "MEMBERSHIP": "there is no such member",
            "ROLE": f"nobody holds the role in {self.case.legal_entity_ref}",
            "GROUP": "the group has no members",
            "COST_CENTER_OWNER": "it has no owner",
            "PARENT_COST_CENTER_OWNER": "no cost centre above it has an owner",
        }[finder.selector]
