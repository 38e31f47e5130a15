from typing import Annotated

from fastapi import Query, Response
from pydantic import Field, RootModel

from app.analysis.model import NamedVersion
from app.api import bodies
from app.api.call import CurrentCall, reply
from app.api.paging import Parameters
from app.api.routes.templates import VERSION, AnalysedVersionView, TemplateKey
from app.api.routing import Routes, VersionNo
from app.api.views.templates import finding_views, version_summary
from app.commands import publish
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.formats.errors import EmptyFile, UnreadableFile
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json
from app.kernel.model import Model, Text
from app.policy.model.template import Template
from app.policy.rules.diff import TemplateDifference, differences
from app.policy.service import current, drafts, exchange

routes = Routes("Policy")

_SCHEMA = RootModel[Json](exchange.template_schema())


class ImportParameters(Parameters):
    change_note: Text


class ExportParameters(Parameters):
    format: exchange.Format = "json"


class DiffParameters(Parameters):
    against: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    """Another version's number; by default the live one."""


class TemplateDiff(Model):
    template_key: str
    version_no: int
    against_version_no: int | None
    """Null if no version is live, and then everything counts as added."""
    differences: list[TemplateDifference]


@routes.query(f"{VERSION}/diff", Scope.ADMIN, Scope.READ, response=TemplateDiff)
def diff_template_version(
    call: CurrentCall, template_key: TemplateKey, version_no: VersionNo, parameters: Annotated[DiffParameters, Query()]
) -> Response:
    """What this version changes. Steps and rules are paired by key, not by position."""

    def query(tx: Tx, actor: Actor) -> TemplateDiff:
        version = drafts.find(tx, template_key, version_no)
        other = exchange.baseline(tx, actor, version, parameters.against)
        return TemplateDiff(
            template_key=template_key,
            version_no=version_no,
            against_version_no=other.version_no if other else None,
            differences=differences(other.source_json if other else None, version.source_json),
        )

    return call.read(query)


@routes.query(f"{VERSION}/export", Scope.ADMIN, Scope.READ, response=(Template, "application/yaml"))
def export_template_version(
    call: CurrentCall,
    template_key: TemplateKey,
    version_no: VersionNo,
    parameters: Annotated[ExportParameters, Query()],
) -> Response:
    """The definition as a JSON or YAML file, which `POST /templates/import` takes back unchanged."""

    def query(tx: Tx, actor: Actor) -> Reply:
        file = exchange.export(actor, drafts.find(tx, template_key, version_no), parameters.format)
        headers = {
            "Content-Type": f"application/{parameters.format}",
            "Content-Disposition": f'attachment; filename="{template_key}-v{version_no}.{parameters.format}"',
        }
        return Reply(200, file, headers)

    return call.read(query)


@routes.command(
    "POST",
    "/templates/import",
    Scope.ADMIN,
    status=201,
    takes_file=True,
    body_limit=bodies.JSON_LIMIT,
    response=AnalysedVersionView,
    refusals=[EmptyFile, UnreadableFile],
)
def import_template(call: CurrentCall, parameters: Annotated[ImportParameters, Query()]) -> Response:
    """Draft a template, or its next version, from a JSON or YAML file. The pointers of faults lead into the file."""
    bodies.require_storable(parameters.to_json())

    def act(tx: Tx, actor: Actor) -> Reply:
        version = exchange.import_draft(tx, actor, call.file, parameters.change_note)
        named = NamedVersion(template_key=version.template_key, version_no=version.version_no)
        view = AnalysedVersionView(
            **dict(version_summary(version, current.policy(tx), directory.roster(tx))),
            definition=version.source_json,
            reviews=[],
            findings=finding_views(publish.findings_of_draft(tx, version), [named]),
        )
        location = call.link(f"/templates/{version.template_key}/versions/{version.version_no}")
        return reply(view, 201, tag=version.tag, location=location)

    return call.write(act, configures=True)


@routes.query("/schemas/workflow-template", Scope.ADMIN, Scope.READ, response=Json)
def get_template_schema(call: CurrentCall) -> Response:
    """The JSON Schema (2020-12) of the template language, for editors."""
    return call.read(lambda tx, actor: _SCHEMA)
