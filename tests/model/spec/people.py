"""Who sees a document, who may decide a task, and whether anyone can finish a run."""

from tests.model.spec.state import LIVE, need

OVERSEERS = {"workflow-admin", "auditor", "integration"}


def is_admin(member):
    return "workflow-admin" in member.roles


def is_cleared(member, document):
    return member.cleared or not document.restricted


def keeps(member, document):
    return member in (document.owner, document.creator) or is_admin(member)


def may_step_in(member, document):
    return is_admin(member) and member not in document.interested


def can_investigate(member, document):
    return member.active and member.human and is_cleared(member, document)


def has_grant(member, run):
    return member.grant is not None and run.content.amount <= member.grant


def delegation_for(world, member, task):
    run, own_centers = task.run, [reason.center for reason in task.reasons]
    centers = own_centers if all(own_centers) else run.content.centers or [None]
    for each in world.delegations:
        if (
            (each.delegator, each.delegate) == (task.holder, member)
            and each.start <= world.now < each.end
            and not each.revoked
            and (each.arranger is each.delegator or each.arranger not in run.document.interested)
            and each.kind in (None, run.document.kind)
            and (each.center is None or set(centers) == {each.center})
            and (each.limit is None or run.content.amount <= each.limit)
        ):
            return each
    return None


def handles(world, member, task):
    return member is task.holder or delegation_for(world, member, task) is not None


def _is_lent(world, member, run):
    lent = (delegation_for(world, member, task) for task in run.tasks if task.state != "SUPERSEDED")
    return any(each and (run.live or run.ended_at >= each.start) for each in lent)


def sees_fully(world, member, document, run=None):
    if not member.active or document.state == "DELETED" or not is_cleared(member, document):
        return False
    return bool(
        member in document.involved
        or member.roles & OVERSEERS
        or ("override-operator" in member.roles and document.state in LIVE)
        or any(each and _is_lent(world, member, each) for each in (run, document.run))
    )


def sees(world, member, document, run=None):
    current = run is None or run.version_no == document.version_no
    own_payslip = member is document.employee and member.active and document.state == "APPROVED" and current
    return own_payslip or sees_fully(world, member, document, run)


def need_sight(world, member, document, run=None):
    need(sees(world, member, document, run), 404, "not visible")


def matches(world, member, reason):
    selector = reason.selector
    if selector.kind == "COST_CENTER_OWNER":
        return world.owners[reason.center] is member
    return selector.name in member.roles if selector.kind == "ROLE" else selector.name == member.ref


def deciders(tasks):
    return {person for task in tasks if task.decided_by for person in (task.decided_by, task.holder)}


def approvers_elsewhere(step):
    return deciders(task for task in step.run.tasks if task.step is not step and task.state == "APPROVED")


def _holds(world, member, task, reason):
    """Whether one reason for the task is good for this member today."""
    run, selector = task.run, reason.selector
    if task.step.rule.needs_authority and not has_grant(member, run):
        return False
    if selector is None:
        return True
    if selector.limit and run.content.amount > selector.limit:
        return False
    if matches(world, member, reason):
        return True
    stands_in = member is not task.holder or task.handed_over
    return stands_in and (selector.limit is None or has_grant(member, run))


def bar(world, member, task, prior=None):
    """Why the member, as holder or delegate, may not decide the task. `prior` are the earlier steps' approvers."""
    step, document = task.step, task.run.document
    prior = approvers_elsewhere(step) if prior is None else prior
    both = dict.fromkeys((member, task.holder))
    for person in both:
        bars = {
            "unfit": not (can_investigate(person, document) and "reviewer" in person.roles),
            "interested": person in document.interested,
            "coder": step.rule.no_coder and person in document.coders,
            "prior approver": step.rule.no_prior_approver and person in prior,
            "counted": person in deciders(step.tasks),
        }
        if found := next((why for why, applies in bars.items() if applies), None):
            return found if person is member else "delegator barred"
    good = [reason for reason in task.reasons if all(_holds(world, person, task, reason) for person in both)]
    enough = (
        good
        and all(reason in good for reason in task.reasons if reason.essential)
        and (not task.counts or any(reason.counts for reason in good))
    )
    return None if enough else "relationship or limit"


def is_met(step, approved):
    """Whether approving these tasks completes the step."""
    essential = (task for task in step.tasks if task.essential and task.state != "SUPERSEDED")
    return sum(task.counts for task in approved) >= step.needed and all(task in approved for task in essential)


def can_be_approved(world, run):
    """Tries every way in which holders and their delegates could approve what is left."""
    steps = [step for step in run.steps if step.state in ("ACTIVE", "PENDING")]

    def search(steps, prior, waiting=None, approved=(), used=frozenset()):
        if not steps:
            return True
        step = steps[0]
        if waiting is None:
            waiting = [task for task in step.tasks if task.open and task.required]
            approved, prior = (
                [task for task in step.tasks if task.state == "APPROVED"],
                prior | approvers_elsewhere(step),
            )
        if is_met(step, approved):
            return search(steps[1:], prior | used)
        if not is_met(step, [*approved, *waiting]):
            return False
        task, *rest = waiting
        able = (each for each in world.people if handles(world, each, task) and not bar(world, each, task, prior))
        return any(
            search(steps, prior, rest, [*approved, task], used | {member, task.holder})
            for member in able
            if used.isdisjoint((member, task.holder))
        ) or search(steps, prior, rest, approved, used)

    return search(steps, frozenset())


def is_stuck(world, run):
    """Nobody that a live run waits for can take it to approval. An administrator then has to be told."""
    if case := run.case:
        awaited = case.investigator if case.state == "OPEN" else case.opener
        if not sees_fully(world, awaited, run.document, run):
            return True
    return not can_be_approved(world, run)
