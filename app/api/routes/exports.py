from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response
from starlette.responses import StreamingResponse

from app.api.call import Call, CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.api.views.operations import OperationView, operation_view
from app.attachments.errors import AttachmentDamaged, StorageUnavailable
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json, labelled
from app.kernel.model import Instant, Model
from app.queries.reports.totals import ControlTotals
from app.records.exports import errors, service
from app.records.exports.model import Export, NewExport, State
from app.records.exports.writers import FORMATS

routes = Routes("Audit")

ExportId = Annotated[UUID, Path(alias="exportId")]


class ExportFile(Model):
    url: str
    filename: str
    size_bytes: int
    sha256: str


class ExportView(Model):
    export_id: UUID
    """Also the id of its operation."""
    report: str
    format: str
    purpose: str
    filters: Json
    state: State
    rows: int | None
    """So far, until it is ready."""
    file: ExportFile | None
    created_at: Instant
    """The moment that the report is as of."""
    expires_at: Instant


class ExportWithTotals(ExportView):
    totals: ControlTotals | None
    """Added up from the rows in the file."""


def _view(call: Call, followed: service.Followed) -> ExportView:
    export, file = followed.export, None
    if followed.state == "READY" and export.sha256 and export.size_bytes is not None:
        url = call.link(f"/audit/exports/{export.id}/file")
        file = ExportFile(
            url=url, filename=export.filename, size_bytes=export.size_bytes, sha256=labelled(export.sha256)
        )
    told = ("report", "format", "purpose", "filters", "created_at", "expires_at")
    return ExportView(
        export_id=export.id,
        state=followed.state,
        rows=followed.rows,
        file=file,
        **{name: getattr(export, name) for name in told},
    )


@routes.command(
    "POST", "/audit/exports", Scope.AUDIT, status=202, response=OperationView, refusals=[errors.TooManyExports]
)
def start_export(call: CurrentCall, body: NewExport) -> Response:
    """Have the audit search or a report written to a file. The export has the id of the operation."""

    def act(tx: Tx, actor: Actor) -> Reply:
        operation = service.request(tx, actor, body)
        return reply(operation_view(operation), 202, location=call.link(f"/operations/{operation.id}"))

    return call.write(act)


@routes.query("/audit/exports", Scope.AUDIT, response=Page[ExportView])
def list_exports(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """Your own, newest first. The audit search tells of everyone's."""

    def query(tx: Tx, actor: Actor) -> Page[ExportView]:
        pager = call.pager(tx, actor, paging)
        found, cursor = pager.cut(service.newest(tx, actor, pager.after_id, pager.limit + 1), lambda e: e.export.id)
        return Page[ExportView](items=[_view(call, each) for each in found], next_cursor=cursor)

    return call.read(query)


@routes.query("/audit/exports/{exportId}", Scope.AUDIT, response=ExportWithTotals)
def get_export(call: CurrentCall, export_id: ExportId) -> Response:
    """An export of yours, with its file and its control totals once it is ready."""

    def query(tx: Tx, actor: Actor) -> ExportWithTotals:
        followed = service.follow(tx, actor, service.own(tx, actor, export_id), with_totals=True)
        return ExportWithTotals(**dict(_view(call, followed)), totals=followed.totals)

    return call.read(query)


@routes.query(
    "/audit/exports/{exportId}/file",
    Scope.AUDIT,
    response=tuple(each.media_type.partition(";")[0] for each in FORMATS.values()),
    refusals=[errors.ExportNotReady, errors.ExportGone, errors.ExportOutOfReach, AttachmentDamaged, StorageUnavailable],
)
def download_export(call: CurrentCall, export_id: ExportId) -> Response:
    """The file, as CSV, xlsx or JSON Lines. The download is in the ledger before its first byte is sent."""
    file = call.services.gateway.read(call.caller, lambda tx, actor: service.download(tx, actor, export_id))
    return StreamingResponse(file.chunks(call.services.storage.blobs), headers=file.headers)


@routes.command("DELETE", "/audit/exports/{exportId}", Scope.AUDIT, status=204, response=None)
def delete_export(call: CurrentCall, export_id: ExportId) -> Response:
    """Remove an export of yours before it expires, or stop one that is under way."""

    def act(tx: Tx, actor: Actor, export: Export) -> Reply:
        service.delete(tx, actor, export)
        return reply(None, 204)

    return call.write_on(lambda tx, actor: service.own(tx, actor, export_id, lock=True), act)
