"""The commands that reach beyond one document. They are generators of the same form as those in `commands`."""

from tests.model.spec import commands, runs
from tests.model.spec.commands import STALE, refusal_of
from tests.model.spec.people import can_investigate, is_admin, is_cleared, may_step_in
from tests.model.spec.state import Delegation, need


def _standing(world):
    return [each for each in world.delegations if not each.revoked and world.now < each.end]


def _meet(delegations):
    """Whether they share some moment and some document."""
    scopes = ({getattr(each, name) for each in delegations} - {None} for name in ("kind", "center"))
    at_once = max(each.start for each in delegations) < min(each.end for each in delegations)
    return at_once and all(len(values) <= 1 for values in scopes)


def _closes_a_circle(world, chain):
    onward = (each for each in _standing(world) if each.delegator is chain[-1].delegate and each not in chain)
    return chain[-1].delegate is chain[0].delegator or any(
        _meet([*chain, each]) and _closes_a_circle(world, [*chain, each]) for each in onward
    )


def delegate(world, actor, delegator, to, begins, lasts, kind=None, center=None, limit=None):
    need(actor.active, 404, "not a member")
    need("reviewer" in actor.roles if actor is delegator else is_admin(actor), 403, "not theirs to delegate")
    need(actor is delegator or actor is not to, 403, "to themselves")
    reviewers = all(each.active and "reviewer" in each.roles for each in (delegator, to))
    need(reviewers and to is not delegator, 422, "not between two reviewers")
    start = world.now + max(begins, 0)
    new = Delegation(delegator, to, start, start + lasts, kind, center, limit, actor)
    need(not any(each.delegator is delegator and _meet([new, each]) for each in _standing(world)), 409, "overlap")
    need(not _closes_a_circle(world, [new]), 409, "cycle")
    yield
    world.delegations.append(new)


def revoke(world, actor, delegation, stale=False):
    may = actor in (delegation.delegator, delegation.delegate) or is_admin(actor)
    need(actor.active and (may or "auditor" in actor.roles), 404, "not visible")
    need(may, 403, "not their delegation")
    need(delegation in _standing(world), 409, "delegation ended")
    need(not stale, 412, STALE)
    yield
    world.change(delegation, revoked=True)


def _in_bulk(world, actor, items, decide):
    """Gives each item's status. `items` are tasks, each with whether its tag is stale."""
    need(actor.active, 404, "not a member")
    yield
    kinds = ((task, task.run.document.kind) for task, _ in items)
    batch = next((kind for task, kind in kinds if not refusal_of(decide(world, actor, task, batch=kind))), "none")
    statuses = []
    for task, stale in items:
        before, command = world.everything(), decide(world, actor, task, stale=stale, batch=batch)
        refused = refusal_of(command)
        statuses.append(refused.status if refused else 200)
        next(command, None)
        world.commit(before)
    return statuses


def bulk_approve(world, actor, items):
    return _in_bulk(world, actor, items, commands.approve)


def bulk_reject(world, actor, items):
    return _in_bulk(world, actor, items, commands.reject)


def offboard(world, actor, leaver, successor):
    need(actor.active, 404, "not a member")
    need(is_admin(actor), 403, "not an admin")
    need(actor not in (leaver, successor), 403, "themselves")
    need(successor is None or (successor.active and successor is not leaver), 422, "unfit successor")
    lent = (each for each in _standing(world) if each.delegate is actor and each.start <= world.now)
    need(all(each.delegator is not successor for each in lent), 403, "stands in for the successor")
    yield
    leaver.status, leaver.roles, leaver.cleared, leaver.grant = "ENDED", set(), False, None
    for each in _standing(world):
        if leaver in (each.delegator, each.delegate):
            world.change(each, revoked=True)
    if successor is None:
        return
    world.owners = {center: successor if owner is leaver else owner for center, owner in world.owners.items()}
    for document in world.documents:
        unfinished = document.state in ("DRAFT", "IN_REVIEW", "PAUSED", "REJECTED") and not document.final
        if unfinished and may_step_in(actor, document) and is_cleared(actor, document):
            _bequeath(world, document, leaver, successor)


def _bequeath(world, document, leaver, successor):
    if document.owner is leaver and is_cleared(successor, document):
        world.change(document, owner=successor)
        document.sponsors.add(successor)
        document.involved.add(successor)
    if (run := document.run) is None:
        return
    for task in list(run.tasks):
        if task.open and task.holder is leaver and runs.can_take(world, new := runs.successor_task(task, successor)):
            runs.give(world, new, task)
    asked = (case := run.case) and case.state == "OPEN" and case.investigator is leaver
    if asked and successor is not case.opener and can_investigate(successor, document):
        case.investigator = successor
        document.involved.add(successor)
        world.change(run)


def _need_configurer(actor):
    """No actor stands for the tenant's administrator or publisher, who take no part in documents."""
    if actor:
        need(actor.active, 404, "not a member")
        need(False, 403, "may not configure")


def set_member(world, actor, member, status, roles, cleared):
    _need_configurer(actor)
    yield
    member.status, member.roles, member.cleared = status, set(roles), cleared


def set_owner(world, actor, center, member):
    _need_configurer(actor)
    yield
    world.owners[center] = member


def set_grant(world, actor, member, limit):
    _need_configurer(actor)
    yield
    member.grant = limit


def publish(world, actor, policy):
    _need_configurer(actor)
    yield
    world.policies[policy.kind] = policy


def wait(world, actor, seconds, timers):
    """Without `timers`, the workers are down meanwhile."""
    yield
    world.now += seconds
    for run in world.runs:
        if timers and run.state == "IN_REVIEW":
            runs.fire_timers(world, run)
