"""Whether the grounds stored with a decision would have allowed it. Each function yields what does not hold."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from uuid import UUID

from app.authz.model import Authority, Basis, Case, Cover, Delegation, DelegationScope, Grounds, Lent
from app.authz.rules import delegations
from app.authz.rules.eligibility import beyond, separated
from app.compiler.rules.assignment import WHY
from app.kernel.canonical import Json
from app.kernel.money import Limit
from app.records.evidence.model import Told
from app.records.evidence.rules.configuration import DELEGATED, REVOKED, Configuration
from app.records.evidence.rules.state import ADDED, Plan, Task


def of_task(recorded: Json) -> Grounds:
    return Grounds.model_validate({name: recorded[name] for name in Grounds.model_fields if name in recorded})


def about_another(plan: Plan, snapshot_hash: str, recorded: Json) -> Iterator[str]:
    if recorded["contentSha256"] != plan.snapshot.document.content_sha256:
        yield "it was made on other content than the run's"
    if recorded["snapshotSha256"] != snapshot_hash:
        yield "it was made under another plan than the run's"


def against_deciding(plan: Plan, task: Task, entry: Told, recorded: Json, history: Configuration) -> Iterator[str]:
    grounds, case = of_task(recorded), plan.case(recorded)
    lent = grounds.delegation
    if entry.actor_id is None:
        yield "no person made it"
        return
    if lent:
        yield from _against_delegation(lent, task, entry, case, history)
        yield from _against_covers(lent.covers, task.bases, case, f"{task.name}'s")
    elif entry.actor_id != task.holder:
        yield f"the task was {task.name}'s, and no delegation is recorded"
    yield from _against_covers(grounds.covers, task.bases, case, "their")
    yield from against_separation(plan, task, entry.actor_id, "the decider")
    if lent:
        yield from against_separation(plan, task, task.holder, task.name)


def against_separation(plan: Plan, task: Task, member_id: str, name: str) -> Iterator[str]:
    if bar := separated(UUID(member_id), task.step.plan.separation, plan.parties(task.step)):
        yield f"{name} {WHY[bar]}"


def _identity(basis: Basis) -> tuple[object, ...]:
    # An added approver's ref is not in the entry that added them. Their id is, and it is the task's holder.
    who = (None if basis.selector == ADDED else basis.member_ref, basis.role_key, basis.group_ref, basis.manager_of)
    terms = (basis.cost_center_ref, basis.maximum_amount, basis.require_authority, basis.required, basis.essential)
    return basis.selector, who, terms


def _against_covers(covers: Sequence[Cover], bases: Sequence[Basis], case: Case, whose: str) -> Iterator[str]:
    held, asked = [_identity(cover.basis) for cover in covers], [_identity(basis) for basis in bases]
    counting = [_identity(basis) for basis in bases if basis.counts_for_mode]
    essential = [_identity(basis) for basis in bases if basis.essential]
    if not held or any(each not in asked for each in held):
        yield f"{whose} grounds are not those for which the task was given"
    elif any(each not in held for each in essential) or (counting and not any(each in held for each in counting)):
        yield f"{whose} grounds leave out a capacity that the step needs"
    for cover in covers:
        if cover.basis.maximum_amount and beyond(cover.basis.maximum_amount, case):
            yield f"the amount is not within the step's limit of {cover.basis.maximum_amount}"
        if cover.grant:
            yield from _against_grant(cover.grant, case, whose)
        elif cover.basis.require_authority:
            yield f"the step needs a grant of authority, and {whose} grounds name none"


def _against_grant(grant: Authority, case: Case, whose: str) -> Iterator[str]:
    if beyond(grant.maximum_amount, case):
        yield f"the amount is not within {whose} grant {grant.ref} of {grant.maximum_amount}"


def _against_delegation(lent: Lent, task: Task, entry: Told, case: Case, history: Configuration) -> Iterator[str]:
    given = history.before(DELEGATED, lent.delegation_id, entry)
    if given is None or given.body is None:
        yield f"the delegation {lent.delegation_id} is not on record before it"
        return
    facts = given.facts
    delegation = Delegation(
        lent.delegation_id,
        UUID(facts["delegatorMembershipId"]),
        UUID(facts["delegateMembershipId"]),
        DelegationScope.model_validate(facts["scope"]),
        datetime.fromisoformat(facts["validFrom"]),
        datetime.fromisoformat(facts["validUntil"]),
        UUID(given.actor_id),
        given.at,
    )
    people = (facts["delegatorMembershipId"], str(lent.delegator_membership_id), facts["delegateMembershipId"])
    if people != (task.holder, task.holder, entry.actor_id):
        yield f"the delegation {delegation.id} is between other people"
    revoked = history.before(REVOKED, delegation.id, entry)
    if delegation.status(entry.at) != "ACTIVE" or (revoked and revoked.recorded.position and entry.recorded.position):
        yield f"the delegation {delegation.id} was not in force"
    if not delegations.covers(delegation, case, task.bases):
        yield f"the document is outside the scope of the delegation {delegation.id}"


def against_operating(plan: Plan, entry: Told) -> Iterator[str]:
    """What each operator of an override must meet. It uses up their step-up proof."""
    facts = entry.facts
    if entry.actor_id is None or plan.proofs.pop(facts["stepUpProofId"], None) != entry.actor_id:
        yield "the operator has no unused step-up proof on record"
    elif UUID(entry.actor_id) in plan.snapshot.parties.interested:
        yield "the operator is a party to the document"
    yield from _against_grant(Authority.model_validate(facts["grant"]), plan.case(facts), "the operator's")
    waiting = {task_id for task_id, task in plan.tasks.items() if task.state == "OPEN" and task.required}
    if set(facts["bypassedTaskIds"]) != waiting:
        yield "the tasks that the operator acknowledged are not those that were bypassed"


def against_confirming(plan: Plan, entry: Told) -> Iterator[str]:
    facts = entry.facts
    request, threshold = plan.requests.get(facts["overrideId"]), facts.get("secondOperatorAbove")
    if request is not None and request.actor_id == entry.actor_id:
        yield "the operator confirmed their own request"
    elif facts.get("firstOperatorMembershipId") != (request and request.actor_id):
        yield "the first operator's request is not on record"
    elif request is None and threshold and beyond(limit := Limit.model_validate(threshold), plan.case(facts)):
        yield f"above {limit} it needs a second operator, and had none"
