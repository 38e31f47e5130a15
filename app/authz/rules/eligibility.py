"""Who may decide. `eligibility` is the one answer for commands and lists; the compiler uses the same parts."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from fractions import Fraction
from uuid import UUID

from app.authz.model import Authority, Bar, Basis, Case, Cover, Delegation, Grounds, Lent, Parties, Separation
from app.directory.model.entries import Member
from app.directory.model.rates import NoRate
from app.directory.model.roster import Roster
from app.kernel.actor import Role
from app.kernel.money import Limit


def eligibility(
    roster: Roster,
    member: Member,
    case: Case,
    bases: Sequence[Basis],
    separation: Separation,
    parties: Parties,
    now: datetime,
    delegation: Delegation | None = None,
) -> Grounds | Bar:
    """Whether a member may decide, today, a task assigned for these reasons: their own, or their delegator's."""
    if bar := unfit(roster, member, case, now) or separated(member.membership_id, separation, parties):
        return bar

    lent = None
    if delegation:
        # A delegation lends what its delegator has today, and no more.
        delegator = roster.by_id[delegation.delegator_membership_id]
        theirs = eligibility(roster, delegator, case, bases, separation, parties, now)
        if isinstance(theirs, Bar):
            return Bar.HOLDER_BARRED
        # Checked here too, so that the rate it takes is among the decision's grounds.
        if delegation.scope.maximum_amount and (bar := beyond(delegation.scope.maximum_amount, case)):
            return bar
        lent = Lent(
            delegation_id=delegation.id,
            delegator_membership_id=delegator.membership_id,
            scope=delegation.scope,
            covers=theirs.covers,
        )
        bases = [each.basis for each in theirs.covers]

    def check(basis: Basis) -> Cover | Bar:
        matches = related(roster, member, basis, case, now)
        if not (matches or delegation or basis.reassigned):
            return Bar.RELATIONSHIP_ENDED
        # A selector's limit is a trust in the people it finds. Anyone else needs authority of their own.
        needs_grant = basis.maximum_amount is not None and not matches
        return cover(
            basis, case, lambda: authorities(roster, member, case, basis.cost_center_ref, now), needs_grant=needs_grant
        )

    results = [(basis, check(basis)) for basis in bases]
    # Each essential reason must hold, and one of those that make the approval count towards the step's mode.
    needs = [[result] for basis, result in results if basis.essential]
    needs += [[result for basis, result in results if basis.counts_for_mode], [result for _, result in results]]
    for alternatives in needs:
        bars = [result for result in alternatives if isinstance(result, Bar)]
        if bars and len(bars) == len(alternatives):
            return bars[0]
    covers = tuple(result for _, result in results if isinstance(result, Cover))
    return Grounds(
        covers=covers, separation=separation, conversions=tuple(case.exchange.used.values()), delegation=lent
    )


def unfit(roster: Roster, member: Member, case: Case, now: datetime) -> Bar | None:
    """What keeps a member from deciding anything on this document."""
    if not roster.is_active(member, now):
        return Bar.INACTIVE
    if member.kind != "HUMAN":
        return Bar.NOT_HUMAN
    if not member.holds(Role.REVIEWER, case.legal_entity_ref, now):
        return Bar.NOT_REVIEWER
    if case.clearance and case.clearance not in member.clearances:
        return Bar.NO_CLEARANCE
    return None


def separated(member_id: UUID, separation: Separation, parties: Parties) -> Bar | None:
    if separation.deny_submitter and member_id in parties.interested:
        return Bar.INTERESTED_PARTY
    if separation.deny_prior_coder and member_id in parties.coders:
        return Bar.PRIOR_CODER
    if separation.deny_prior_approver and member_id in parties.prior_approvers:
        return Bar.PRIOR_APPROVER
    return Bar.ALREADY_COUNTED if member_id in parties.counted else None


def related(roster: Roster, member: Member, basis: Basis, case: Case, now: datetime) -> bool:
    """Whether the relationship that produced a task still holds."""
    match basis.selector:
        case "MEMBERSHIP" | "ADDED":
            return member.ref == basis.member_ref
        case "ROLE":
            return member.holds(basis.role_key or "", case.legal_entity_ref, now)
        case "GROUP":
            return basis.group_ref in member.groups
        case "MANAGER" if basis.manager_of:
            return roster.by_id[basis.manager_of].manager_ref == member.ref
        case "MANAGER_CHAIN" if basis.manager_of:
            return any(manager.ref == member.ref for manager in roster.managers_of(roster.by_id[basis.manager_of]))
        case "COST_CENTER_OWNER":
            return any(center.owner_ref == member.ref for center in list(roster.lineage(basis.cost_center_ref))[:1])
        case "PARENT_COST_CENTER_OWNER":
            return any(center.owner_ref == member.ref for center in list(roster.lineage(basis.cost_center_ref))[1:])
    return False


def authorities(roster: Roster, member: Member, case: Case, cost_center: str | None, now: datetime) -> list[Authority]:
    """A member's grants that fit the case: for one cost centre if the task is about one, else for all of them."""
    grants = roster.grants_by_member.get(member.ref, ())
    centers = (cost_center,) if cost_center else case.cost_centers
    lineages = [{center.ref for center in roster.lineage(ref)} for ref in centers] if grants else []
    return [
        Authority(ref=grant.ref, maximum_amount=grant.maximum_amount)
        for grant in grants
        if grant.in_window(now)
        and grant.legal_entity_ref in (None, case.legal_entity_ref)
        and grant.document_type in (None, case.document_type)
        and (grant.cost_center_ref is None or all(grant.cost_center_ref in lineage for lineage in lineages))
    ]


def cover(
    basis: Basis, case: Case, grants: Callable[[], Iterable[Authority]], *, needs_grant: bool = False
) -> Cover | Bar:
    """Check the selector's limit and, where it is asked for, the person's own authority."""
    if basis.maximum_amount and (bar := beyond(basis.maximum_amount, case)):
        return bar
    if not (basis.require_authority or needs_grant):
        return Cover(basis=basis)
    found = covering_grant(grants(), case)
    return found if isinstance(found, Bar) else Cover(basis=basis, grant=found)


def covering_grant(grants: Iterable[Authority], case: Case) -> Authority | Bar:
    bars = set()
    for grant in grants:
        if not (bar := beyond(grant.maximum_amount, case)):
            return grant
        bars.add(bar)
    return Bar.NO_RATE if Bar.NO_RATE in bars else Bar.NO_AUTHORITY


def beyond(limit: Limit, case: Case) -> Bar | None:
    """Limits are inclusive, and a document without an amount counts as zero."""
    if not limit.value:
        return Bar.OVER_LIMIT if any(part.value for part in case.amount) else None
    try:
        return Bar.OVER_LIMIT if case.exchange.value(case.amount, limit.currency) > Fraction(limit.value) else None
    except NoRate:
        return Bar.NO_RATE
