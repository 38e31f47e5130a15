"""The commands on a document, on its run and on its tasks.

Each is a generator. Up to its `yield` it only judges, and raises the first refusal in the order that the API promises:
404, 403 for who, 409 for state, 403 for limits and separation, 412, 422. After the `yield` it takes effect.
`stale` says that the request carries a tag that is not the current one.
"""

from dataclasses import replace

from tests.model.spec import runs
from tests.model.spec.people import (
    bar,
    handles,
    is_admin,
    is_cleared,
    keeps,
    may_step_in,
    need_sight,
    sees_fully,
)
from tests.model.spec.policies import INVOICE, PAYSLIP
from tests.model.spec.state import Document, Refused, Task, need

STALE = "stale tag"


def refusal_of(command):
    """What would refuse a command, without carrying it out."""
    try:
        next(command)
    except Refused as refused:
        return refused
    return None


def need_fresh(stale):
    need(not stale, 412, STALE)


def _need_submitter(actor):
    need(actor.roles & {"submitter", "integration"}, 403, "not a submitter")


def need_keeper(world, actor, document, run=None):
    need_sight(world, actor, document, run)
    need(keeps(actor, document), 403, "not their document")


def _need_keeper_of_document(world, actor, document, states):
    need_keeper(world, actor, document)
    need(not document.final, 409, "finally rejected")
    need(document.state in states, 409, "wrong document state")
    need(is_cleared(actor, document), 403, "no clearance")


def _trial(document, **parties):
    """A copy of the document with more people in its sets, to compile against without changing anything."""
    return replace(document, **{name: getattr(document, name) | set(more) for name, more in parties.items()})


def create(world, actor, owner, content, employee=None, submit=False):
    need(actor.active, 404, "not a member")
    _need_submitter(actor)
    need(actor.cleared or not employee, 403, "no clearance")
    need(owner.active, 422, "inactive owner")
    yield
    name, kind = f"doc{len(world.documents) + 1}", PAYSLIP if employee else INVOICE
    coders = {actor} if content.center else set()
    document = Document(name, kind, actor, owner, employee, content, {actor, owner}, coders, {actor, owner})
    world.documents.append(document)
    if submit:
        # A routing refusal keeps the draft.
        runs.start(world, runs.compile_run(world, document, content, 1))
        document.tag += 1


def edit(world, actor, document, content, stale=False):
    _need_keeper_of_document(world, actor, document, ("DRAFT", "REJECTED"))
    need_fresh(stale)
    yield
    before = document.draft or document.sealed
    if (content.center, content.split) != (before.center, before.split):
        document.coders.add(actor)
    world.change(document, draft=content)


def submit(world, actor, document, stale=False):
    need_sight(world, actor, document)
    _need_submitter(actor)
    need(not document.final, 409, "finally rejected")
    need(document.draft and document.state != "CANCELLED", 409, "nothing to submit")
    need_fresh(stale)
    run = runs.compile_run(world, _trial(document, sponsors=[actor]), document.draft, document.version_no + 1)
    yield
    run.document = document
    document.sponsors.add(actor)
    document.involved.add(actor)
    runs.start(world, run)


def delete(world, actor, document, stale=False):
    need_keeper(world, actor, document)
    need(not document.runs, 409, "was submitted")
    need_fresh(stale)
    yield
    world.change(document, state="DELETED")


def cancel_document(world, actor, document, stale=False):
    _need_keeper_of_document(world, actor, document, ("DRAFT", "IN_REVIEW", "PAUSED", "REJECTED"))
    need_fresh(stale)
    yield
    if (run := document.run) and run.live:
        runs.end(world, run, "CANCELLED")
    elif run:
        world.change(run)
    world.change(document, state="CANCELLED")


def amend(world, actor, document, stale=False):
    _need_keeper_of_document(world, actor, document, ("APPROVED", "CANCELLED"))
    need_fresh(stale)
    yield
    world.change(document, state="DRAFT", draft=document.draft or document.sealed)
    if run := document.run:
        world.change(run, state="SUPERSEDED" if run.state == "APPROVED" else run.state)
        closed = {"OPEN": "CANCELLED", "DISPUTED": "RESOLVED"}
        if (asked := run.acknowledgement) and asked.state in closed:
            world.change(asked, state=closed[asked.state])


def withdraw(world, actor, run, stale=False):
    need_keeper(world, actor, run.document, run)
    need(run.live, 409, "run ended")
    need_fresh(stale)
    yield
    runs.return_to_owner(world, run)


def cancel(world, actor, run, stale=False):
    need_keeper(world, actor, run.document, run)
    need(run.live, 409, "run ended")
    need_fresh(stale)
    yield
    runs.end(world, run, "CANCELLED", "CANCELLED")


