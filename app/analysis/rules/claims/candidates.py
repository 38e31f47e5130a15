"""For which documents one way of finding people finds each person. Eligibility itself judges people and limits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from app.analysis.rules.documents.space import Setting, Space
from app.analysis.rules.logic import FALSE, TRUE, Claim
from app.authz.model import Case
from app.authz.rules import eligibility
from app.directory.model.entries import Grant
from app.kernel.money import Limit, Total
from app.policy.model.template import Finder

# By member's ref. Someone who is never found has no entry.
Found = Mapping[str, Claim]


@dataclass(frozen=True, slots=True)
class Terms:
    """What a person must pass."""

    limits: tuple[Limit, ...] = ()
    authority: bool = False
    # False supposes that no amount is ever too high, even for a manager chain.
    amounts_count: bool = True
    deny_submitter: bool = False
    deny_coder: bool = False
    # When each person is certain to have approved an earlier step, where that bars them.
    barred: frozenset[tuple[str, Claim]] = frozenset()
    whole_chain: bool = False
    # The shares that a grant must cover. An owner is the owner of the first of them.
    shares: tuple[int, ...] = (0,)


class Candidates:
    def __init__(self, space: Space) -> None:
        self._space, self._logic, self._roster = space, space.logic, space.roster
        self.find = cache(self._find)
        self.within = cache(self._within)
        self._fit = cache(self._is_fit)
        self._covered = cache(self._has_authority)
        self._below = cache(self._lies_below)
        self._subtrees = cache(self._subtrees_of)
        self._cases = {entity: self._case(entity) for entity in space.entities}
        self._fitting: dict[object, Claim] = {}

    def _find(self, finder: Finder, terms: Terms) -> Found:
        logic, barred = self._logic, dict(terms.barred)
        affordable = logic.all(map(self.within, terms.limits))

        def admits(ref: str, named: Claim = TRUE, *, authority: bool = terms.authority) -> Claim:
            if (fit := self._fit(ref)) == FALSE:
                return FALSE
            claims = [named, fit, affordable, -barred.get(ref, FALSE)]
            if terms.deny_submitter:
                claims += self._space.people.is_no_party(ref)
            elif terms.deny_coder:
                claims.append(-logic.both(self._space.coding.coded, self._space.people.is_submitter(ref)))
            if authority:
                claims.append(self._covered(ref, terms.shares))
            return logic.all(claims)

        if finder.selector == "MANAGER_CHAIN":
            passed = admits if terms.whole_chain and not terms.authority else None
            found = self._chain(lambda ref: admits(ref, authority=terms.amounts_count), passed)
        elif finder.selector == "PARENT_COST_CENTER_OWNER":
            found = self._nearest_owner(terms.shares[0], admits)
        else:
            found = {ref: admits(ref, named) for ref, named in self._named(finder, terms.shares[0]).items()}
        return {ref: claim for ref, claim in found.items() if claim != FALSE}

    def _named(self, finder: Finder, share: int) -> Found:
        roster, space = self._roster, self._space
        match finder.selector:
            case "MEMBERSHIP":
                return {finder.member_ref: TRUE} if finder.member_ref and finder.member_ref in roster.members else {}
            case "GROUP":
                return {member.ref: TRUE for member in roster.by_group.get(finder.group_ref or "", ())}
            case "ROLE":
                return {
                    m.ref: self._holds(m.ref, finder.role_key or "")
                    for m in roster.by_role.get(finder.role_key or "", ())
                }
            case "MANAGER":
                return self._managers()
        masks: dict[str, int] = defaultdict(int)
        for index, ref in enumerate(space.coding.shares[share].values):
            if ref and (owner := roster.cost_centers[ref].owner_ref):
                masks[owner] |= 1 << index
        return {owner: self._logic.among(space.coding.shares[share], mask) for owner, mask in masks.items()}

    def _managers(self) -> Found:
        concerns, masks = self._space.people.concerns, defaultdict[str, int](int)
        for index, members in enumerate(concerns.values):
            if members[0].manager_ref:
                masks[members[0].manager_ref] |= 1 << index
        return {manager: self._logic.among(concerns, mask) for manager, mask in masks.items()}

    def _chain(self, final: Callable[[str], Claim], on_the_way: Callable[[str], Claim] | None) -> Found:
        logic, direct = self._logic, self._managers()
        above = {ref: self._roster.members[ref].manager_ref for ref in direct}
        order, ends = _lowest_first(above), {ref: final(ref) for ref in direct}
        reached = self._climb(order, above, direct, ends)
        if on_the_way is None:
            return {ref: logic.both(reached[ref], ends[ref]) for ref in order}
        ends_somewhere: dict[str | None, Claim] = {None: FALSE}
        for ref in reversed(order):
            ends_somewhere[ref] = logic.either(ends[ref], ends_somewhere[above[ref]])
        return {ref: logic.both(reached[ref], on_the_way(ref), ends_somewhere[ref]) for ref in order}

    def _nearest_owner(self, share: int, admits: Callable[[str], Claim]) -> Found:
        logic, centers, variable = self._logic, self._roster.cost_centers, self._space.coding.shares[share]
        masks = {center.parent_ref: 0 for center in centers.values() if center.parent_ref}
        for index, ref in enumerate(variable.values):
            if ref and (parent := centers[ref].parent_ref):
                masks[parent] |= 1 << index
        above = {ref: centers[ref].parent_ref for ref in masks}
        ends = {ref: admits(owner) if (owner := centers[ref].owner_ref) else FALSE for ref in masks}
        starts = {ref: logic.among(variable, mask) for ref, mask in masks.items()}
        found = defaultdict(list)
        for ref, reached in self._climb(_lowest_first(above), above, starts, ends).items():
            if owner := centers[ref].owner_ref:
                found[owner].append(logic.both(reached, ends[ref]))
        return {owner: logic.any(claims) for owner, claims in found.items()}

    def _climb(self, order: list[str], above: Mapping[str, str | None], starts: Found, ends: Found) -> Found:
        """When a walk up a tree comes to each place: it starts there, or it came to one below and did not end."""
        ways, reached = {ref: [starts[ref]] for ref in order}, {}
        for ref in order:
            reached[ref] = self._logic.any(ways[ref])
            if parent := above[ref]:
                ways[parent].append(self._logic.both(reached[ref], -ends[ref]))
        return reached

    def _holds(self, ref: str, role: str) -> Claim:
        member = self._roster.members[ref]
        return self._space.when(lambda setting: member.holds(role, setting.entity, setting.moment))

    def _is_fit(self, ref: str) -> Claim:
        member, roster = self._roster.members[ref], self._roster
        return self._space.when(lambda s: not eligibility.unfit(roster, member, self._cases[s.entity], s.moment))

    def _within(self, limit: Limit) -> Claim:
        return self._space.pricing.below(lambda amount: eligibility.beyond(limit, self._case("", amount)) is not None)

    def _has_authority(self, ref: str, shares: tuple[int, ...]) -> Claim:
        return self._logic.any(
            self._logic.both(self._fits(g), self.within(g.maximum_amount), self._below(g.cost_center_ref, shares))
            for g in self._roster.grants_by_member.get(ref, ())
        )

    def _fits(self, grant: Grant) -> Claim:
        """In all but its amount and its cost centre."""

        def holds(setting: Setting) -> bool:
            member, case = self._roster.members[grant.member_ref], self._cases[setting.entity]
            fitting = eligibility.authorities(self._roster, member, case, grant.cost_center_ref, setting.moment)
            return any(authority.ref == grant.ref for authority in fitting)

        scope = (grant.legal_entity_ref, grant.document_type, grant.valid_from, grant.valid_until)
        if scope not in self._fitting:
            self._fitting[scope] = self._space.when(holds)
        return self._fitting[scope]

    def _lies_below(self, top: str | None, shares: tuple[int, ...]) -> Claim:
        if top is None:
            return TRUE
        coding, logic = self._space.coding, self._logic
        if len(shares) > 1:
            return logic.all(logic.either(-coding.has_share(n), self._below(top, (n,))) for n in shares)
        return logic.among(coding.shares[shares[0]], self._subtrees(shares[0]).get(top, 0))

    def _subtrees_of(self, share: int) -> Mapping[str, int]:
        masks: dict[str, int] = defaultdict(int)
        for index, ref in enumerate(self._space.coding.shares[share].values):
            for center in self._roster.lineage(ref or None):
                masks[center.ref] |= 1 << index
        return masks

    def _case(self, entity: str, amount: tuple[Total, ...] = ()) -> Case:
        kind = self._space.kind
        return Case(kind.key, entity, kind.definition.clearance, (None,), amount, self._space.pricing.exchange)


def _lowest_first(above: Mapping[str, str | None]) -> list[str]:
    """Without recursion, because a line of managers can be thousands long."""
    order: dict[str, None] = {}
    for start in above:
        order.update(dict.fromkeys(reversed(list(_upwards(start, above, order)))))
    return list(reversed(order))


def _upwards(ref: str | None, above: Mapping[str, str | None], seen: Mapping[str, None]) -> Iterable[str]:
    while ref and ref not in seen:
        yield ref
        ref = above[ref]
