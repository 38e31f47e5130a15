"""What a delegation covers, and which delegations can stand together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from app.authz.errors import DelegationCycle, DelegationOverlap
from app.authz.model import Basis, Case, Delegation
from app.authz.rules.eligibility import beyond


class Delegations:
    """A tenant's delegations that have not ended. Shared between requests, so it is never changed."""

    def __init__(self, standing: Iterable[Delegation] = ()) -> None:
        self._to: dict[UUID, list[Delegation]] = defaultdict(list)
        self._from: dict[UUID, list[Delegation]] = defaultdict(list)
        for each in standing:
            self._to[each.delegate_membership_id].append(each)
            self._from[each.delegator_membership_id].append(each)

    def held_by(self, delegate_id: UUID, now: datetime) -> list[Delegation]:
        return [each for each in self._to.get(delegate_id, ()) if each.status(now) == "ACTIVE"]

    def given_by(self, delegator_id: UUID, now: datetime) -> list[Delegation]:
        """Also those that have yet to begin."""
        return [each for each in self._from.get(delegator_id, ()) if each.status(now) != "EXPIRED"]

    def involving(self, member_id: UUID, now: datetime) -> list[Delegation]:
        received = (each for each in self._to.get(member_id, ()) if each.status(now) != "EXPIRED")
        return [*self.given_by(member_id, now), *received]


def covers(delegation: Delegation, case: Case, bases: Sequence[Basis]) -> bool:
    """A task about certain cost centres needs those in scope. Any other task needs all of the document's."""
    scope = delegation.scope
    own = [basis.cost_center_ref for basis in bases]
    centers = own if all(own) else case.cost_centers
    return (
        (scope.document_types is None or case.document_type in scope.document_types)
        and (scope.legal_entity_refs is None or case.legal_entity_ref in scope.legal_entity_refs)
        and (scope.cost_center_refs is None or all(center in scope.cost_center_refs for center in centers))
        and (scope.maximum_amount is None or beyond(scope.maximum_amount, case) is None)
    )


@dataclass(frozen=True, slots=True)
class _Reach:
    """A stretch of time and scope. Amounts are left out, since any two limits share the small ones."""

    start: datetime
    end: datetime
    dimensions: tuple[frozenset[str] | None, ...]

    @classmethod
    def of(cls, delegation: Delegation) -> "_Reach":
        scope = delegation.scope
        listed = (scope.document_types, scope.legal_entity_refs, scope.cost_center_refs)
        return cls(
            delegation.valid_from,
            delegation.valid_until,
            tuple(None if each is None else frozenset(each) for each in listed),
        )

    def shared_with(self, delegation: Delegation) -> "_Reach | None":
        other = _Reach.of(delegation)
        pairs = zip(self.dimensions, other.dimensions, strict=True)
        dimensions = tuple(a if b is None else b if a is None else a & b for a, b in pairs)
        shared = _Reach(max(self.start, other.start), min(self.end, other.end), dimensions)
        return shared if shared.start < shared.end and frozenset() not in dimensions else None


def require_room_for(new: Delegation, standing: Delegations, now: datetime) -> None:
    for other in standing.given_by(new.delegator_membership_id, now):
        if _Reach.of(new).shared_with(other):
            raise DelegationOverlap(delegationId=str(other.id))
    waiting = [(new.delegate_membership_id, _Reach.of(new))]
    visited = set(waiting)
    while waiting:
        member_id, reach = waiting.pop()
        if member_id == new.delegator_membership_id:
            raise DelegationCycle
        for onward in standing.given_by(member_id, now):
            if (shared := reach.shared_with(onward)) and (onward.delegate_membership_id, shared) not in visited:
                visited.add((onward.delegate_membership_id, shared))
                waiting.append((onward.delegate_membership_id, shared))
