"""Compiling a run, and how it moves and ends."""

from tests.model.spec.people import bar, can_be_approved, deciders, is_met, matches
from tests.model.spec.policies import HOUR
from tests.model.spec.state import Acknowledgement, Reason, Run, Step, Task, need

UNROUTABLE = "no eligible approver"
ADDED = Reason(None, essential=True)


def compile_run(world, document, content, version_no):
    """The run that this content would get today. It changes nothing."""
    run, certain = Run(document, world.policies[document.kind], content, version_no), set()
    for rule in run.policy.steps:
        if rule.above is not None and content.amount <= rule.above:
            continue
        step, found = Step(run, rule), {}
        for reason in _reasons(rule, content):
            named = (each for _, each in sorted(world.members.items()) if matches(world, each, reason))
            able = [each for each in named if not bar(world, each, Task(step, each, [reason]), certain)]
            need(able or not reason.selector.required, 422, UNROUTABLE)
            for member in able:
                found.setdefault(member, []).append(reason)
        run.steps.append(step)
        run.tasks += [Task(step, member, reasons) for member, reasons in found.items()]
        pool = [task.holder for task in step.tasks if task.counts]
        step.needed = {"ALL_OF": len(pool), "QUORUM": rule.quorum}.get(rule.mode, min(len(pool), 1))
        certain |= {task.holder for task in step.tasks if task.essential}
        certain |= set(pool if len(pool) <= step.needed else ())
    need(can_be_approved(world, run), 422, UNROUTABLE)
    return run


def _reasons(rule, content):
    for selector in rule.selectors:
        if selector.kind == "COST_CENTER_OWNER":
            yield from (Reason(selector, center, len(content.centers) > 1) for center in content.centers)
        else:
            yield Reason(selector)


def start(world, run):
    document, prior = run.document, run.document.run
    # Nobody can remove an added approver, so neither does starting over.
    for old in prior.tasks if prior and not prior.mode else ():
        if old.added and old.state != "SUPERSEDED":
            step = next((each for each in run.steps if each.rule.key == old.step.rule.key), run.steps[-1])
            if own := next((task for task in step.tasks if task.holder is old.holder), None):
                own.reasons = [*own.reasons, ADDED]
            else:
                run.tasks.append(Task(step, old.holder, [ADDED]))
    document.runs.append(run)
    document.involved |= {task.holder for task in run.tasks}
    if (document.state, document.version_no) != ("IN_REVIEW", run.version_no):
        world.change(document, state="IN_REVIEW", sealed=run.content, version_no=run.version_no, draft=None)
    _begin_next_step(world, run)


def advance(world, run):
    step = run.step
    approved = [task for task in step.tasks if task.state == "APPROVED"]
    if is_met(step, approved):
        _leave(world, step, "COMPLETED")
    elif sum(task.counts for task in approved) >= step.needed:
        _cancel(world, [task for task in step.tasks if task.counts and not task.essential])


def _leave(world, step, state):
    _cancel(world, step.tasks)
    step.state = state
    _begin_next_step(world, step.run)


def _begin_next_step(world, run):
    step = next((each for each in run.steps if each.state == "PENDING"), None)
    if step is None:
        approve(world, run, "AUTOMATIC" if any(each.state == "TIMED_OUT" for each in run.steps) else "STANDARD")
        return
    step.state, step.since = "ACTIVE", world.now
    for task in step.tasks:
        if task.open:
            world.change(task, state="ACTIONABLE")


def _cancel(world, tasks):
    for task in tasks:
        if task.open:
            world.change(task, state="CANCELLED")


def approve(world, run, mode):
    end(world, run, "APPROVED", "APPROVED")
    run.mode = mode
    if run.document.restricted:
        run.acknowledgement = Acknowledgement()


def end(world, run, state, document_state=None):
    if run.case:
        run.case.state = "CANCELLED"
    _cancel(world, run.tasks)
    for step in run.steps:
        if step.state in ("ACTIVE", "PENDING"):
            step.state = "CANCELLED"
    world.change(run, state=state, ended_at=world.now)
    if document_state:
        world.change(run.document, state=document_state)


def return_to_owner(world, run):
    end(world, run, "WITHDRAWN", "DRAFT")
    run.document.draft = run.content


def ask_to_look_again(world, run):
    world.changed |= {run, *(task for task in run.step.tasks if task.open)}


def is_in_step(member, step):
    return member in deciders(step.tasks) or any(task.holder is member and task.open for task in step.tasks)


def successor_task(task, member):
    return Task(task.step, member, task.reasons, handed_over=True)


def can_take(world, task):
    return not is_in_step(task.holder, task.step) and not bar(world, task.holder, task)


def give(world, task, in_place_of=None):
    if in_place_of:
        world.change(in_place_of, state="SUPERSEDED")
    task.state = "ACTIONABLE" if task.step.state == "ACTIVE" else "PENDING"
    task.run.tasks.append(task)
    task.run.document.involved.add(task.holder)
    world.change(task.run)


def fire_timers(world, run):
    step = run.step
    for each in step.rule.escalations[step.fired :]:
        if step.state != "ACTIVE" or world.now < step.since + each.hours * HOUR:
            return
        step.fired += 1
        _escalate(world, step, each.action, world.members.get(each.to))


def _escalate(world, step, action, target):
    run = step.run
    if action == "RETURN_TO_OWNER":
        return_to_owner(world, run)
    elif action == "ADD_APPROVER" and can_take(world, new := Task(step, target, [ADDED])):
        give(world, new)
    elif action == "REASSIGN":
        for task in step.tasks:
            if task.open and task.required and not task.added and can_take(world, new := successor_task(task, target)):
                give(world, new, task)
    elif action == "APPROVE":
        watched = any(task.open and task.added for task in step.tasks)
        if run.content.amount <= run.policy.automatic_cap and not watched:
            world.change(run)
            _leave(world, step, "TIMED_OUT")
