from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from app.api.call import CurrentCall
from app.api.paging import Page
from app.api.routing import Routes
from app.api.views import directory as views
from app.api.views.directory import READ_SCOPES, Colleague, Listing
from app.db.tx import Tx
from app.directory.model.entries import Grant, HeldRole, TimeZone
from app.directory.model.rates import Conversion
from app.directory.service import current
from app.kernel.actor import Actor, Scope
from app.kernel.model import Code, Day, Instant, Model, Ref, suggestion
from app.kernel.money import Amount, Currency, Total
from app.kernel.refusal import FieldError, require_valid
from app.policy.service.current import policy
from app.queries.approvers import Answer, Approver, Question, approvers

routes = Routes("Directory history")


class ApproverFilter(Listing):
    on: Day | None = None
    """The end of this local day. With neither this nor `asOf`, now."""
    time_zone: TimeZone | None = None
    """By default the legal entity's, else UTC."""
    legal_entity_ref: Ref | None = None
    document_type: Code | None = None
    cost_center_ref: Ref | None = None
    """Those who have a grant for it, or own it or one above it."""
    amount: Amount | None = None
    """Those who have a grant that covers it. A credit counts by its absolute amount."""
    currency: Currency | None = None


class ApproverView(Colleague):
    roles: list[HeldRole]
    """Those within their window."""
    groups: list[str]
    clearances: list[str]
    owned_cost_centers: list[str]
    reports: list[str]
    authority: list[Grant]
    """The grants that fit the filters."""


class MissingRate(Model):
    from_: str = Field(alias="from")
    to: str


class Approvers(Page[ApproverView]):
    as_of: Instant
    conversions: list[Conversion]
    missing_rates: list[MissingRate]
    """Limits in these currencies did not cover the amount, because there was no rate."""


@routes.query("/approvers", *READ_SCOPES, Scope.AUDIT, response=Approvers)
def list_approvers(call: CurrentCall, query: Annotated[ApproverFilter, Query()]) -> Response:
    """Who could approve what on a day: the active reviewers, by what the directory held then."""

    def read(tx: Tx, actor: Actor) -> Approvers:
        actor.require(*current.READERS)
        views.require_known(tx, query)
        require_valid(_faults(tx, query))
        answer = approvers(tx, _question(query))
        page = views.page(call, tx, actor, query, {each.member.ref: each for each in answer.approvers})
        lacking = sorted({(rate.source, rate.target) for rate in answer.exchange.lacking})
        return Approvers(
            items=[_view(each, answer) for each in page.items],
            next_cursor=page.next_cursor,
            as_of=answer.moment,
            conversions=[used for _, used in sorted(answer.exchange.used.items())],
            missing_rates=[MissingRate(from_=source, to=target) for source, target in lacking],
        )

    return call.read(read)


def _faults(tx: Tx, query: ApproverFilter) -> Iterator[FieldError]:
    if query.on and query.as_of:
        yield FieldError("/on", "conflicting", "Give a day in on, or an instant in asOf, but not both.")
    if (query.amount is None) != (query.currency is None):
        yield FieldError("/amount" if query.currency else "/currency", "required", "Give both amount and currency.")
    if query.document_type and query.document_type not in (known := policy(tx).types):
        message = f"There is no document type {query.document_type}.{suggestion(query.document_type, known)}"
        yield FieldError("/documentType", "unknown-document-type", message)


def _question(query: ApproverFilter) -> Question:
    amount = Total(value=abs(query.amount or Decimal(0)), currency=query.currency) if query.currency else None
    return Question(
        query.on or query.as_of,
        query.time_zone,
        query.legal_entity_ref,
        query.document_type,
        query.cost_center_ref,
        amount,
    )


def _view(approver: Approver, answer: Answer) -> ApproverView:
    member, roster = approver.member, answer.roster
    return ApproverView(
        **dict(views.colleague(member)),
        roles=[grant for grant in member.roles if grant.in_window(answer.moment)],
        groups=list(member.groups),
        clearances=list(member.clearances),
        owned_cost_centers=[each.ref for each in roster.by_owner.get(member.ref, ()) if each.status == "ACTIVE"],
        reports=[each.ref for each in roster.by_manager.get(member.ref, ()) if roster.is_active(each, answer.moment)],
        authority=approver.grants,
    )
