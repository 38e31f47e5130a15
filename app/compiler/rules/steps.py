"""Compiling a template's steps for one document."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from uuid import UUID

from app.authz.model import Basis, Case
from app.compiler import errors
from app.compiler.model import OmittedStep, PlannedStep, PlannedTask, Share, Submission, Unmet
from app.compiler.rules import deadlines
from app.compiler.rules.assignment import NobodyFound, Search
from app.compiler.rules.staffing import Demand, first_unstaffable
from app.compiler.rules.survey import Survey
from app.kernel.ids import derived_id
from app.kernel.money import Total
from app.kernel.refusal import FieldError
from app.policy.model.facts import Facts
from app.policy.model.template import MAXIMUM_TASKS, Precondition, Step, Template
from app.policy.rules.conditions import Verdict, evaluate

# Facts that are worked out from a field of another name.
_SOURCES = {"employeeGroups": "employeeRef", "costCenterRefs": "costCenterRef"}


@dataclass(frozen=True, slots=True)
class Work:
    """What every pass over one document shares."""

    submission: Submission
    template: Template
    facts: Facts
    case: Case
    survey: Survey


def compile_steps(work: Work) -> tuple[list[PlannedStep], list[OmittedStep]]:
    steps: list[PlannedStep] = []
    omitted: list[OmittedStep] = []
    demands: list[Demand] = []
    for step in work.template.steps:
        verdict = _inclusion(step, work.facts)
        if verdict and not verdict.holds:
            omitted.append(OmittedStep(key=step.key, purpose=step.purpose, omitted_because=verdict.because))
            continue
        certain = frozenset(person for demand in demands for person in demand.certain if isinstance(person, UUID))
        steps.append(_compile_step(work, step, len(steps) + 1, verdict, certain))
        demands.append(_demand(steps[-1]))
        if sum(len(each.tasks) for each in steps) > MAXIMUM_TASKS:
            raise errors.TooManyTasks(stepKey=step.key)
    if (index := first_unstaffable(demands)) is not None:
        raise _nobody(steps[index].key, "everyone who could approve it is needed for an earlier step")
    return steps, omitted


def unmet_preconditions(preconditions: Iterable[Precondition], facts: Facts) -> Iterator[Unmet]:
    """A missing fact fails what is required, and never switches a precondition off."""
    for each in preconditions:
        if each.when and _known(evaluate(each.when, facts, missing_fails=False)).holds is False:
            continue
        verdict = _known(evaluate(each.require, facts, missing_fails=False))
        if not verdict.holds:
            yield Unmet(code=each.code, message=each.message, labels=each.labels, because=verdict.because)


def _known(verdict: Verdict) -> Verdict:
    if verdict.no_rate:
        raise verdict.no_rate
    return verdict


def _inclusion(step: Step, facts: Facts) -> Verdict | None:
    if step.include_when is None:
        return None
    verdict = _known(evaluate(step.include_when, facts, missing_fails=False))
    if verdict.missing:
        raise _missing_fact(step, verdict.missing, verdict.because)
    return verdict


def _missing_fact(step: Step, fact: str, because: str) -> errors.MissingFact:
    if fact.startswith("lookups."):
        place, fix = "/content", "Correct the document, or have the lookup given a default."
    elif fact in _SOURCES:
        place, fix = f"/content/{_SOURCES[fact]}", f"Fill in {_SOURCES[fact]} and submit again."
    else:
        place, fix = f"/content/{fact.replace('.', '/', 1)}", "Fill that in and submit again."
    message = f"The step {step.key} may or may not apply, because {because}. {fix}"
    return errors.MissingFact(message, errors=[FieldError(place, "required", message)], stepKey=step.key)


def _compile_step(
    work: Work, step: Step, position: int, verdict: Verdict | None, certain: frozenset[UUID]
) -> PlannedStep:
    submission = work.submission
    search = Search(
        work.survey,
        work.case,
        work.facts,
        work.template.lookups,
        submission.concerns,
        step.separation,
        replace(submission.parties, prior_approvers=certain),
        step.require_authority,
        whole_chain=step.mode == "ALL_OF",
    )
    bases: dict[UUID, list[Basis]] = defaultdict(list)
    try:
        for selector in step.assignees:
            for member, basis in search.people(selector):
                bases[member].append(basis)
    except NobodyFound as cause:
        raise _nobody(step.key, str(cause)) from None
    shares = submission.content.shares()
    tasks = [_task(work, step, member, reasons, shares) for member, reasons in bases.items()]
    if step.mode == "SEQUENTIAL_ONE":
        _require_one_person(step, tasks)
    base = deadlines.base_date(step.deadline, submission.content)
    first_due = deadlines.Due()
    if position == 1:
        zone = work.survey.inputs.time_zone
        first_due = deadlines.due(step.deadline, base, submission.now, zone, work.survey.is_working_day)
    return PlannedStep(
        key=step.key,
        position=position,
        purpose=step.purpose,
        labels=step.labels,
        mode=step.mode,
        approvals_needed=_approvals_needed(step, tasks),
        included_because=verdict.because if verdict else None,
        separation=step.separation,
        require_authority=step.require_authority,
        require_comment=step.require_comment,
        unmet_preconditions=tuple(unmet_preconditions(step.preconditions, work.facts)),
        deadline=step.deadline,
        deadline_date=base,
        due_at=first_due.at,
        escalation=step.escalation,
        correctable_fields=step.correctable_fields,
        tasks=tuple(tasks),
        dropped=tuple(dict.fromkeys(search.dropped)),
        notes=tuple(dict.fromkeys(search.notes)),
    )


def _task(
    work: Work, step: Step, member: UUID, reasons: list[Basis], shares: Mapping[str | None, tuple[Total, ...]]
) -> PlannedTask:
    first, *further = sorted(dict.fromkeys(reasons), key=lambda basis: not basis.required)
    centers = dict.fromkeys(basis.cost_center_ref for basis in reasons if basis.cost_center_ref)
    return PlannedTask(
        task_id=derived_id(work.submission.workflow_id, f"task:{step.key}:{member}"),
        membership_id=member,
        member_ref=work.survey.candidate(member).ref,
        required=first.required,
        basis=first,
        further_bases=tuple(further),
        shares=tuple(Share(cost_center_ref=center, amounts=shares[center]) for center in centers if shares[center]),
    )


def _require_one_person(step: Step, tasks: list[PlannedTask]) -> None:
    """One for the step itself, and on a split document one for each cost centre."""
    people = Counter(
        place for task in tasks for place in dict.fromkeys(_place(basis) for basis in task.bases if basis.required)
    )
    for place, count in people.items():
        if count > 1:
            raise errors.AmbiguousApprover(
                f"The step {step.key} is for one person, and its selectors found {count}{place}. "
                "Narrow them, or give the step the mode ANY_OF or ALL_OF.",
                stepKey=step.key,
            )


def _place(basis: Basis) -> str:
    return f" for {basis.cost_center_ref or 'the lines without a cost centre'}" if basis.essential else ""


def _approvals_needed(step: Step, tasks: list[PlannedTask]) -> int:
    pool = [task for task in tasks if any(basis.counts_for_mode for basis in task.bases)]
    if step.mode != "QUORUM":
        return len(pool) if step.mode == "ALL_OF" else min(len(pool), 1)
    # With owners alone there is no pool, and each of them is needed anyway. They must still be enough people.
    quorum, people = step.quorum or 1, len(pool) or sum(task.required for task in tasks)
    if people < quorum:
        raise _nobody(step.key, f"it needs {quorum} people and only {people} may approve")
    return quorum if pool else 0


def _demand(step: PlannedStep) -> Demand:
    return Demand(
        frozenset(task.membership_id for task in step.tasks if any(basis.essential for basis in task.bases)),
        frozenset(task.membership_id for task in step.tasks if any(basis.counts_for_mode for basis in task.bases)),
        step.approvals_needed,
        step.separation.deny_prior_approver,
    )


def _nobody(step_key: str, cause: str) -> errors.NoEligibleApprover:
    return errors.NoEligibleApprover(
        f"The step {step_key} cannot be approved: {cause}. Correct the directory, the template or the document.",
        stepKey=step_key,
    )
