"""Versions of templates, and the policy that is live."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Literal
from uuid import UUID

from app.kernel.canonical import Json
from app.kernel.etag import Tag
from app.kernel.ids import derived_id
from app.policy.model.document_type import BUILT_IN, DocumentType
from app.policy.model.template import Template

Status = Literal["DRAFT", "PUBLISHED", "RETIRED"]
Verdict = Literal["APPROVED", "CHANGES_REQUESTED"]


@dataclass(frozen=True)
class TemplateVersion:
    id: UUID
    template_id: UUID
    template_key: str
    version_no: int
    status: Status
    # The definition as its author wrote it.
    source_json: Json
    config_sha256: bytes
    change_note: str
    created_by_membership_id: UUID
    created_at: datetime
    edited_by_membership_id: UUID
    edited_at: datetime
    published_by_membership_id: UUID | None = None
    published_at: datetime | None = None
    effective_from: datetime | None = None
    effective_until: datetime | None = None
    version: int = 0

    @cached_property
    def definition(self) -> Template:
        return Template.model_validate(self.source_json)

    @property
    def tag(self) -> Tag:
        return Tag("template", self.version)

    def rule_id(self, rule_key: str) -> UUID:
        return derived_id(self.id, f"rule:{rule_key}")


@dataclass(frozen=True, slots=True)
class Review:
    reviewer_membership_id: UUID
    config_sha256: bytes
    verdict: Verdict
    comment: str | None
    reviewed_at: datetime


@dataclass(frozen=True)
class Policy:
    """Shared between requests, so it is never changed."""

    types: Mapping[str, DocumentType] = field(default_factory=lambda: BUILT_IN)
    # For each template key, its live version by legal entity. None stands for every other entity.
    live: Mapping[str, Mapping[str | None, TemplateVersion]] = field(default_factory=dict)
    # The fallback template's key, by document type.
    fallbacks: Mapping[str, str] = field(default_factory=dict)

    @property
    def versions(self) -> list[TemplateVersion]:
        found = {version.id: version for _, by_entity in sorted(self.live.items()) for version in by_entity.values()}
        return list(found.values())

    def candidates(self, document_type: str, entity: str) -> list[TemplateVersion]:
        """The versions that may route a document, in order of key."""
        found = (by_entity.get(entity) or by_entity.get(None) for _, by_entity in sorted(self.live.items()))
        return [version for version in found if version and document_type in version.definition.document_types]

    def entities_of(self, version: TemplateVersion) -> list[str | None]:
        return [entity for entity, live in self.live.get(version.template_key, {}).items() if live.id == version.id]

    def with_versions(self, versions: Iterable[TemplateVersion], entities: Iterable[str] = ()) -> "Policy":
        """The policy as it would be with these published, for the given legal entities or for all."""
        live, chosen = dict(self.live), list(entities)
        for version in versions:
            key = version.template_key
            live[key] = {**live.get(key, {}), **dict.fromkeys(chosen, version)} if chosen else {None: version}
        return replace(self, live=live)
