"""Changing which versions are live."""

from dataclasses import dataclass, replace

from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Role
from app.kernel.etag import Tag
from app.policy import errors
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules import publication as rules
from app.policy.service import current, drafts
from app.policy.store import live, versions


@dataclass(frozen=True, slots=True)
class Publication:
    """A publication that has passed every check, and the policy it leads to."""

    version: TemplateVersion
    # None of them means every legal entity.
    entities: tuple[str, ...]
    policy: Policy
    restores: int | None = None


def prepare(tx: Tx, actor: Actor, version: TemplateVersion, tag: Tag, entities: tuple[str, ...]) -> Publication:
    actor.require(Role.POLICY_PUBLISHER)
    policy, roster = current.policy(tx), directory.roster(tx)
    newest = versions.newest_published_no(tx, version.template_id)
    rules.require_publishable_state(version, entities, policy, newest, versions.reviews_of(tx, version.id))
    if roster.settings.require_second_publisher:
        rules.require_second_person(version, actor.membership_id)
    tag.require(version.tag)
    rules.require_sound(version, entities, policy, roster)
    return Publication(version, entities, policy.with_versions([version], entities))


def prepare_rollback(tx: Tx, actor: Actor, old: TemplateVersion, tag: Tag, change_note: str) -> Publication:
    """Publish an earlier version's content again, as the next version. Its editor stays who it was."""
    actor.require(Role.POLICY_PUBLISHER)
    if old.published_at is None:
        raise errors.NeverPublished
    if current.policy(tx).live.get(old.template_key) == {None: old}:
        raise errors.AlreadyPublished
    fresh = drafts.next_version(tx, old.template_key, old.source_json, change_note, actor.membership_id)
    again = replace(fresh, edited_by_membership_id=old.edited_by_membership_id, edited_at=old.edited_at)
    # The caller's tag is the old version's, so the new one is checked as if it had that tag.
    prepared = prepare(tx, actor, replace(again, version=old.version), tag, ())
    return replace(prepared, version=again, restores=old.version_no)


def go_live(tx: Tx, actor: Actor, publication: Publication) -> TemplateVersion:
    version, before = publication.version, current.policy(tx)
    was, will_be = before.live.get(version.template_key, {}), publication.policy.live[version.template_key]
    directory.change_configuration(tx)
    published = replace(version, version=version.version + 1)
    if version.status == "DRAFT":
        published = replace(
            published,
            status="PUBLISHED",
            published_by_membership_id=actor.membership_id,
            published_at=tx.now,
            effective_from=tx.now,
        )
    versions.save(tx, published)
    if version.status == "DRAFT":
        versions.add_rules(tx, published)
    kept = {entity for entity in was if entity in will_be and was[entity].id == will_be[entity].id}
    live.close_windows(tx, version.template_id, was.keys() - kept)
    live.open_windows(tx, published, will_be.keys() - kept)
    drafts.record(
        tx,
        actor,
        "TEMPLATE_PUBLISHED",
        published,
        legalEntityRefs=list(publication.entities) or None,
        restoresVersionNo=publication.restores,
        secondPerson=version.edited_by_membership_id != actor.membership_id,
    )
    for replaced in {
        old.id: old for entity, old in was.items() if entity not in kept and old.id != version.id
    }.values():
        if publication.policy.entities_of(replaced):
            # It stays live for fewer legal entities, which whoever holds its tag has not seen.
            versions.save(tx, replace(replaced, version=replaced.version + 1))
        else:
            _end(tx, actor, replaced, f"Replaced by version {version.version_no}.")
    return published


def prepare_retirement(tx: Tx, actor: Actor, version: TemplateVersion, tag: Tag) -> Policy:
    """Check that a version may be retired, and give the policy that would remain."""
    actor.require(*(current.EDITORS if version.status == "DRAFT" else [Role.POLICY_PUBLISHER]))
    if version.status == "RETIRED":
        raise errors.AlreadyRetired
    policy = current.policy(tx)
    entities = policy.entities_of(version)
    rest = {
        entity: other for entity, other in policy.live.get(version.template_key, {}).items() if entity not in entities
    }
    remaining = replace(policy, live={**policy.live, version.template_key: rest})
    rules.require_fallbacks_kept(remaining)
    tag.require(version.tag)
    return remaining


def retire(tx: Tx, actor: Actor, version: TemplateVersion, reason: str) -> TemplateVersion:
    """Take a version out of use, or discard a draft. Runs that use it carry on."""
    if entities := current.policy(tx).entities_of(version):
        directory.change_configuration(tx)
        live.close_windows(tx, version.template_id, entities)
    return _end(tx, actor, version, reason)


def _end(tx: Tx, actor: Actor, version: TemplateVersion, reason: str) -> TemplateVersion:
    until = tx.now if version.published_at else None
    retired = replace(version, status="RETIRED", effective_until=until, version=version.version + 1)
    versions.save(tx, retired)
    drafts.record(tx, actor, "TEMPLATE_RETIRED", retired, reason=reason)
    return retired
