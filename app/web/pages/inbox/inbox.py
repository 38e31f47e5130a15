import hmac
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic_core import to_json
from starlette.responses import Response

from app.db.tx import Tx
from app.execution.model import Acknowledgement, Investigation, Run
from app.execution.rules.bulk import against_bulk
from app.execution.service import runs
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.model import try_parse
from app.policy.service import current as policies
from app.queries import asides, comments, inbox
from app.queries.inbox import COUNTED, Item, State
from app.web import briefs, words
from app.web.briefs import Brief
from app.web.language import N_, explain
from app.web.page import Page
from app.web.routing import Pages

pages = Pages()
pages.nav(N_("Inbox"), "/inbox", order=10)

PER_PAGE = 25
# They travel with the reader from one document to the next.
FILTERS = ("source", "documentType", "legalEntityRef", "overdue")
_STATES: dict[str, State] = {"": "actionable", "paused": "paused", "blocked": "blocked"}
_MOST_ERRANDS = 20


@dataclass(frozen=True, slots=True)
class Errand:
    """Something other than a decision that waits for the reader."""

    kind: str
    about: Brief
    person: str = ""
    text: str = ""


def filters_of(page: Page) -> dict[str, str]:
    return {name: page.query.get(name) for name in FILTERS if page.query.get(name)}


def wanted(page: Page) -> inbox.Filter:
    """A filter that was mistyped in the address is left out."""
    given = {name: value for name, value in filters_of(page).items() if try_parse(inbox.Filter, {name: value})[0]}
    return inbox.Filter.model_validate(given | {"dueBefore": page.now if page.query.get("overdue") else None})


def position(page: Page) -> inbox.Position | None:
    after = page.unseal("inbox", page.query.get("after"))
    return (datetime.fromisoformat(after[0]), UUID(after[1])) if after else None


def is_fit_for_bulk(tx: Tx, item: Item) -> bool:
    return not item.actions["APPROVE"] and against_bulk(item.run, item.task, None, runs.world(tx)) is None


@pages.get("/inbox")
def show_inbox(page: Page) -> Response:
    state, after = _STATES.get(page.query.get("state"), "actionable"), position(page)

    def query(tx: Tx, actor: Actor) -> dict[str, Any] | None:
        counted, more = inbox.inbox(tx, actor, wanted(page), None, None, COUNTED)
        by_state = {each: [item for item in counted if item.state == each] for each in _STATES.values()}
        items, last = by_state[state], None
        if after or more or len(items) > PER_PAGE:
            items, last = inbox.inbox(tx, actor, wanted(page), state, after, PER_PAGE)
        errands, more_errands = _errands(tx, actor, by_state["paused"])
        counts = {each: f"{len(found)}{'+' if more else ''}" for each, found in by_state.items()}
        late = sum(bool(item.task.due_at and item.task.due_at < tx.now) for item in by_state["actionable"])
        shown = [(item.task.id, item.task.version, item.run.document.on_hold) for item in items]
        asked = [(each.kind, each.about.document.id) for each in errands]
        # With the hour, so that "due in 3 hours" does not go stale.
        stamp = _stamp(page, [shown, asked, counts, late, f"{tx.now:%j%H}"])
        if page.is_htmx and stamp == page.query.get("seen"):
            return None
        for document in (*(item.run.document for item in items), *(each.about.document for each in errands)):
            access.note_read(tx, document, "INBOX")
        return {
            "items": [(briefs.of_task(tx, actor, item.run, item.task), _hindrance(item)) for item in items],
            "cursor": last and page.seal("inbox", last),
            "counts": counts,
            "overdue": late and f"{late}{'+' if more and more[0] < tx.now else ''}",
            "errands": errands,
            "more_errands": more_errands,
            "offers_bulk": sum(is_fit_for_bulk(tx, item) for item in by_state["actionable"]) > 1,
            "types": words.type_choices(policies.policy(tx).types),
            "stamp": stamp,
        }

    found = page.read(query)
    if found is None:
        return Response(status_code=204)
    template = "inbox/list.html" if page.is_htmx else "inbox/inbox.html"
    page.query = replace(page.query, fields=[pair for pair in page.query.fields if pair[0] != "seen"])
    return page.render(template, state=state, filters=filters_of(page), **found)


@pages.get("/inbox/next")
def next_item(page: Page) -> Response:
    """The one after that which was just decided, so that what was passed over comes round last."""

    def query(tx: Tx, actor: Actor) -> Item | None:
        for start in dict.fromkeys((position(page), None)):
            if found := inbox.inbox(tx, actor, wanted(page), "actionable", start, 1)[0]:
                return found[0]
        return None

    item, filters = page.read(query), filters_of(page)
    if item is None:
        return page.redirect(page.url("/inbox", **filters))
    return page.redirect(page.url(f"/documents/{item.run.document.id}", task=item.task.id, **filters))


def _stamp(page: Page, state: object) -> str:
    return hmac.new(page.services.secret_key, b"inbox\n" + to_json(state), "sha256").hexdigest()[:16]


def _hindrance(item: Item) -> str | Investigation | None:
    refusal = item.actions["APPROVE"]
    return item.run.investigation or (explain(refusal)[0] if refusal else None)


def _errands(tx: Tx, actor: Actor, paused: list[Item]) -> tuple[list[Errand], bool]:
    questions, more_questions = asides.page(tx, actor, Investigation, ["OPEN"], None, _MOST_ERRANDS, own_only=True)
    payslips, more_payslips = asides.page(tx, actor, Acknowledgement, ["OPEN"], None, _MOST_ERRANDS, own_only=True)
    answered = {
        case.id: (item.run, case)
        for item in paused
        if (case := item.run.investigation)
        and (case.state, case.opened_by_membership_id) == ("ANSWERED", actor.membership_id)
    }
    talk: list[tuple[str, Run, UUID, UUID | None]] = [
        *(("question", q.run, q.aside.opened_by_membership_id, q.aside.question_comment_id) for q in questions),
        *(
            ("answer", run, case.investigator_membership_id, case.response_comment_id)
            for run, case in answered.values()
        ),
    ]
    texts, members = comments.bodies(tx, (each[3] for each in talk)), runs.world(tx).roster.by_id
    errands = [
        Errand(kind, briefs.of_run(tx, run), members[person].display_name, texts.get(comment_id, ""))
        for kind, run, person, comment_id in talk
    ]
    errands += [Errand("payslip", briefs.of_run(tx, each.run)) for each in payslips if each.run.sealed]
    return errands, bool(more_questions or more_payslips)
