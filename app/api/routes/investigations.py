from collections.abc import Callable
from typing import Annotated, Literal
from uuid import UUID

from fastapi import Path, Query, Response

from app.api.call import Call, CurrentCall
from app.api.paging import Page, Paging
from app.api.routing import Reasoned, Routes, WorkflowId
from app.api.views.common import WorkflowMoved, moved, run_reply
from app.api.views.investigations import InvestigationView, investigation_views
from app.api.views.workflows import StepRef, step_ref
from app.authz.errors import ELIGIBILITY_REFUSALS, OwnDocument
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution import errors
from app.execution.model import Investigation, InvestigationState, Run, World
from app.execution.rules import investigate
from app.execution.service import runs, sight
from app.intake.service import access
from app.kernel.actor import Actor, Scope
from app.kernel.model import Model, Text
from app.kernel.refusal import NotFound
from app.queries import asides

routes = Routes("Investigations")

InvestigationId = Annotated[UUID, Path(alias="investigationId")]
TAG = ("workflow",)
_STEERING = (errors.NotYourInvestigation, errors.InvestigationNotOpen, OwnDocument)


class OpenInvestigation(Model):
    investigator_membership_id: UUID
    question: Text


class Respond(Model):
    response: Text


class Resume(Model):
    investigation_id: UUID


class ReassignInvestigation(Reasoned):
    investigator_membership_id: UUID


class InvestigationParameters(Paging):
    state: InvestigationState = "OPEN"
    investigator: Literal["me", "anyone"] = "me"


class InvestigationMoved(WorkflowMoved):
    investigation_id: UUID
    investigation_state: InvestigationState


class Paused(InvestigationMoved):
    paused_step: StepRef | None


class Answered(InvestigationMoved):
    response_comment_id: UUID | None


class Resumed(InvestigationMoved):
    active_step: StepRef | None
    reminders_recalculated: bool


def _moved(run: Run, case: Investigation) -> InvestigationMoved:
    return InvestigationMoved(**moved(run), investigation_id=case.id, investigation_state=case.state)


def _resumed(run: Run, case: Investigation) -> Resumed:
    # Saving a run that is no longer paused always sets its timers anew.
    return Resumed(
        **dict(_moved(run, case)),
        active_step=step_ref(run.active_step),
        reminders_recalculated=run.investigation is None,
    )


def _on_investigation(
    call: Call,
    investigation_id: UUID,
    rule: Callable[[Run, Actor, Investigation, World], Investigation],
    view: Callable[[Run, Investigation], InvestigationMoved],
    workflow_id: UUID | None = None,
) -> Response:
    def find(tx: Tx, actor: Actor) -> tuple[Run, Investigation]:
        run, case = sight.lock_by_aside(tx, actor, Investigation, investigation_id)
        if workflow_id not in (None, run.workflow.id):
            raise NotFound
        return run, case

    def act(tx: Tx, actor: Actor, found: tuple[Run, Investigation]) -> Reply:
        run, case = found
        return run_reply(run, view(run, runs.apply(tx, actor, run, lambda world: rule(run, actor, case, world))))

    return call.write_on(find, act)


@routes.command(
    "POST",
    "/workflows/{workflowId}/investigations",
    Scope.DECIDE,
    status=201,
    if_match=TAG,
    response=Paused,
    refusals=[errors.NotYourTask, errors.TaskNotActionable, errors.WorkflowPaused, *ELIGIBILITY_REFUSALS],
)
def open_investigation(call: CurrentCall, workflow_id: WorkflowId, body: OpenInvestigation) -> Response:
    """Pause the workflow to ask someone a question. They gain sight of the case, and no vote."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        case = runs.apply(
            tx,
            actor,
            run,
            lambda world: investigate.open_investigation(
                run, actor, call.tag, body.investigator_membership_id, body.question, world
            ),
        )
        return run_reply(run, Paused(**dict(_moved(run, case)), paused_step=step_ref(run.active_step)), 201)

    return call.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)


@routes.command(
    "POST",
    "/investigations/{investigationId}/response",
    Scope.DECIDE,
    Scope.SUBMIT,
    if_match=TAG,
    response=Answered,
    refusals=[errors.NotInvestigator, errors.InvestigationNotOpen],
)
def respond_to_investigation(call: CurrentCall, investigation_id: InvestigationId, body: Respond) -> Response:
    """Answer a question you were asked. The answer is final, and the workflow stays paused until it is resumed."""
    return _on_investigation(
        call,
        investigation_id,
        lambda run, actor, case, world: investigate.answer(run, actor, case, call.tag, body.response, world),
        lambda run, case: Answered(**dict(_moved(run, case)), response_comment_id=case.response_comment_id),
    )


@routes.command(
    "POST",
    "/workflows/{workflowId}/resume",
    Scope.DECIDE,
    Scope.ADMIN,
    if_match=TAG,
    response=Resumed,
    refusals=[*_STEERING, errors.InvestigationNotAnswered],
)
def resume_workflow(call: CurrentCall, workflow_id: WorkflowId, body: Resume) -> Response:
    """Go on after the answer, as the one who asked or as a `workflow-admin`. Relative deadlines move by the pause."""
    return _on_investigation(
        call,
        body.investigation_id,
        lambda run, actor, case, world: investigate.resume(run, actor, case, call.tag, world),
        _resumed,
        workflow_id,
    )


@routes.command(
    "POST",
    "/investigations/{investigationId}/withdraw",
    Scope.DECIDE,
    Scope.ADMIN,
    if_match=TAG,
    response=Resumed,
    refusals=_STEERING,
)
def withdraw_investigation(call: CurrentCall, investigation_id: InvestigationId, body: Reasoned) -> Response:
    """Drop the question and go on without an answer."""
    return _on_investigation(
        call,
        investigation_id,
        lambda run, actor, case, world: investigate.withdraw(run, actor, case, call.tag, body.reason, world),
        _resumed,
    )


@routes.command(
    "POST",
    "/investigations/{investigationId}/reassign",
    Scope.DECIDE,
    Scope.SUBMIT,
    Scope.ADMIN,
    if_match=TAG,
    response=InvestigationMoved,
    refusals=_STEERING,
)
def reassign_investigation(
    call: CurrentCall, investigation_id: InvestigationId, body: ReassignInvestigation
) -> Response:
    """Pass an unanswered question to someone else, as its opener, its investigator or a `workflow-admin`."""
    to = body.investigator_membership_id
    return _on_investigation(
        call,
        investigation_id,
        lambda run, actor, case, world: investigate.reassign(run, actor, case, call.tag, to, body.reason, world),
        _moved,
    )


@routes.query("/investigations", Scope.READ, response=Page[InvestigationView])
def list_investigations(call: CurrentCall, parameters: Annotated[InvestigationParameters, Query()]) -> Response:
    """By default the questions that are waiting for your answer, oldest first."""

    def query(tx: Tx, actor: Actor) -> Page[InvestigationView]:
        pager = call.pager(tx, actor, parameters)
        own_only = parameters.investigator == "me"
        found, last = asides.page(
            tx, actor, Investigation, [parameters.state], pager.after_id, pager.limit, own_only=own_only
        )
        for each in found:
            access.note_read(tx, each.run.document, "INVESTIGATIONS")
        return Page[InvestigationView](
            items=investigation_views(tx, [(each.run, each.aside) for each in found]), next_cursor=pager.cursor(last)
        )

    return call.read(query)
