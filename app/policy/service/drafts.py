"""Writing and reviewing versions of templates. Nothing here changes what is live."""

from dataclasses import replace
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.canonical import Json, canonical, labelled, sha256
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.refusal import FieldError, Invalid, NotFound
from app.policy.errors import NotADraft
from app.policy.model.policy import Review, TemplateVersion, Verdict
from app.policy.rules.publication import require_second_person
from app.policy.rules.template_faults import read_template
from app.policy.service import current
from app.policy.store import versions


def find(tx: Tx, template_key: str, version_no: int) -> TemplateVersion:
    version = versions.find(tx, template_key, version_no)
    if version is None:
        raise NotFound
    return version


def by_ids(tx: Tx, ids: list[UUID]) -> dict[UUID, TemplateVersion]:
    return versions.by_ids(tx, ids)


def newest_of_each(tx: Tx, actor: Actor, after: str, limit: int) -> list[TemplateVersion]:
    actor.require(*current.READERS)
    return versions.newest_of_each(tx, after, limit)


def versions_of(tx: Tx, actor: Actor, template_key: str, after: int, limit: int) -> list[TemplateVersion]:
    find(tx, template_key, 1)
    actor.require(*current.READERS)
    return versions.page_of(tx, template_key, after, limit)


def reviews_of(tx: Tx, version: TemplateVersion) -> list[Review]:
    return versions.reviews_of(tx, version.id)


def create(tx: Tx, actor: Actor, definition: Json, change_note: str, at: str = "/definition") -> TemplateVersion:
    """`at` is where the definition stands in what was sent, for the pointers of its faults."""
    actor.require(*current.EDITORS)
    key = read_template(definition, current.policy(tx).types, at).template_key
    version = next_version(tx, key, definition, change_note, actor.membership_id)
    versions.save(tx, version)
    record(tx, actor, "TEMPLATE_DRAFTED", version)
    return version


def next_version(tx: Tx, template_key: str, definition: Json, change_note: str, author_id: UUID) -> TemplateVersion:
    newest = versions.newest(tx, template_key)
    template_id = newest.template_id if newest else new_id()
    if newest is None:
        versions.add_template(tx, template_id, template_key)
    return TemplateVersion(
        id=new_id(),
        template_id=template_id,
        template_key=template_key,
        version_no=newest.version_no + 1 if newest else 1,
        status="DRAFT",
        source_json=definition,
        config_sha256=sha256(canonical(definition)),
        change_note=change_note,
        created_by_membership_id=author_id,
        created_at=tx.now,
        edited_by_membership_id=author_id,
        edited_at=tx.now,
    )


def edit(
    tx: Tx, actor: Actor, version: TemplateVersion, tag: Tag, definition: Json, change_note: str
) -> TemplateVersion:
    _require_draft(actor, version)
    tag.require(version.tag)
    if read_template(definition, current.policy(tx).types, "/definition").template_key != version.template_key:
        message = f"This is a version of {version.template_key!r}. For another key, create a new template."
        raise Invalid(errors=[FieldError("/definition/templateKey", "immutable", message)])
    edited = replace(version, source_json=definition, change_note=change_note, version=version.version + 1)
    # Saving unchanged content does not make someone its editor, or the real author could publish their own work.
    if (digest := sha256(canonical(definition))) != version.config_sha256:
        edited = replace(edited, config_sha256=digest, edited_by_membership_id=actor.membership_id, edited_at=tx.now)
    versions.save(tx, edited)
    record(tx, actor, "TEMPLATE_EDITED", edited, before=version.source_json)
    return edited


def review(tx: Tx, actor: Actor, version: TemplateVersion, tag: Tag, verdict: Verdict, comment: str | None) -> Review:
    _require_draft(actor, version)
    require_second_person(version, actor.membership_id)
    tag.require(version.tag)
    if verdict == "CHANGES_REQUESTED" and not comment:
        raise Invalid(errors=[FieldError("/comment", "required", "Say what should change.")])
    given = Review(actor.membership_id, version.config_sha256, verdict, comment, tx.now)
    versions.add_review(tx, version.id, given)
    record(tx, actor, "TEMPLATE_REVIEWED", version, verdict=verdict, comment=comment)
    return given


def record(tx: Tx, actor: Actor, action: str, version: TemplateVersion, **more: object) -> None:
    facts = {
        "templateKey": version.template_key,
        "versionNo": version.version_no,
        "configSha256": labelled(version.config_sha256),
        "changeNote": version.change_note,
        **more,
    }
    audit.record(tx, audit.of_configuration(tx), actor, [Fact(action, "TEMPLATE_VERSION", version.id, facts)])


def _require_draft(actor: Actor, version: TemplateVersion) -> None:
    actor.require(*current.EDITORS)
    if version.status != "DRAFT":
        raise NotADraft
