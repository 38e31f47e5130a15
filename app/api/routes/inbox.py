from collections.abc import Iterable
from typing import Annotated, Literal

from fastapi import Query, Response

from app.api.call import CurrentCall
from app.api.paging import Page, Paging, Parameters
from app.api.routing import Routes
from app.api.views.inbox import InboxItem, inbox_items
from app.db.tx import Tx
from app.execution.model import Acknowledgement, Investigation
from app.execution.service import runs
from app.intake.service import access
from app.kernel.actor import Actor, Scope
from app.kernel.model import Model
from app.queries import asides, inbox
from app.queries.inbox import COUNTED

routes = Routes("Inbox")


class CountParameters(inbox.Filter, Parameters):
    pass


class InboxParameters(inbox.Filter, Paging):
    state: Literal["actionable", "blocked", "paused", "all"] = "actionable"
    """`blocked` tasks are yours, but you may not decide them; each says why."""


class Count(Model):
    count: int
    exact: bool
    """False where counting stopped, so that there may be more."""
    label: str
    """Such as "12" or "200+"."""


class InboxCounts(Model):
    actionable: Count
    overdue: Count
    """Of the actionable ones."""
    delegated: Count
    """Of the actionable ones."""
    blocked: Count
    paused: Count
    questions: Count
    """Investigations that wait for your answer. The filters do not apply to them."""
    acknowledgements: Count
    """Payslips that wait for your answer. The filters do not apply to them."""


def _count(matches: Iterable[object], *, more: object) -> Count:
    count = sum(map(bool, matches))
    return Count(count=count, exact=not more, label=f"{count}+" if more else str(count))


@routes.query("/inbox", Scope.READ, response=Page[InboxItem])
def get_inbox(call: CurrentCall, parameters: Annotated[InboxParameters, Query()]) -> Response:
    """Your open tasks and those you stand in for, earliest deadline first and those without one last."""

    def query(tx: Tx, actor: Actor) -> Page[InboxItem]:
        pager, world = call.pager(tx, actor, parameters), runs.world(tx)
        state = None if parameters.state == "all" else parameters.state
        items, last = inbox.inbox(tx, actor, parameters, state, pager.after_moment, pager.limit)
        for item in items:
            access.note_read(tx, item.run.document, "INBOX")
        return Page[InboxItem](items=inbox_items(items, actor, world), next_cursor=pager.cursor(last))

    return call.read(query)


@routes.query("/inbox/counts", Scope.READ, response=InboxCounts)
def get_inbox_counts(call: CurrentCall, parameters: Annotated[CountParameters, Query()]) -> Response:
    """How much is waiting for you, by the same rules as the list. Counting stops at 200 tasks."""

    def query(tx: Tx, actor: Actor) -> InboxCounts:
        items, more = inbox.inbox(tx, actor, parameters, None, None, COUNTED)
        actionable = [item for item in items if item.state == "actionable"]
        questions, more_questions = asides.page(tx, actor, Investigation, ["OPEN"], None, COUNTED, own_only=True)
        payslips, more_payslips = asides.page(tx, actor, Acknowledgement, ["OPEN"], None, COUNTED, own_only=True)
        return InboxCounts(
            actionable=_count(actionable, more=more),
            # The list is in order of deadline, so once it has passed the present no later task is overdue.
            overdue=_count(
                (item.task.due_at and item.task.due_at < tx.now for item in actionable), more=more and more[0] < tx.now
            ),
            delegated=_count((item.delegation for item in actionable), more=more),
            blocked=_count((item.state == "blocked" for item in items), more=more),
            paused=_count((item.state == "paused" for item in items), more=more),
            questions=_count(questions, more=more_questions),
            acknowledgements=_count(payslips, more=more_payslips),
        )

    return call.read(query)
