"""Running a version over past documents, and following it."""

from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.analysis.backtest_model import BacktestRequest, RouteChange
from app.analysis.rules.backtest import changes
from app.analysis.service import backtest
from app.audit import service as audit
from app.db import operations
from app.db.idempotency import Reply
from app.db.operations import Operation
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.model import parse
from app.kernel.refusal import NotFound
from app.policy.model.policy import TemplateVersion
from app.policy.service import current as policies
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.policy.common import VERSION, about, find_version, show, typed_window
from app.web.routing import Pages

pages = Pages(roles=policies.EDITORS)

_PAGE = 50
_CHANGES = {
    RouteChange.NEWLY_REFUSED: N_("Would be refused"),
    RouteChange.NEWLY_ROUTABLE: N_("Would no longer be refused"),
    RouteChange.REFUSAL_CHANGED: N_("Refused for another reason"),
    RouteChange.TEMPLATE_CHANGED: N_("Another template"),
    RouteChange.NEWLY_AUTOMATIC: N_("Would be approved automatically"),
    RouteChange.STEPS_ADDED: N_("Steps added"),
    RouteChange.STEPS_REMOVED: N_("Steps removed"),
    RouteChange.STEPS_REORDERED: N_("Steps in another order"),
    RouteChange.APPROVERS_CHANGED: N_("Other approvers"),
    RouteChange.APPROVALS_NEEDED_CHANGED: N_("Another number of approvals"),
}


@pages.get(f"{VERSION}/backtest")
def backtest_form(page: Page, key: str, number: str) -> Response:
    return show(
        page, "policy/backtest_start.html", lambda tx, actor: about(actor, find_version(tx, actor, key, number))
    )


@pages.post(f"{VERSION}/backtest", again=backtest_form)
def start_backtest(page: Page, key: str, number: str) -> Response:
    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        since, until = typed_window(page)
        asked = {
            "drafts": [{"templateKey": key, "versionNo": version.version_no}],
            "documentType": page.form.get("documentType") or None,
            "from": since,
            "until": until,
        }
        return page.done(f"/policy/backtests/{backtest.request(tx, actor, parse(BacktestRequest, asked)).id}")

    return page.write_on(lambda tx, actor: find_version(tx, actor, key, number), act)


@pages.get("/policy/backtests/{operation_id:uuid}")
def follow_backtest(page: Page, operation_id: UUID) -> Response:
    after = page.unseal("backtest", page.query.get("after"))

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        operation = operations.require_readable(actor, _own(tx, actor, operation_id))
        tested, running = backtest.asked_of(operation).drafts[0], operation.state in ("QUEUED", "RUNNING")
        # Listing restricted documents goes on record, so it is not done every two seconds.
        found, last = (
            ([], None) if running else backtest.changes_of(tx, actor, operation_id, after and UUID(after), _PAGE)
        )
        totals = backtest.totals_of(operation)
        return about(actor, find_version(tx, actor, tested.template_key, str(tested.version_no))) | {
            "operation": operation,
            "running": running,
            "totals": totals,
            "rows": [(each, changes(each.comparison.live, each.comparison.draft)) for each in found],
            "cursor": last and page.seal("backtest", last),
            "names": _CHANGES,
        }

    return show(page, "policy/backtest.html", query)


@pages.post("/policy/backtests/{operation_id:uuid}/cancel", again=follow_backtest)
def cancel_backtest(page: Page, operation_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, operation: Operation) -> Reply:
        audit.aim_at(tx, "OPERATION", operation.id)
        operations.cancel(tx, operation)
        return page.done(f"/policy/backtests/{operation_id}", _("The back-test is stopped."))

    return page.write_on(lambda tx, actor: _own(tx, actor, operation_id, lock=True), act)


def _own(tx: Tx, actor: Actor, operation_id: UUID, *, lock: bool = False) -> Operation:
    operation = operations.own(tx, actor, operation_id, lock=lock)
    if operation.kind != backtest.KIND:
        raise NotFound
    return operation
