"""Choose, look over the summary, approve."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import UUID

from pydantic_core import to_json
from starlette.responses import Response

from app.commands import bulk
from app.db.idempotency import Attempt, Reply
from app.db.tx import Tx
from app.execution.model import Run
from app.execution.rules.bulk import Batch
from app.execution.rules.decide import Verdict
from app.execution.service import sight
from app.intake.service import access
from app.kernel.actor import Actor, Role
from app.kernel.refusal import FieldError, Invalid, NotFound
from app.queries import inbox
from app.web import briefs
from app.web.errors import MalformedForm
from app.web.forms import read_tag
from app.web.language import _, explain, explain_code, ngettext
from app.web.page import Page
from app.web.pages.inbox.inbox import filters_of, is_fit_for_bulk, wanted
from app.web.pages.review.bodies import Remark
from app.web.routing import Pages

pages = Pages(roles=[Role.REVIEWER])


@pages.get("/inbox/bulk")
def choose(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        items, more = inbox.inbox(tx, actor, wanted(page), "actionable", None, inbox.COUNTED)
        batches: dict[Batch, list[briefs.TaskBrief]] = defaultdict(list)
        for item in items:
            batch = Batch.of(item.run, item.task)
            if is_fit_for_bulk(tx, item) and len(batches[batch]) < bulk.MOST:
                access.note_read(tx, item.run.document, "INBOX")
                batches[batch].append(briefs.of_task(tx, actor, item.run, item.task))
        left_out = len(items) - sum(map(len, batches.values()))
        return {"batches": list(batches.values()), "left_out": left_out, "more": bool(more)}

    return page.render("inbox/bulk.html", filters=filters_of(page), **page.read(query))


@pages.post("/inbox/bulk/summary", again=choose)
def summarise(page: Page) -> Response:
    """Changes nothing. It is a POST because a hundred tasks do not fit in an address."""
    # As if the comment were written, since the summary is where it is asked for.
    verdicts = [replace(verdict, comment="…") for verdict in _verdicts(page)]

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        seen = bulk.preview(tx, actor, verdicts, approving=True)
        ready, refused, needs_comment = [], [], False
        for verdict, refusal in zip(verdicts, seen.refusals, strict=True):
            run = _run(tx, actor, verdict.task_id)
            if refusal or run is None:
                refused.append((run and briefs.of_run(tx, run), explain(refusal or NotFound())[0]))
            else:
                task = run.tasks[verdict.task_id]
                ready.append(briefs.of_task(tx, actor, run, task))
                needs_comment |= run.plan_of(run.step_of(task)).require_comment
        return {"ready": ready, "refused": refused, "totals": seen.totals, "needs_comment": needs_comment}

    return page.render("inbox/summary.html", **page.read(query))


@pages.post("/inbox/bulk/approve", again=summarise)
def bulk_approve(page: Page) -> Response:
    gateway, comment = page.services.gateway, page.form.parse(Remark).comment
    verdicts = [replace(verdict, comment=comment) for verdict in _verdicts(page)]

    def run_all(part: Callable[[object], Attempt]) -> Reply:
        refusals = bulk.decide_each(gateway, page.caller, part, verdicts, approving=True)
        outcomes = zip(verdicts, refusals, strict=True)
        return Reply(200, to_json([(verdict.task_id, no.code, no.detail) for verdict, no in outcomes if no]))

    failures = json.loads(gateway.write_each(page.caller, page.attempt, run_all).body)
    count = len(verdicts) - len(failures)
    if not failures:
        return page.redirect(
            "/inbox", ngettext("Approved {n} document.", "Approved {n} documents.", count).format(n=count)
        )

    def query(tx: Tx, actor: Actor) -> list[tuple[briefs.Brief | None, str]]:
        found = ((_run(tx, actor, UUID(task_id)), explain_code(code, detail)) for task_id, code, detail in failures)
        return [(briefs.of_run(tx, run) if run else None, reason) for run, reason in found]

    return page.render("inbox/outcome.html", approved=count, refused=page.read(query))


def _verdicts(page: Page) -> list[Verdict]:
    """Each comes with the tag of its task as the reader saw it."""
    try:
        tags = {UUID(each[:36]): read_tag(each[37:]) for each in page.form.all("_task")}
    except ValueError:
        raise MalformedForm from None
    if not 1 <= len(tags) <= bulk.MOST:
        raise Invalid(errors=[FieldError("", "none-chosen", _("Choose from 1 to 100 documents."))])
    return [Verdict(task_id, tag) for task_id, tag in tags.items()]


def _run(tx: Tx, actor: Actor, task_id: UUID) -> Run | None:
    try:
        run = sight.read_by_task(tx, actor, task_id, "BULK")
    except NotFound:
        return None
    return run if run.sealed else None
