from datetime import date, datetime, time, timedelta
from typing import Annotated, Any
from uuid import UUID

from pydantic import StringConstraints
from starlette.responses import Response

from app.authz import service as delegations
from app.authz.model import Delegation, DelegationScope
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.model.entries import Member
from app.kernel.actor import Actor, Role
from app.kernel.model import Day, Model, parse
from app.kernel.refusal import FieldError, Invalid
from app.policy.service import current as policies
from app.web import formats, words
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.review import people
from app.web.routing import Pages

pages = Pages(roles=[Role.REVIEWER])
pages.nav(N_("Out of office"), "/away", order=40)


class Absence(Model):
    delegate_membership_id: UUID
    first_day: Day
    last_day: Day
    scope: DelegationScope = DelegationScope()
    reason: Annotated[str, StringConstraints(min_length=3, max_length=10_000)]


@pages.get("/away")
def show_away(page: Page) -> Response:
    def approves(member: Member) -> bool:
        return any(grant.role_key == Role.REVIEWER for grant in member.roles)

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        standing = sorted(
            delegations.standing(tx).involving(actor.membership_id, tx.now),
            key=lambda each: each.valid_from,
        )
        return {
            "given": [each for each in standing if each.delegator_membership_id == actor.membership_id],
            "held": [each for each in standing if each.delegate_membership_id == actor.membership_id],
            "types": dict(words.type_choices(policies.policy(tx).types)),
        }

    zone = formats.zone.get()
    return page.render(
        "away/away.html",
        people=people.choices(page, page.roster, approves),
        today=page.now.astimezone(zone).date(),
        zone=str(zone),
        last_day=lambda delegation: delegation.valid_until - timedelta(milliseconds=1),
        **page.read(query),
    )


@pages.post("/away", again=show_away)
def create_delegation(page: Page) -> Response:
    data = page.form.data(numbers=["value"])
    # The currency is filled in from the start, and means nothing without an amount.
    if not page.form.get("scope.maximumAmount.value") and isinstance(scope := data.get("scope"), dict):
        scope.pop("maximumAmount", None)
    absence = parse(Absence, data)
    start, end = _midnight(absence.first_day), _midnight(absence.last_day + timedelta(days=1))
    if end <= max(start, page.now):
        message = _("The last day cannot be before the first, or in the past.")
        raise Invalid(errors=[FieldError("/lastDay", "empty-absence", message)])
    new = delegations.NewDelegation(
        delegate_membership_id=absence.delegate_membership_id,
        valid_from=start,
        valid_until=end,
        scope=absence.scope,
        reason=absence.reason,
    )

    def act(tx: Tx, actor: Actor) -> Reply:
        delegations.create(tx, actor, new, policies.policy(tx).types)
        return page.done("/away", _("Your stand-in is arranged."))

    return page.write(act, configures=True)


@pages.post("/away/{delegation_id:uuid}/end", again=show_away)
def revoke_delegation(page: Page, delegation_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, found: Delegation) -> Reply:
        delegations.revoke(tx, actor, found, page.form.tag)
        return page.done("/away", _("The arrangement has ended."))

    return page.write_on(lambda tx, actor: delegations.find(tx, actor, delegation_id), act, configures=True)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), formats.zone.get())
