from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field
from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.model import Model, parse
from app.records.retention.model import NewPolicy, Policy
from app.records.retention.service import policies
from app.web.language import _
from app.web.page import Page
from app.web.pages.records.shared import pages, words


class _Period(Model):
    keep_for: Annotated[int, Field(ge=0)]
    unit: Literal["Y", "M", "D"]


@pages.get("/records/policies")
def policy_list(page: Page) -> Response:
    found, names = page.read(lambda tx, actor: (policies.listed(tx, actor), words(page, tx)))
    return page.render("records/policies.html", policies=found, words=names)


@pages.post("/records/policies", again=policy_list)
def put(page: Page) -> Response:
    typed = page.form.data()
    period = parse(_Period, {name: typed.pop(name) for name in ("keepFor", "unit") if name in typed})
    new = parse(NewPolicy, typed | {"keepFor": f"P{period.keep_for}{period.unit}"})

    def act(tx: Tx, actor: Actor) -> Reply:
        if policies.put(tx, actor, new).automatic:
            return page.done("/records/policies", _("The policy is saved. Erasing starts in a day. Check what is due."))
        return page.done("/records/policies", _("The policy is saved. Nothing is erased until you start an erasure."))

    return page.write(act, configures=True)


@pages.post("/records/policies/{policy_id:uuid}/retire", again=policy_list)
def retire(page: Page, policy_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, policy: Policy) -> Reply:
        policies.retire(tx, actor, policy)
        return page.done("/records/policies", _("The policy is retired."))

    return page.write_on(lambda tx, actor: policies.find(tx, actor, policy_id), act, configures=True)
