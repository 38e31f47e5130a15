from collections.abc import Callable
from functools import partial
from typing import Annotated
from uuid import UUID

from fastapi import Query, Response
from pydantic import AfterValidator, Field

from app.api.call import Call, CurrentCall, reply, respond
from app.api.routes.tasks import Comment
from app.api.routing import DryRun, Routes
from app.commands import bulk
from app.db.idempotency import Attempt, Reply
from app.execution.rules.decide import SHORTEST_REASON, Verdict
from app.kernel.actor import Scope
from app.kernel.etag import Tag
from app.kernel.model import Code, Model, fault, patterned
from app.kernel.money import Total
from app.kernel.refusal import Refusal

routes = Routes("Tasks")


class BulkItem(Model):
    task_id: UUID
    etag: Annotated[
        str,
        *patterned(r'"(task|workflow):[0-9]{1,18}"', "invalid-etag", "Send the inbox item's etag, with its quotes."),
    ]

    @property
    def tag(self) -> Tag:
        kind, version = self.etag.strip('"').split(":")
        return Tag(kind, int(version))


def _once_each(items: list[BulkItem]) -> list[BulkItem]:
    if len({item.task_id for item in items}) < len(items):
        raise fault("duplicate", "List each task once.")
    return items


def _says_why(comment: str) -> str:
    if len(comment.strip()) < SHORTEST_REASON:
        raise fault("comment-required", f"Say why you reject them, in {SHORTEST_REASON} characters or more.")
    return comment


Items = Annotated[list[BulkItem], Field(min_length=1, max_length=bulk.MOST), AfterValidator(_once_each)]


class BulkApprove(Model):
    items: Items
    comment: Comment | None = None


class BulkReject(Model):
    items: Items
    comment: Annotated[Comment, AfterValidator(_says_why)]
    reason_code: Code | None = None


class BulkOutcome(Model):
    task_id: UUID
    status: int
    """What deciding this task by itself would have been answered with."""
    code: str | None = Field(default=None, exclude_if=lambda value: value is None)
    detail: str | None = Field(default=None, exclude_if=lambda value: value is None)


class BulkResult(Model):
    dry_run: bool
    requested: int
    succeeded: int
    failed: int
    outcomes: list[BulkOutcome]
    totals: list[Total] | None
    """In a preview: the routing amounts of the tasks that would succeed, by currency."""


def _result(verdicts: list[Verdict], refusals: list[Refusal | None], totals: list[Total] | None) -> BulkResult:
    outcomes = [
        BulkOutcome(task_id=verdict.task_id, status=refusal.status, code=refusal.code, detail=refusal.detail)
        if refusal
        else BulkOutcome(task_id=verdict.task_id, status=200)
        for verdict, refusal in zip(verdicts, refusals, strict=True)
    ]
    failed = sum(refusal is not None for refusal in refusals)
    return BulkResult(
        dry_run=totals is not None,
        requested=len(outcomes),
        succeeded=len(outcomes) - failed,
        failed=failed,
        outcomes=outcomes,
        totals=totals,
    )


def _decide_each(call: Call, query: DryRun, verdicts: list[Verdict], *, approving: bool) -> Response:
    gateway, caller = call.services.gateway, call.caller
    look = partial(bulk.preview, verdicts=verdicts, approving=approving)
    if query.dry_run == "true":
        seen = gateway.read(caller, look)
        return respond(reply(_result(seen.verdicts, seen.refusals, seen.totals)))

    def run_all(part: Callable[[object], Attempt]) -> Reply:
        return reply(_result(verdicts, bulk.decide_each(gateway, caller, part, verdicts, approving=approving), None))

    return respond(gateway.write_each(caller, call.attempt, run_all))


@routes.command("POST", "/tasks/bulk-approve", Scope.DECIDE, response=BulkResult)
def bulk_approve(call: CurrentCall, query: Annotated[DryRun, Query()], body: BulkApprove) -> Response:
    """Approve up to 100 tasks of one document type and purpose, where the policy allows. Each has its own outcome."""
    return _decide_each(
        call, query, [Verdict(item.task_id, item.tag, body.comment) for item in body.items], approving=True
    )


@routes.command("POST", "/tasks/bulk-reject", Scope.DECIDE, response=BulkResult)
def bulk_reject(call: CurrentCall, query: Annotated[DryRun, Query()], body: BulkReject) -> Response:
    """Return up to 100 documents to their owners with one comment, under the same conditions as approving in bulk."""
    verdicts = [Verdict(item.task_id, item.tag, body.comment, None, body.reason_code, "RETURN") for item in body.items]
    return _decide_each(call, query, verdicts, approving=False)
