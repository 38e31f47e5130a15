from typing import Annotated, Literal
from uuid import UUID

import structlog
from fastapi import Path, Query, Response
from pydantic import Field

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes, WorkflowId
from app.api.views.common import Person, WorkflowMoved, moved, person, run_reply
from app.authz.errors import HumansOnly, LimitExceeded, OwnDocument, StepUpRequired
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution import errors
from app.execution.model import Override, OverrideState, ReviewVerdict, Run
from app.execution.rules import override as rules
from app.execution.service import override as overrides
from app.execution.service import runs, sight
from app.execution.service.override import Justification, ReviewOverride
from app.intake.service import access
from app.kernel.actor import Actor, Role, Scope
from app.kernel.model import Instant, Model
from app.queries import asides, comments

routes = Routes("Emergency override")
log = structlog.get_logger()

OverrideId = Annotated[UUID, Path(alias="overrideId")]


class ProveStepUp(Model):
    workflow_id: UUID


class StepUpProof(Model):
    step_up_proof_id: UUID
    expires_at: Instant


class OverrideApproval(Justification):
    step_up_proof_id: UUID
    acknowledged_incomplete_task_ids: Annotated[list[UUID], Field(max_length=1000)]
    """Exactly the required tasks that are open or pending."""


class Overridden(WorkflowMoved):
    override_id: UUID
    override_state: OverrideState
    decision_id: UUID | None
    """None while a second operator is awaited."""
    approval_mode: str | None
    bypassed_task_count: int
    review_required: bool


class OverrideParameters(Paging):
    state: Literal["AWAITING_CONFIRMATION", "AWAITING_REVIEW", "REVIEWED"] = "AWAITING_REVIEW"


class OverrideView(Model):
    override_id: UUID
    state: OverrideState
    workflow_id: UUID
    document_id: UUID
    reason_code: str
    reason: str | None
    incident_ref: str
    bypassed_task_ids: list[UUID]
    requested_by: Person
    requested_at: Instant
    confirmed_by: Person | None
    review_verdict: ReviewVerdict | None
    reviewed_by: Person | None
    etag: str
    """The workflow's."""


def _view(tx: Tx, run: Run, done: Override) -> OverrideView:
    roster, confirmer, reviewer = directory.roster(tx), done.confirmed_by_membership_id, done.reviewed_by_membership_id
    lapsed = done.state == "AWAITING_CONFIRMATION" and not rules.awaits_confirmation(run, done, tx.now)
    return OverrideView(
        override_id=done.id,
        state="LAPSED" if lapsed else done.state,
        workflow_id=run.workflow.id,
        document_id=run.document.id,
        reason_code=done.reason_code,
        reason=comments.bodies(tx, [done.reason_comment_id]).get(done.reason_comment_id),
        incident_ref=done.incident_ref,
        bypassed_task_ids=done.task_ids,
        requested_by=person(roster, done.requested_by_membership_id),
        requested_at=done.requested_at,
        confirmed_by=person(roster, confirmer) if confirmer else None,
        review_verdict=done.review_verdict,
        reviewed_by=person(roster, reviewer) if reviewer else None,
        etag=str(run.workflow.tag),
    )


@routes.command(
    "POST",
    "/step-up-proofs",
    Scope.OVERRIDE,
    status=201,
    response=StepUpProof,
    refusals=[StepUpRequired, HumansOnly, errors.WorkflowEnded],
)
def create_step_up_proof(call: CurrentCall, body: ProveStepUp) -> Response:
    """Trade a fresh sign-in with a second factor for a proof that serves one override of one workflow."""
    identity, services = call.caller.identity, call.services
    signed_in = rules.require_step_up(
        identity, services.tokens.step_up_values(identity.issuer), services.tokens.clock()
    )

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        proof = runs.apply(tx, actor, run, lambda world: rules.prove(run, actor, signed_in, world), moves_tag=False)
        return reply(
            StepUpProof(step_up_proof_id=proof.id, expires_at=proof.expires_at), 201, document_id=run.document.id
        )

    return call.write_on(lambda tx, actor: sight.lock_run(tx, actor, body.workflow_id), act)


@routes.command(
    "POST",
    "/workflows/{workflowId}/override-approval",
    Scope.OVERRIDE,
    if_match=("workflow",),
    response=Overridden,
    refusals=[
        errors.WorkflowEnded,
        errors.WrongTaskList,
        errors.ProofInvalid,
        errors.ProposalOutdated,
        errors.SecondOperatorRequired,
        HumansOnly,
        OwnDocument,
        LimitExceeded,
    ],
)
def override_approval(call: CurrentCall, workflow_id: WorkflowId, body: OverrideApproval) -> Response:
    """Approve without the outstanding approvals. It never appears as the reviewers' decisions, and it opens a review.

    Above the tenant's threshold the answer is 202, and another operator confirms by sending the same request.
    """
    emergency = rules.Emergency(
        call.tag, body.reason_code, body.reason, body.incident_ref, frozenset(body.acknowledged_incomplete_task_ids)
    )

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        sight.require_run(tx, actor, run)
        done, decision = overrides.override(tx, actor, run, emergency, body.step_up_proof_id)
        view = Overridden(
            **moved(run),
            override_id=done.id,
            override_state=done.state,
            decision_id=decision.id if decision else None,
            approval_mode=run.workflow.approval_mode,
            bypassed_task_count=len(done.task_ids) if decision else 0,
            review_required=done.state == "AWAITING_REVIEW",
        )
        # It holds only ids and states, so replaying it needs no sight of the document.
        return reply(view, 200 if decision else 202, tag=run.workflow.tag)

    response = call.write_on(lambda tx, actor: sight.lock_overridden_too(tx, actor, workflow_id), act)
    log.warning("emergency_override", workflow_id=str(workflow_id), status=response.status_code)
    return response


@routes.query("/overrides", Scope.READ, Scope.AUDIT, response=Page[OverrideView])
def list_overrides(call: CurrentCall, parameters: Annotated[OverrideParameters, Query()]) -> Response:
    """By default the overrides that nobody has reviewed yet, oldest first."""

    def query(tx: Tx, actor: Actor) -> Page[OverrideView]:
        actor.require_anywhere(*rules.REVIEWERS, Role.OVERRIDE_OPERATOR)
        pager = call.pager(tx, actor, parameters)
        found, last = asides.page(tx, actor, Override, [parameters.state], pager.after_id, pager.limit)
        for each in found:
            access.note_read(tx, each.run.document, "OVERRIDES")
        views = (_view(tx, each.run, each.aside) for each in found)
        return Page[OverrideView](
            items=[view for view in views if view.state == parameters.state], next_cursor=pager.cursor(last)
        )

    return call.read(query)


@routes.command(
    "POST",
    "/overrides/{overrideId}/review",
    Scope.AUDIT,
    Scope.ADMIN,
    if_match=("workflow",),
    response=OverrideView,
    refusals=[errors.NothingToReview, errors.NotIndependent, HumansOnly],
)
def review_override(call: CurrentCall, override_id: OverrideId, body: ReviewOverride) -> Response:
    """Say whether an override was justified, as an `auditor` or `workflow-admin` who had no part in it."""

    def act(tx: Tx, actor: Actor, found: tuple[Run, Override]) -> Reply:
        run, done = found
        reviewed = runs.apply(
            tx, actor, run, lambda world: rules.review(run, actor, done, call.tag, body.verdict, body.comment, world)
        )
        return run_reply(run, _view(tx, run, reviewed))

    return call.write_on(lambda tx, actor: sight.lock_by_aside(tx, actor, Override, override_id), act)
