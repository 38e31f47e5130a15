"""What must hold of the stored rows, whatever the model says. They would catch a mistake that both sides share."""

from uuid import UUID

from app.compiler.rules.plan import compile_again
from app.execution.service import runs
from app.policy.model.content import Content
from app.policy.service import current as policies
from app.policy.service import drafts as templates

ENDED = ("REJECTED", "CANCELLED", "WITHDRAWN", "SUPERSEDED")


def compilation_is_deterministic(db, tenant_id, row, content):
    def check(tx):
        run = runs.load(tx, {UUID(row.id): UUID(row.document_id)})[UUID(row.id)]
        considered = templates.by_ids(tx, list(run.snapshot.selection.considered_version_ids)).values()
        kind = policies.policy(tx).types[run.document.document_type]
        assert (
            compile_again(run.snapshot, list(considered), kind, Content.model_validate(content)).sealed() == run.sealed
        )

    db.run(UUID(tenant_id), check)


def no_required_step_is_empty(run):
    assert run.steps
    for step in run.steps:
        assert len(_required(step)) >= max(step.approvals_needed, 1)


def an_any_of_step_has_at_most_one_winner(run):
    for step in run.steps:
        assert all(len(task.decisions) <= 1 for task in step.tasks)
        if step.completion_mode in ("ANY_OF", "SEQUENTIAL_ONE"):
            assert sum(len(task.decisions) for task in _required(step) if not _is_essential(task)) <= 1


def a_step_completes_only_with_the_approvals_it_needs(run):
    for step in run.steps:
        if step.state == "COMPLETED":
            approved = [task for task in _required(step) if _decisions(task) == ["APPROVE"]]
            needed = [task for task in _required(step) if step.completion_mode == "ALL_OF" or _is_essential(task)]
            assert all(task in approved for task in needed)
            assert len({task.decisions[0].actor_membership_id for task in approved}) == len(approved)
            assert len(approved) >= step.approvals_needed
    if run.approval_mode == "STANDARD":
        assert {step.state for step in run.steps} == {"COMPLETED"}


def an_ended_run_is_never_approved(run, earlier):
    """`earlier` is the same run one command ago."""
    if earlier and earlier.state in ENDED:
        assert run.state == earlier.state
    if any(_decisions(task) == ["REJECT"] for step in run.steps for task in _required(step)):
        assert run.state == "REJECTED"


def a_delegate_stays_within_what_both_may(world, task, delegate, delegator):
    """For a decision just stored. The model serves only as the record of what the directory and delegations say."""
    run, amount = task.run, task.run.content.amount
    assert delegator is task.holder
    assert any(
        (each.delegator, each.delegate) == (delegator, delegate)
        and each.start <= world.now < each.end
        and not each.revoked
        and each.kind in (None, run.document.kind)
        and amount <= (each.limit or amount)
        for each in world.delegations
    )
    for person in (delegate, delegator):
        assert person.active
        assert "reviewer" in person.roles
        assert person not in run.document.interested
        assert person.cleared or not run.document.restricted
        assert not task.step.rule.needs_authority or amount <= person.grant


def no_approval_outlives_its_evidence(document):
    standing = [run for run in document.runs if run.state not in ENDED]
    assert standing in ([], document.runs[-1:])
    for run in standing:
        assert run.document_version_id == document.current_version_id
        for task in (task for step in run.steps for task in step.tasks):
            assert (task.state == "APPROVED") == (_decisions(task) == ["APPROVE"])
            assert all(decision.workflow_instance_id == run.id for decision in task.decisions)


def a_tag_rises_by_one_for_a_change(run, earlier, commands):
    """`commands` is how many the request held: more than one only in bulk."""
    if earlier:
        changed = _state_of(run) != _state_of(earlier)
        assert changed <= run.version - earlier.version <= commands
    else:
        assert run.version == 0


def events_are_contiguous(document):
    assert [event.in_document for event in document.events] == list(range(1, len(document.events) + 1))
    for run in document.runs:
        assert [event.in_run for event in run.events] == list(range(1, run.last_event_sequence + 1))
        # Each tag that the run has had was announced, and in order.
        assert list(dict.fromkeys(event.aggregate_version for event in run.events)) == list(range(run.version + 1))
        names = [event.event_type.removeprefix("attestation.workflow.") for event in run.events]
        assert names[0] == "submitted"
        assert names.count("approved") == bool(run.approval_mode)
        assert [name for name in names if name.upper() in ENDED] == [run.state.lower()] * (run.state in ENDED)


def _required(step):
    return [task for task in step.tasks if task.required and task.state != "SUPERSEDED"]


def _is_essential(task):
    return any(basis.get("essential") for basis in task.assignment_basis["bases"])


def _decisions(task):
    return [decision.decision_type for decision in task.decisions]


def _state_of(run):
    tasks = [task.state for step in run.steps for task in step.tasks]
    return run.state, tasks, run.cases, run.overrides, run.acknowledgements
