from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes, WorkflowId
from app.api.views.attachments import AttachmentView, attachment_views
from app.api.views.common import Person, person
from app.attachments.model import Attachment
from app.attachments.service import records
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.errors import NotAParticipant
from app.execution.model import Run, Visibility
from app.execution.rules import comments as rules
from app.execution.service import runs, sight
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant, Model, Text
from app.queries import comments

routes = Routes("Comments")

PATH = "/workflows/{workflowId}/comments"


class NewComment(Model):
    body: Text
    visibility: Visibility = "WORKFLOW_PARTICIPANTS"


class CommentView(Model):
    comment_id: UUID
    type: str
    visibility: Visibility
    task_id: UUID | None
    author: Person
    body: str
    attachments: list[AttachmentView]
    created_at: Instant


def _view(tx: Tx, dated: comments.Dated, files: list[Attachment]) -> CommentView:
    comment = dated.comment
    return CommentView(
        comment_id=comment.id,
        type=comment.comment_type,
        visibility=comment.visibility,
        task_id=comment.task_snapshot_id,
        author=person(directory.roster(tx), comment.author_membership_id),
        body=comment.body,
        attachments=attachment_views(tx, files),
        created_at=dated.created_at,
    )


@routes.command(
    "POST",
    PATH,
    Scope.DECIDE,
    Scope.SUBMIT,
    Scope.ADMIN,
    Scope.AUDIT,
    status=201,
    response=CommentView,
    refusals=[NotAParticipant],
)
def add_comment(call: CurrentCall, workflow_id: WorkflowId, body: NewComment) -> Response:
    """Comment on a workflow, also after it has ended. No tag moves."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        seen = sight.of_run(tx, actor, run)
        added = runs.apply(
            tx, actor, run, lambda _: rules.add(run, actor, seen, body.body, body.visibility), moves_tag=False
        )
        return reply(_view(tx, comments.Dated(added, tx.now), []), 201, document_id=run.document.id)

    return call.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)


@routes.query(PATH, Scope.READ, response=Page[CommentView])
def list_comments(call: CurrentCall, workflow_id: WorkflowId, paging: Annotated[Paging, Query()]) -> Response:
    """All the free text of a workflow that you may read, oldest first: comments, reasons, questions and answers."""

    def query(tx: Tx, actor: Actor) -> Page[CommentView]:
        run, seen = sight.read_run(tx, actor, workflow_id, "COMMENTS")
        pager = call.pager(tx, actor, paging)
        found = comments.of_run(tx, run, rules.readable(run.document, actor, seen), pager.after_moment, pager.limit + 1)
        items, cursor = pager.cut(found, lambda each: (each.created_at, each.comment.id))
        files = records.of_comments(tx, [each.comment.id for each in items])
        return Page[CommentView](items=[_view(tx, each, files[each.comment.id]) for each in items], next_cursor=cursor)

    return call.read(query)
