"""When a version may go live, or stop being live."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from app.directory.model.roster import Roster
from app.kernel.model import suggestion
from app.kernel.refusal import FieldError, require_valid
from app.policy import errors
from app.policy.model.policy import Policy, Review, TemplateVersion
from app.policy.rules.template_faults import read_template


def require_publishable_state(
    version: TemplateVersion, entities: Sequence[str], policy: Policy, newest_published: int, reviews: Iterable[Review]
) -> None:
    if version.status == "RETIRED":
        raise errors.AlreadyRetired
    live_for = policy.entities_of(version)
    if None in live_for or (entities and set(entities) <= set(live_for)):
        raise errors.AlreadyPublished
    if version.version_no < newest_published:
        raise errors.OutdatedVersion
    current = [review for review in reviews if review.config_sha256 == version.config_sha256]
    if "CHANGES_REQUESTED" in {review.reviewer_membership_id: review.verdict for review in current}.values():
        raise errors.ChangesRequested
    require_fallbacks_kept(policy.with_versions([version], entities))


def require_fallbacks_kept(policy: Policy) -> None:
    """A template that is named as a type's fallback stays live for that type in every legal entity."""
    for document_type, key in policy.fallbacks.items():
        if not serves_everywhere(policy, key, document_type):
            raise errors.TemplateIsFallback(
                f"The selection policy for {document_type} names this template as its fallback. Change that first."
            )


def serves_everywhere(policy: Policy, template_key: str, document_type: str) -> bool:
    live = policy.live.get(template_key, {})
    return None in live and all(document_type in version.definition.document_types for version in live.values())


def require_second_person(version: TemplateVersion, member_id: UUID) -> None:
    if version.edited_by_membership_id == member_id:
        raise errors.SecondPersonRequired


def require_sound(version: TemplateVersion, entities: Sequence[str], policy: Policy, roster: Roster) -> None:
    require_valid(
        FieldError(
            f"/legalEntityRefs/{index}",
            "unknown-reference",
            f"There is no legal entity {ref!r}.{suggestion(ref, roster.entities)}",
        )
        for index, ref in enumerate(entities)
        if ref not in roster.entities
    )
    # Its document types may have changed since it was drafted.
    read_template(version.source_json, policy.types, "/definition")
