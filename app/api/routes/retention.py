from typing import Annotated, Literal
from uuid import UUID

from fastapi import Path, Query, Response

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Reasoned, Routes
from app.api.views import retention as views
from app.api.views.retention import LegalHoldView, RetentionPolicyView
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.errors import Erased
from app.kernel.actor import Actor, Scope
from app.records.retention.errors import HoldReleased, PolicyRetired
from app.records.retention.model import NewHold, NewPolicy, Policy
from app.records.retention.service import holds, policies

routes = Routes("Retention")

PolicyId = Annotated[UUID, Path(alias="retentionPolicyId")]
HoldId = Annotated[UUID, Path(alias="legalHoldId")]


class EndedToo(Paging):
    ended_too: Literal["true", "false"] = "false"
    """With true, also those that no longer apply."""


@routes.query("/retention-policies", Scope.AUDIT, response=Page[RetentionPolicyView])
def list_retention_policies(call: CurrentCall, parameters: Annotated[EndedToo, Query()]) -> Response:
    """Oldest first. A document that no policy covers is never erased."""

    def query(tx: Tx, actor: Actor) -> Page[RetentionPolicyView]:
        found = policies.listed(tx, actor, retired_too=parameters.ended_too == "true")
        pager = call.pager(tx, actor, parameters)
        later = sorted((each for each in found if each.id > (pager.after_id or UUID(int=0))), key=lambda each: each.id)
        page, cursor = pager.cut(later, lambda each: each.id)
        items = [views.policy_view(directory.roster(tx), each) for each in page]
        return Page[RetentionPolicyView](items=items, next_cursor=cursor)

    return call.read(query)


@routes.command("POST", "/retention-policies", Scope.AUDIT, status=201, response=RetentionPolicyView)
def set_retention_policy(call: CurrentCall, body: NewPolicy) -> Response:
    """Say how long documents are kept. It replaces the policy for the same type, entity and outcome."""

    def act(tx: Tx, actor: Actor) -> Reply:
        return reply(views.policy_view(directory.roster(tx), policies.put(tx, actor, body)), 201)

    return call.write(act, configures=True)


@routes.command(
    "DELETE",
    "/retention-policies/{retentionPolicyId}",
    Scope.AUDIT,
    status=204,
    response=None,
    refusals=[PolicyRetired],
)
def retire_retention_policy(call: CurrentCall, policy_id: PolicyId) -> Response:
    """Its documents then fall under a wider policy, if there is one."""

    def act(tx: Tx, actor: Actor, policy: Policy) -> Reply:
        policies.retire(tx, actor, policy)
        return reply(None, 204)

    return call.write_on(lambda tx, actor: policies.find(tx, actor, policy_id), act, configures=True)


@routes.query("/legal-holds", Scope.AUDIT, response=Page[LegalHoldView])
def list_legal_holds(call: CurrentCall, parameters: Annotated[EndedToo, Query()]) -> Response:
    """Newest first."""

    def query(tx: Tx, actor: Actor) -> Page[LegalHoldView]:
        pager = call.pager(tx, actor, parameters)
        found, last = holds.listed(tx, actor, pager.after_id, pager.limit, released_too=parameters.ended_too == "true")
        items = [views.hold_view(directory.roster(tx), each) for each in found]
        return Page[LegalHoldView](items=items, next_cursor=pager.cursor(last))

    return call.read(query)


@routes.command("POST", "/legal-holds", Scope.AUDIT, status=201, response=LegalHoldView, refusals=[Erased])
def place_legal_hold(call: CurrentCall, body: NewHold) -> Response:
    """Keep documents from being erased, also by an erasure that is under way. Their approval is not affected."""

    def act(tx: Tx, actor: Actor) -> Reply:
        shown = holds.place(tx, actor, body)
        location = call.link(f"/legal-holds/{shown.hold.id}")
        return reply(_counted(tx, actor, shown), 201, location=location, document_id=shown.hold.document_id)

    return call.write(act, configures=True)


@routes.query("/legal-holds/{legalHoldId}", Scope.AUDIT, response=LegalHoldView)
def get_legal_hold(call: CurrentCall, hold_id: HoldId) -> Response:
    return call.read(lambda tx, actor: _counted(tx, actor, holds.find(tx, actor, hold_id)))


@routes.command(
    "POST", "/legal-holds/{legalHoldId}/release", Scope.AUDIT, response=LegalHoldView, refusals=[HoldReleased]
)
def release_legal_hold(call: CurrentCall, hold_id: HoldId, body: Reasoned) -> Response:
    """Nothing is erased by this. Its documents show as due in the next preview."""

    def act(tx: Tx, actor: Actor, shown: holds.Shown) -> Reply:
        released = holds.release(tx, actor, shown, body.reason)
        return reply(views.hold_view(directory.roster(tx), released), document_id=shown.hold.document_id)

    return call.write_on(lambda tx, actor: holds.find(tx, actor, hold_id), act, configures=True)


def _counted(tx: Tx, actor: Actor, shown: holds.Shown) -> LegalHoldView:
    return views.hold_view(directory.roster(tx), shown, holds.count_covered(tx, actor, shown))
