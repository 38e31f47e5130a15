"""Reviewing, publishing, rolling back and retiring a version."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field
from starlette.responses import Response

from app.commands import publish
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.model import Model, Ref, Text, parse
from app.kernel.refusal import FieldError, Invalid, Refusal
from app.policy.model.policy import TemplateVersion, Verdict
from app.policy.rules.diff import differences
from app.policy.service import current as policies
from app.policy.service import drafts, exchange, publication
from app.web.language import _, explain
from app.web.page import Page
from app.web.pages.policy.common import VERSION, about, attempt, find_version, path_of, show
from app.web.pages.policy.editor import findings_of
from app.web.routing import Pages

pages = Pages(roles=policies.EDITORS)


class _Review(Model):
    verdict: Verdict
    comment: Text | None = None


class _Reach(Model):
    legal_entity_refs: Annotated[tuple[Ref, ...], Field(max_length=1000)]


class _Reason(Model):
    reason: Text


@pages.get(f"{VERSION}/release", roles=policies.READERS)
def release_page(page: Page, key: str, number: str) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        version = find_version(tx, actor, key, number)
        policy, live, tag = policies.policy(tx), exchange.baseline(tx, actor, version, None), version.tag
        values = about(actor, version) | {"live": live, "reviews": drafts.reviews_of(tx, version)}
        # For each command that the version's state has a place for: None, or why the reader cannot give it.
        bars: dict[str, list[str] | None] = {}

        def offer(command: str, check: Callable[[], object]) -> bool:
            found = attempt(check)
            bars[command] = explain(found) if isinstance(found, Refusal) else None
            return bars[command] is None

        if version.status != "RETIRED" and None not in policy.entities_of(version):
            offer("publish", lambda: publication.prepare(tx, actor, version, tag, ()))
        if version.status == "DRAFT":
            values |= findings_of(tx, version) if values["edits"] else {}
            values["changes"] = len(differences(live.source_json, version.source_json)) if live else None
        if version.status == "RETIRED" and version.published_at:
            offer("rollback", lambda: publication.prepare_rollback(tx, actor, version, tag, version.change_note))
        may_retire = version.status != "RETIRED" and offer(
            "retire", lambda: publication.prepare_retirement(tx, actor, version, tag)
        )
        aftermath = publish.findings_of_retirement(tx, actor, version, tag) if may_retire else []
        return values | {"bars": bars, "aftermath": aftermath}

    return show(page, "policy/release.html", query)


def _command(page: Page, key: str, number: str, act: Callable[[Tx, Actor, TemplateVersion], Reply]) -> Response:
    return page.write_on(lambda tx, actor: find_version(tx, actor, key, number), act, configures=True)


def _done(page: Page, version: TemplateVersion, notice: str) -> Reply:
    return page.done(f"{path_of(version)}/release", notice.format(number=version.version_no))


@pages.post(f"{VERSION}/review", again=release_page)
def review_template_version(page: Page, key: str, number: str) -> Response:
    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        body = page.form.parse(_Review)
        drafts.review(tx, actor, version, page.form.tag, body.verdict, body.comment)
        return _done(page, version, _("Your review is recorded."))

    return _command(page, key, number, act)


@pages.post(f"{VERSION}/publish", again=release_page)
def publish_template_version(page: Page, key: str, number: str) -> Response:
    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        entities = parse(_Reach, {"legalEntityRefs": page.form.all("legalEntityRefs[]")}).legal_entity_refs
        if (page.form.get("reach") == "some") != bool(entities):
            message = _("Either choose all legal entities and tick none, or tick those that it is for.")
            raise Invalid(errors=[FieldError("/reach", "unclear-reach", message)])
        published, _findings = publish.publish(
            tx, actor, publication.prepare(tx, actor, version, page.form.tag, entities)
        )
        return _done(page, published, _("Version {number} is live."))

    return _command(page, key, number, act)


@pages.post(f"{VERSION}/rollback", again=release_page)
def roll_back_to_template_version(page: Page, key: str, number: str) -> Response:
    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        ready = publication.prepare_rollback(tx, actor, version, page.form.tag, page.form.parse(_Reason).reason)
        return _done(page, publish.publish(tx, actor, ready)[0], _("The earlier content is live, as version {number}."))

    return _command(page, key, number, act)


@pages.post(f"{VERSION}/retire", again=release_page)
def retire_template_version(page: Page, key: str, number: str) -> Response:
    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        publish.retire(tx, actor, version, page.form.tag, page.form.parse(_Reason).reason)
        notice = _("Draft {number} is discarded.") if version.status == "DRAFT" else _("Version {number} is retired.")
        return _done(page, version, notice)

    return _command(page, key, number, act)
