from collections.abc import Callable
from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response

from app.api.call import Call, CurrentCall, reply, respond
from app.api.paging import Page, Paging
from app.api.routing import Nothing, Reasoned, Routes
from app.api.views.common import Person, person
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.errors import AcknowledgementClosed, NotYourTask
from app.execution.model import Acknowledgement, AcknowledgementState, Run, World
from app.execution.rules import acknowledge
from app.execution.service import runs, sight
from app.intake.errors import NotYourDocument
from app.intake.service import access
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant, Model
from app.queries import asides, comments

routes = Routes("Payslip acknowledgement")

AcknowledgementId = Annotated[UUID, Path(alias="acknowledgementId")]
PATH = "/payslip-acknowledgements/{acknowledgementId}"
TAG = ("task",)
_ANSWERING = (NotYourTask, AcknowledgementClosed)


class AcknowledgementParameters(Paging):
    state: AcknowledgementState = "OPEN"


class AcknowledgementView(Model):
    acknowledgement_id: UUID
    state: AcknowledgementState
    document_id: UUID
    workflow_id: UUID
    employee: Person
    period_start: str | None
    period_end: str | None
    dispute_reason: str | None
    created_at: Instant
    answered_at: Instant | None
    etag: str


def _view(tx: Tx, run: Run, asked: Acknowledgement) -> AcknowledgementView:
    facts, reason_id = run.routing_facts, asked.dispute_comment_id
    texts = {comment.id: comment.body for comment in run.new_comments} | comments.bodies(tx, [reason_id])
    return AcknowledgementView(
        acknowledgement_id=asked.id,
        state=asked.state,
        document_id=run.document.id,
        workflow_id=run.workflow.id,
        employee=person(directory.roster(tx), asked.employee_membership_id),
        period_start=facts.get("periodStart"),
        period_end=facts.get("periodEnd"),
        dispute_reason=texts.get(reason_id),
        created_at=asked.created_at,
        answered_at=asked.answered_at,
        etag=str(asked.tag),
    )


def _change(
    call: Call, acknowledgement_id: UUID, rule: Callable[[Run, Actor, Acknowledgement, World], Acknowledgement]
) -> Response:
    def act(tx: Tx, actor: Actor, found: tuple[Run, Acknowledgement]) -> Reply:
        run, asked = found
        changed = runs.apply(tx, actor, run, lambda world: rule(run, actor, asked, world))
        return reply(_view(tx, run, changed), tag=changed.tag, document_id=run.document.id)

    def find(tx: Tx, actor: Actor) -> tuple[Run, Acknowledgement]:
        return sight.lock_by_aside(tx, actor, Acknowledgement, acknowledgement_id)

    return respond(call.services.gateway.write(call.caller, call.attempt, find, act, for_employee=True))


@routes.query("/payslip-acknowledgements", Scope.READ, response=Page[AcknowledgementView])
def list_payslip_acknowledgements(
    call: CurrentCall, parameters: Annotated[AcknowledgementParameters, Query()]
) -> Response:
    """Your own, and with the clearance those of the payslips you see. `state=DISPUTED` is payroll's work list."""

    def query(tx: Tx, actor: Actor) -> Page[AcknowledgementView]:
        pager = call.pager(tx, actor, parameters)
        found, last = asides.page(tx, actor, Acknowledgement, [parameters.state], pager.after_id, pager.limit)
        for each in found:
            access.note_read(tx, each.run.document, "ACKNOWLEDGEMENTS")
        return Page[AcknowledgementView](
            items=[_view(tx, each.run, each.aside) for each in found], next_cursor=pager.cursor(last)
        )

    return call.read(query)


@routes.command(
    "POST",
    f"{PATH}/acknowledge",
    Scope.DECIDE,
    Scope.SUBMIT,
    if_match=TAG,
    response=AcknowledgementView,
    refusals=_ANSWERING,
)
def acknowledge_payslip(call: CurrentCall, acknowledgement_id: AcknowledgementId, body: Nothing) -> Response:
    return _change(
        call,
        acknowledgement_id,
        lambda run, actor, asked, world: acknowledge.answer(run, actor, asked, call.tag, None, world),
    )


@routes.command(
    "POST",
    f"{PATH}/dispute",
    Scope.DECIDE,
    Scope.SUBMIT,
    if_match=TAG,
    response=AcknowledgementView,
    refusals=_ANSWERING,
)
def dispute_payslip(call: CurrentCall, acknowledgement_id: AcknowledgementId, body: Reasoned) -> Response:
    """Say that your payslip is wrong. Its approval stands until payroll amends it."""
    return _change(
        call,
        acknowledgement_id,
        lambda run, actor, asked, world: acknowledge.answer(run, actor, asked, call.tag, body.reason, world),
    )


@routes.command(
    "POST",
    f"{PATH}/resolve",
    Scope.SUBMIT,
    if_match=TAG,
    response=AcknowledgementView,
    refusals=[NotYourDocument, AcknowledgementClosed],
)
def resolve_payslip_dispute(call: CurrentCall, acknowledgement_id: AcknowledgementId, body: Reasoned) -> Response:
    """Close a dispute that needs no new payslip. Amending the payslip closes it too."""
    return _change(
        call,
        acknowledgement_id,
        lambda run, actor, asked, _: acknowledge.resolve(run, actor, asked, call.tag, body.reason),
    )
