from fastapi import Response

from app.api.call import CurrentCall, reply
from app.api.routing import DocumentId, Reasoned, Routes, WorkflowId
from app.api.views import documents as views
from app.api.views.common import WorkflowMoved, moved, run_reply
from app.api.views.documents import DocumentView
from app.authz.errors import ClearanceRequired
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.errors import WorkflowEnded
from app.execution.model import Run
from app.execution.service import ending, sight
from app.intake import errors
from app.intake.model import Document, DocumentState
from app.intake.service import access, lifecycle
from app.kernel.actor import Actor, Scope

routes = Routes("Withdraw, cancel, amend")

_ON_RUN = (errors.NotYourDocument, WorkflowEnded)
_ON_DOCUMENT = (errors.NotYourDocument, errors.WrongState, ClearanceRequired)


class Ended(WorkflowMoved):
    document_state: DocumentState
    document_etag: str


def _ended(run: Run) -> Reply:
    return run_reply(
        run, Ended(**moved(run), document_state=DocumentState(run.document.state), document_etag=str(run.document.tag))
    )


@routes.command(
    "POST", "/workflows/{workflowId}/withdraw", Scope.SUBMIT, if_match=("workflow",), response=Ended, refusals=_ON_RUN
)
def withdraw_workflow(call: CurrentCall, workflow_id: WorkflowId, body: Reasoned) -> Response:
    """Take the document back. It is a draft again, to be corrected and submitted as a linked run."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        ending.withdraw(tx, actor, run, call.tag, body.reason)
        return _ended(run)

    return call.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)


@routes.command(
    "POST", "/workflows/{workflowId}/cancel", Scope.SUBMIT, if_match=("workflow",), response=Ended, refusals=_ON_RUN
)
def cancel_workflow(call: CurrentCall, workflow_id: WorkflowId, body: Reasoned) -> Response:
    """Void the document under review. Its history stays."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        ending.cancel(tx, actor, run, call.tag, body.reason)
        return _ended(run)

    return call.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)


@routes.command(
    "POST",
    "/documents/{documentId}/cancel",
    Scope.SUBMIT,
    if_match=("document",),
    response=DocumentView,
    refusals=[*_ON_DOCUMENT, errors.FinallyRejected],
)
def cancel_document(call: CurrentCall, document_id: DocumentId, body: Reasoned) -> Response:
    """Void a document that is a draft, under review, or rejected."""

    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        cancelled, last = ending.cancel_document(tx, actor, document, call.tag, body.reason)
        view = views.stored_document(tx, actor, cancelled, access.draft_of(tx, document_id), last)
        return reply(view, tag=cancelled.tag, document_id=document_id)

    return call.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)


@routes.command(
    "POST",
    "/documents/{documentId}/amend",
    Scope.SUBMIT,
    if_match=("document",),
    response=DocumentView,
    refusals=[*_ON_DOCUMENT, errors.AlreadyPaid, errors.ReleaseStands],
)
def amend_document(call: CurrentCall, document_id: DocumentId, body: Reasoned) -> Response:
    """Open the next version of an approved or cancelled document. An approval is superseded, and that is announced."""

    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        amended, draft, last = ending.amend(tx, actor, document, call.tag, body.reason)
        return reply(views.stored_document(tx, actor, amended, draft, last), tag=amended.tag, document_id=document_id)

    return call.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)


@routes.command(
    "DELETE",
    "/documents/{documentId}",
    Scope.SUBMIT,
    status=204,
    if_match=("document",),
    response=None,
    refusals=_ON_DOCUMENT,
)
def delete_document(call: CurrentCall, document_id: DocumentId) -> Response:
    """Delete a draft that was never submitted. Its external reference can then be used again."""

    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        lifecycle.delete(tx, actor, document, call.tag)
        return reply(None, 204)

    return call.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id, deleted_too=True), act)
