from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response

from app.analysis.backtest_model import BacktestRequest, Route, RouteChange
from app.analysis.rules.backtest import changes
from app.analysis.service import backtest
from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.api.views.operations import OperationView, operation_view
from app.db.idempotency import Reply
from app.db.operations import ClearanceLost
from app.db.tx import Tx
from app.directory.model.roster import Roster
from app.directory.service import current as directory
from app.intake.model import Document
from app.kernel.actor import Actor, Scope
from app.kernel.model import Model
from app.kernel.money import Total
from app.policy.model.content import Content

routes = Routes("Policy")


class BacktestStep(Model):
    key: str
    approver_refs: list[str]
    adviser_refs: list[str]
    approvals_needed: int


class BacktestRoute(Model):
    template_key: str | None
    version_no: int | None
    rule_key: str | None
    steps: list[BacktestStep]
    automatic: bool
    refusal: str | None
    """The code that a submission would be refused with."""
    refused_step_key: str | None


class BacktestDocument(Model):
    document_type: str
    external_ref: str
    display_ref: str | None
    legal_entity_ref: str
    gross_amount: Total | None


class BacktestChange(Model):
    document_id: UUID
    document: BacktestDocument | None
    """Null unless you may see the document."""
    changes: list[RouteChange]
    steps_added: list[str]
    steps_removed: list[str]
    live: BacktestRoute
    draft: BacktestRoute


@routes.command("POST", "/policy/backtests", Scope.ADMIN, status=202, response=OperationView)
def start_backtest(call: CurrentCall, body: BacktestRequest) -> Response:
    """Find the past documents that these drafts would route differently. The operation's result has the totals."""

    def act(tx: Tx, actor: Actor) -> Reply:
        operation = backtest.request(tx, actor, body)
        return reply(operation_view(operation), 202, location=call.link(f"/operations/{operation.id}"))

    return call.write(act)


@routes.query(
    "/policy/backtests/{operationId}/changes",
    Scope.ADMIN,
    Scope.READ,
    response=Page[BacktestChange],
    refusals=[ClearanceLost],
)
def list_backtest_changes(
    call: CurrentCall, operation_id: Annotated[UUID, Path(alias="operationId")], paging: Annotated[Paging, Query()]
) -> Response:
    """The documents found so far that would route differently, oldest first."""

    def query(tx: Tx, actor: Actor) -> Page[BacktestChange]:
        pager = call.pager(tx, actor, paging)
        found, last = backtest.changes_of(tx, actor, operation_id, pager.after and UUID(pager.after), pager.limit)
        items = [_change(each, directory.roster(tx)) for each in found]
        return Page[BacktestChange](items=items, next_cursor=pager.cursor(last))

    return call.read(query)


def _change(changed: backtest.Changed, roster: Roster) -> BacktestChange:
    live, draft = changed.comparison.live, changed.comparison.draft
    before, after = ([] if live.refusal or draft.refusal else [s.key for s in route.steps] for route in (live, draft))
    return BacktestChange(
        document_id=changed.comparison.document_id,
        document=_document(*changed.seen) if changed.seen else None,
        changes=list(changes(live, draft)),
        steps_added=[key for key in after if key not in before],
        steps_removed=[key for key in before if key not in after],
        live=_route(live, roster),
        draft=_route(draft, roster),
    )


def _document(document: Document, content: Content) -> BacktestDocument:
    gross, currency = content.gross_amount, content.currency
    return BacktestDocument(
        document_type=document.document_type,
        external_ref=document.external_ref,
        display_ref=content.display_ref,
        legal_entity_ref=content.legal_entity_ref,
        gross_amount=None if gross is None or currency is None else Total(value=gross, currency=currency),
    )


def _route(route: Route, roster: Roster) -> BacktestRoute:
    steps = [
        BacktestStep(
            key=step.key,
            approver_refs=sorted(roster.by_id[member].ref for member in step.approvers),
            adviser_refs=sorted(roster.by_id[member].ref for member in step.advisers),
            approvals_needed=step.approvals_needed,
        )
        for step in route.steps
    ]
    return BacktestRoute.model_validate(dict(route) | {"steps": steps})
