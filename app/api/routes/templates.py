from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import Field

from app.analysis.errors import TemplateTestFailed
from app.analysis.model import NamedVersion
from app.api.call import Call, CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes, VersionNo
from app.api.views.templates import (
    Definition,
    FindingView,
    ReviewView,
    VersionSummary,
    finding_views,
    review_view,
    version_summary,
)
from app.audit import service as audit
from app.commands import publish
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Scope
from app.kernel.model import Code, Key, Model, Ref, Text
from app.policy import errors
from app.policy.model.policy import Policy, TemplateVersion, Verdict
from app.policy.service import current, drafts, publication, selection

routes = Routes("Policy")

TemplateKey = Annotated[Key, Path(alias="templateKey")]
DocumentType = Annotated[Code, Path(alias="documentType")]
VERSION = "/templates/{templateKey}/versions/{versionNo}"
TAG = ("template",)
_PUBLISHING = (
    errors.AlreadyPublished,
    errors.SecondPersonRequired,
    errors.TemplateIsFallback,
    TemplateTestFailed,
)


class DraftBody(Model):
    definition: Definition
    change_note: Text


class PublishBody(Model):
    legal_entity_refs: Annotated[tuple[Ref, ...], Field(min_length=1, max_length=1000)] | None = None
    """Go live for these legal entities first. Publish the version again to widen it; by default it is for all."""


class ReviewBody(Model):
    verdict: Verdict
    comment: Text | None = None


class RetireBody(Model):
    reason: Text


class RollbackBody(Model):
    change_note: Text


class TemplateVersionView(VersionSummary):
    definition: Definition
    reviews: list[ReviewView]


class AnalysedVersionView(TemplateVersionView):
    findings: list[FindingView]
    """What analysis finds in this template and its document types, the gravest first."""


def _view(tx: Tx, version: TemplateVersion, policy: Policy | None = None) -> TemplateVersionView:
    roster = directory.roster(tx)
    return TemplateVersionView(
        **dict(version_summary(version, policy or current.policy(tx), roster)),
        definition=version.source_json,
        reviews=[review_view(review, version, roster) for review in drafts.reviews_of(tx, version)],
    )


def _drafted(tx: Tx, version: TemplateVersion) -> AnalysedVersionView:
    named = NamedVersion(template_key=version.template_key, version_no=version.version_no)
    findings = finding_views(publish.findings_of_draft(tx, version), [named])
    return AnalysedVersionView(**dict(_view(tx, version)), findings=findings)


def _published(tx: Tx, actor: Actor, ready: publication.Publication) -> tuple[AnalysedVersionView, TemplateVersion]:
    version, findings = publish.publish(tx, actor, ready)
    return AnalysedVersionView(**dict(_view(tx, version, ready.policy)), findings=finding_views(findings)), version


def _created(call: Call, view: TemplateVersionView, version: TemplateVersion) -> Reply:
    location = call.link(f"/templates/{version.template_key}/versions/{version.version_no}")
    return reply(view, 201, tag=version.tag, location=location)


def _find(tx: Tx, template_key: str, version_no: int) -> TemplateVersion:
    version = drafts.find(tx, template_key, version_no)
    audit.aim_at(tx, "TEMPLATE_VERSION", version.id)
    return version


@routes.command("POST", "/templates", Scope.ADMIN, status=201, response=AnalysedVersionView)
def create_template_version(call: CurrentCall, body: DraftBody) -> Response:
    """Draft a template, or its next version if the key exists."""

    def act(tx: Tx, actor: Actor) -> Reply:
        version = drafts.create(tx, actor, body.definition, body.change_note)
        return _created(call, _drafted(tx, version), version)

    return call.write(act, configures=True)


