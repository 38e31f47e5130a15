"""Approving, rejecting and commenting."""

from collections.abc import Callable
from uuid import UUID

from starlette.responses import Response

from app.attachments.model import LARGEST_FILE
from app.commands import attachments
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.errors import NotAParticipant
from app.execution.model import Decision, Run
from app.execution.rules import comments as comment_rules
from app.execution.rules.decide import Verdict
from app.execution.service import decide, runs, sight
from app.kernel.actor import Actor
from app.kernel.refusal import NotFound
from app.queries.comments import Heading
from app.web import briefs
from app.web.language import _
from app.web.page import Page
from app.web.pages.inbox.inbox import filters_of
from app.web.pages.review.bodies import NewComment, Rejection, Remark
from app.web.pages.review.document import show_document
from app.web.routing import Pages

pages = Pages()

TASK = "/documents/{document_id:uuid}/tasks/{task_id:uuid}"
RUN = "/documents/{document_id:uuid}/runs/{workflow_id:uuid}"


def of_document(run: Run, document_id: UUID) -> Run:
    if run.document.id != document_id:
        raise NotFound
    return run


def by_task(document_id: UUID, task_id: UUID) -> Callable[[Tx, Actor], Run]:
    return lambda tx, actor: of_document(sight.lock_by_task(tx, actor, task_id), document_id)


def by_run(document_id: UUID, workflow_id: UUID) -> Callable[[Tx, Actor], Run]:
    return lambda tx, actor: of_document(sight.lock_run(tx, actor, workflow_id), document_id)


def onward(page: Page, run: Run, task_id: UUID, notice: str) -> Reply:
    """To the next item of the inbox."""
    after = page.seal("inbox", (run.stored.tasks[task_id].sort_at, task_id))
    return page.done(page.url("/inbox/next", after=after, **filters_of(page)), notice, document_id=run.document.id)


def back_to(page: Page, document_id: UUID, notice: str) -> Reply:
    address = page.url(f"/documents/{document_id}", **filters_of(page))
    return page.done(address, notice, document_id=document_id)


def _decide(
    page: Page, document_id: UUID, verdict: Verdict, how: Callable[[Tx, Actor, Run, Verdict], Decision], notice: str
) -> Response:
    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        how(tx, actor, run, verdict)
        return onward(page, run, verdict.task_id, notice.format(document=briefs.of_run(tx, run).name))

    return page.write_on(by_task(document_id, verdict.task_id), act)


@pages.post(f"{TASK}/approve", again=show_document)
def approve_task(page: Page, document_id: UUID, task_id: UUID) -> Response:
    verdict = Verdict(task_id, page.form.tag, page.form.parse(Remark).comment)
    return _decide(page, document_id, verdict, decide.approve, _("You approved {document}."))


@pages.post(f"{TASK}/reject", again=show_document)
def reject_task(page: Page, document_id: UUID, task_id: UUID) -> Response:
    body = page.form.parse(Rejection)
    verdict = Verdict(task_id, page.form.tag, body.comment, disposition=body.disposition)
    return _decide(page, document_id, verdict, decide.reject, _("You rejected {document}."))


@pages.post(f"{RUN}/comments", again=show_document, upload_limit=LARGEST_FILE)
def add_comment(page: Page, document_id: UUID, workflow_id: UUID) -> Response:
    body, files = page.form.parse(NewComment), page.form.files("file")

    def look(tx: Tx, actor: Actor) -> None:
        run, seen = sight.read_run(tx, actor, workflow_id, "COMMENTS")
        if body.visibility not in comment_rules.readable(of_document(run, document_id).document, actor, seen):
            raise NotAParticipant

    # Nothing goes into storage for someone who could not attach it.
    if files:
        page.read(look)
    with page.store(files) as stored:

        def act(tx: Tx, actor: Actor, run: Run) -> Reply:
            seen = sight.of_run(tx, actor, run)
            added = runs.apply(
                tx,
                actor,
                run,
                lambda _: comment_rules.add(run, actor, seen, body.body, body.visibility),
                moves_tag=False,
            )
            for file in stored:
                heading = Heading(added.id, workflow_id, actor.membership_id, added.visibility)
                attachments.add_to_comment(tx, actor, run, heading, file)
            return back_to(page, document_id, _("Your comment was added."))

        return page.write_on(by_run(document_id, workflow_id), act)