def migrate(world, actor, run, stale=False):
    need_sight(world, actor, run.document, run)
    need(may_step_in(actor, run.document), 403, "not an impartial admin")
    need(run.live, 409, "run ended")
    need_fresh(stale)
    new = runs.compile_run(world, run.document, run.content, run.version_no)
    yield
    runs.end(world, run, "SUPERSEDED")
    runs.start(world, new)


def comment(world, actor, run, restricted=False):
    need_sight(world, actor, run.document, run)
    need(sees_fully(world, actor, run.document, run), 403, "sees only the record")
    oversees = actor.roles & {"workflow-admin", "auditor"} and actor not in run.document.interested
    need(oversees or not restricted, 403, "not an overseer")
    yield
    run.comments += 1


def need_standing(world, actor, task):
    run = task.run
    need_sight(world, actor, run.document, run)
    need("reviewer" in actor.roles and handles(world, actor, task), 403, "not their task")
    need(task.state == "ACTIONABLE", 409, "task not actionable")
    need(run.state != "PAUSED", 409, "paused")
    why = bar(world, actor, task)
    need(not why, 403, why)


def need_fit_for_bulk(task, kind):
    need(task.run.content.amount <= task.run.policy.bulk_cap, 409, "above the bulk cap")
    need(task.run.document.kind == kind, 409, "another type than the batch")


def approve(world, actor, task, tag="task", stale=False, batch=None):
    need_standing(world, actor, task)
    if batch:
        need_fit_for_bulk(task, batch)
    need_fresh(stale)
    yield
    world.change(task, state="APPROVED", decided_by=actor)
    world.change(task.run)
    runs.advance(world, task.run)


def reject(world, actor, task, tag="task", stale=False, batch=None, final=False, why="Wrong project."):
    need_standing(world, actor, task)
    if batch:
        need_fit_for_bulk(task, batch)
    need_fresh(stale)
    need(len(why) >= 3, 422, "no reason given")
    yield
    world.change(task, state="REJECTED", decided_by=actor)
    world.change(task.run)
    if task.required:
        task.step.state = "REJECTED"
        runs.end(world, task.run, "REJECTED", "REJECTED")
        task.run.document.final = final


def correct(world, actor, task, content, tag="task", stale=False):
    run, document, allowed = task.run, task.run.document, task.step.rule.correctable
    need_standing(world, actor, task)
    need(allowed, 403, "step corrects nothing")
    need_fresh(stale)
    names = {"amount": "grossAmount", "center": "costCenterRef", "split": "lines", "wording": "lines.description"}
    fields = {field for name, field in names.items() if getattr(content, name) != getattr(run.content, name)}
    need(fields, 422, "nothing corrected")
    need(fields <= set(allowed), 403, "field not correctable")
    material = fields != {"lines.description"}
    new = material and runs.compile_run(world, _trial(document, coders=[actor]), content, run.version_no + 1)
    yield
    if new:
        new.document = document
        document.coders.add(actor)
        runs.end(world, run, "SUPERSEDED")
        runs.start(world, new)
    else:
        runs.ask_to_look_again(world, run)


def _need_suitable(world, actor, new):
    need(new.holder is not actor, 403, "target is themselves")
    need(not runs.is_in_step(new.holder, new.step), 409, "target is in the step")
    need(not bar(world, new.holder, new), 403, "target is barred")


def reassign(world, actor, task, to, tag="task", stale=False):
    document = task.run.document
    need_sight(world, actor, document, task.run)
    theirs = "reviewer" in actor.roles and handles(world, actor, task)
    need((theirs or is_admin(actor)) and actor not in document.interested, 403, "not theirs to hand over")
    need(task.open, 409, "task ended")
    _need_suitable(world, actor, new := runs.successor_task(task, to))
    need(theirs or not handles(world, actor, new), 403, "target is someone the admin stands in for")
    need_fresh(stale)
    yield
    runs.give(world, new, task)


def add_approver(world, actor, run, step, to, stale=False):
    document = run.document
    need_sight(world, actor, document, run)
    has_part = (
        actor in document.sponsors
        or any(task.holder is actor for each in document.runs for task in each.tasks)
        or any(task.open and handles(world, actor, task) for task in run.tasks)
    )
    need(has_part or may_step_in(actor, document), 403, "not a participant")
    need(run.live, 409, "run ended")
    need(to is not actor, 403, "target is themselves")
    need(step.state in ("ACTIVE", "PENDING"), 409, "target step has ended")
    _need_suitable(world, actor, new := Task(step, to, [runs.ADDED]))
    need_fresh(stale)
    yield
    runs.give(world, new)