@routes.query("/templates", Scope.ADMIN, Scope.READ, response=Page[VersionSummary])
def list_templates(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """The newest version of each template, in order of key."""

    def query(tx: Tx, actor: Actor) -> Page[VersionSummary]:
        pager = call.pager(tx, actor, paging)
        found = drafts.newest_of_each(tx, actor, pager.after or "", pager.limit + 1)
        return _page(tx, *pager.cut(found, lambda version: version.template_key))

    return call.read(query)


@routes.query("/templates/{templateKey}/versions", Scope.ADMIN, Scope.READ, response=Page[VersionSummary])
def list_template_versions(
    call: CurrentCall, template_key: TemplateKey, paging: Annotated[Paging, Query()]
) -> Response:
    """A template's versions, oldest first."""

    def query(tx: Tx, actor: Actor) -> Page[VersionSummary]:
        pager = call.pager(tx, actor, paging)
        found = drafts.versions_of(tx, actor, template_key, pager.after or 0, pager.limit + 1)
        return _page(tx, *pager.cut(found, lambda version: version.version_no))

    return call.read(query)


def _page(tx: Tx, versions: list[TemplateVersion], cursor: str | None) -> Page[VersionSummary]:
    items = [version_summary(version, current.policy(tx), directory.roster(tx)) for version in versions]
    return Page[VersionSummary](items=items, next_cursor=cursor)


@routes.query(VERSION, Scope.ADMIN, Scope.READ, response=TemplateVersionView)
def get_template_version(call: CurrentCall, template_key: TemplateKey, version_no: VersionNo) -> Response:
    def query(tx: Tx, actor: Actor) -> Reply:
        version = _find(tx, template_key, version_no)
        actor.require(*current.READERS)
        return reply(_view(tx, version), tag=version.tag)

    return call.read(query)


@routes.command("PUT", VERSION, Scope.ADMIN, if_match=TAG, response=AnalysedVersionView, refusals=[errors.NotADraft])
def edit_template_version(
    call: CurrentCall, template_key: TemplateKey, version_no: VersionNo, body: DraftBody
) -> Response:
    """Replace a draft's definition."""

    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        edited = drafts.edit(tx, actor, version, call.tag, body.definition, body.change_note)
        return reply(_drafted(tx, edited), tag=edited.tag)

    return call.write_on(lambda tx, _: _find(tx, template_key, version_no), act, configures=True)


@routes.command(
    "POST",
    f"{VERSION}/reviews",
    Scope.ADMIN,
    status=201,
    if_match=TAG,
    response=ReviewView,
    refusals=[errors.NotADraft, errors.SecondPersonRequired],
)
def review_template_version(
    call: CurrentCall, template_key: TemplateKey, version_no: VersionNo, body: ReviewBody
) -> Response:
    """Approve someone else's draft, or ask for changes, which stops its publication until it is edited."""

    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        review = drafts.review(tx, actor, version, call.tag, body.verdict, body.comment)
        return reply(review_view(review, version, directory.roster(tx)), 201, tag=version.tag)

    return call.write_on(lambda tx, _: _find(tx, template_key, version_no), act, configures=True)


@routes.command(
    "POST",
    f"{VERSION}/publish",
    Scope.ADMIN,
    if_match=TAG,
    response=AnalysedVersionView,
    refusals=[*_PUBLISHING, errors.AlreadyRetired, errors.OutdatedVersion, errors.ChangesRequested],
)
def publish_template_version(
    call: CurrentCall, template_key: TemplateKey, version_no: VersionNo, body: PublishBody
) -> Response:
    """Make a version live, and close the window of the one it replaces. Runs that are open keep their plans."""

    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        ready = publication.prepare(tx, actor, version, call.tag, body.legal_entity_refs or ())
        view, published = _published(tx, actor, ready)
        return reply(view, tag=published.tag)

    return call.write_on(lambda tx, _: _find(tx, template_key, version_no), act, configures=True)


@routes.command(
    "POST",
    f"{VERSION}/rollback",
    Scope.ADMIN,
    status=201,
    if_match=TAG,
    response=AnalysedVersionView,
    refusals=[*_PUBLISHING, errors.NeverPublished],
)
def roll_back_to_template_version(
    call: CurrentCall, template_key: TemplateKey, version_no: VersionNo, body: RollbackBody
) -> Response:
    """Publish this earlier version's content again, as the template's next version."""

    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        ready = publication.prepare_rollback(tx, actor, version, call.tag, body.change_note)
        return _created(call, *_published(tx, actor, ready))

    return call.write_on(lambda tx, _: _find(tx, template_key, version_no), act, configures=True)


@routes.command(
    "POST",
    f"{VERSION}/retire",
    Scope.ADMIN,
    if_match=TAG,
    response=AnalysedVersionView,
    refusals=[errors.AlreadyRetired, errors.TemplateIsFallback],
)
def retire_template_version(
    call: CurrentCall, template_key: TemplateKey, version_no: VersionNo, body: RetireBody
) -> Response:
    """Take a version out of use, or discard a draft."""

    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        retired, findings = publish.retire(tx, actor, version, call.tag, body.reason)
        return reply(AnalysedVersionView(**dict(_view(tx, retired)), findings=finding_views(findings)), tag=retired.tag)

    return call.write_on(lambda tx, _: _find(tx, template_key, version_no), act, configures=True)


@routes.query("/selection-policies/{documentType}", Scope.ADMIN, Scope.READ, response=selection.SelectionPolicy)
def get_selection_policy(call: CurrentCall, document_type: DocumentType) -> Response:
    def query(tx: Tx, actor: Actor) -> selection.SelectionPolicy:
        found = selection.selection_policy(tx, document_type)
        actor.require(*current.READERS)
        return found

    return call.read(query)


@routes.command("PUT", "/selection-policies/{documentType}", Scope.ADMIN, response=selection.SelectionPolicy)
def set_selection_policy(call: CurrentCall, document_type: DocumentType, body: selection.SelectionPolicy) -> Response:
    """Say what happens to a document of this type that no rule matches."""

    def act(tx: Tx, actor: Actor) -> Reply:
        selection.set_selection_policy(tx, actor, document_type, body)
        return reply(body)

    return call.write(act, configures=True)
