"""Investigations, overrides and payslip answers. They are generators of the same form as those in `commands`."""

from tests.model.spec import runs
from tests.model.spec.commands import approve, need_fresh, need_keeper, refusal_of
from tests.model.spec.people import (
    can_investigate,
    handles,
    has_grant,
    is_cleared,
    may_step_in,
    need_sight,
)
from tests.model.spec.policies import HOUR
from tests.model.spec.state import SECOND_OPERATOR_ABOVE, Case, Override, Proof, need


def investigate(world, actor, run, to, stale=False):
    need_sight(world, actor, run.document, run)
    own = [task for task in run.tasks if task.holder is actor]
    lent = [task for task in run.tasks if task.open and task not in own and handles(world, actor, task)]
    tasks = [task for task in own if task.open] + lent or own
    need(tasks, 403, "not their task")
    refusals = [refusal_of(approve(world, actor, task)) for task in tasks]
    if all(refusals):
        raise refusals[0]
    need_fresh(stale)
    need(can_investigate(to, run.document) and to is not actor, 422, "target cannot investigate")
    yield
    run.cases.append(Case(run, actor, to, world.now))
    run.document.involved.add(to)
    world.change(run, state="PAUSED")
    world.change(run.document, state="PAUSED")
    runs.ask_to_look_again(world, run)


def respond(world, actor, case, stale=False):
    need_sight(world, actor, case.run.document, case.run)
    need(actor is case.investigator, 403, "not the investigator")
    need(case.state == "OPEN", 409, "case not open")
    need_fresh(stale)
    yield
    case.state = "ANSWERED"
    runs.ask_to_look_again(world, case.run)


def _need_to_steer(world, actor, case, states, also=None):
    need_sight(world, actor, case.run.document, case.run)
    need(actor in (case.opener, also) or may_step_in(actor, case.run.document), 403, "not their case")
    need(case.state in states, 409, "wrong case state")


def _go_on(world, case, state):
    run, case.state = case.run, state
    run.step.since += world.now - case.opened_at
    world.change(run, state="IN_REVIEW")
    world.change(run.document, state="IN_REVIEW")
    runs.ask_to_look_again(world, run)


def resume(world, actor, case, stale=False):
    _need_to_steer(world, actor, case, ("ANSWERED",))
    need_fresh(stale)
    yield
    _go_on(world, case, "RESUMED")


def withdraw_investigation(world, actor, case, stale=False):
    _need_to_steer(world, actor, case, ("OPEN", "ANSWERED"))
    need_fresh(stale)
    yield
    _go_on(world, case, "CANCELLED")


def reassign_investigation(world, actor, case, to, stale=False):
    _need_to_steer(world, actor, case, ("OPEN",), also=case.investigator)
    need_fresh(stale)
    other = to not in (case.opener, case.investigator)
    need(other and can_investigate(to, case.run.document), 422, "target cannot investigate")
    yield
    case.investigator = to
    case.run.document.involved.add(to)
    world.change(case.run)


def _need_operator(world, actor, run):
    need_sight(world, actor, run.document, run)
    need("override-operator" in actor.roles, 403, "not an operator")
    need(run.live, 409, "run ended")


def _may_override(member, run):
    impartial = member not in run.document.interested
    return member.active and "override-operator" in member.roles and impartial and has_grant(member, run)


def step_up(world, actor, run, second_factor=True):
    need(second_factor, 401, "no second factor")
    _need_operator(world, actor, run)
    yield
    run.proofs.append(Proof(run, actor, world.now))


def override(world, actor, run, proof, tasks, stale=False):
    _need_operator(world, actor, run)
    need(set(tasks) == set(run.outstanding), 409, "wrong task list")
    asked = run.override
    stands = asked and world.now - asked.at < HOUR and set(asked.tasks) == set(tasks)
    first = asked.operators[0] if stands and _may_override(asked.operators[0], run) else None
    need(first is not actor, 409, "awaits a second operator")
    need(_may_override(actor, run), 403, "interested or beyond the grant")
    fresh = proof and not proof.used and world.now - proof.at < 300
    need(fresh and (proof.run, proof.operator) == (run, actor), 403, "invalid proof")
    need_fresh(stale)
    yield
    proof.used = True
    if first:
        asked.operators.append(actor)
    else:
        run.override = Override([actor], tasks, world.now)
    world.change(run)
    if not first and run.content.amount > SECOND_OPERATOR_ABOVE:
        return 202
    run.override.state = "AWAITING_REVIEW"
    runs.approve(world, run, "EMERGENCY_OVERRIDE")
    return 200


def review_override(world, actor, run, stale=False):
    need_sight(world, actor, run.document, run)
    need(actor.roles & {"auditor", "workflow-admin"}, 403, "not an overseer")
    need(run.override.state == "AWAITING_REVIEW", 409, "nothing to review")
    need(actor not in {*run.override.operators, *run.document.interested}, 403, "not independent")
    need_fresh(stale)
    yield
    run.override.state = "REVIEWED"
    world.change(run)


def _answer_payslip(world, actor, run, stale, state):
    need_sight(world, actor, run.document, run)
    need(actor is run.document.employee, 403, "not their payslip")
    need(run.acknowledgement.state == "OPEN", 409, "already answered")
    need_fresh(stale)
    yield
    world.change(run.acknowledgement, state=state)
    world.change(run)


def acknowledge(world, actor, run, stale=False):
    return _answer_payslip(world, actor, run, stale, "ACKNOWLEDGED")


def dispute(world, actor, run, stale=False):
    return _answer_payslip(world, actor, run, stale, "DISPUTED")


def resolve_dispute(world, actor, run, stale=False):
    need_keeper(world, actor, run.document, run)
    need(is_cleared(actor, run.document), 403, "no clearance")
    need(run.acknowledgement.state == "DISPUTED", 409, "not disputed")
    need_fresh(stale)
    yield
    world.change(run.acknowledgement, state="RESOLVED")
    world.change(run)
