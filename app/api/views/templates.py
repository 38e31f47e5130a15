from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import SerializerFunctionWrapHandler, model_serializer

from app.analysis.model import Finding, NamedVersion, Scenario
from app.api.call import shaped_like
from app.directory.model.roster import Roster
from app.kernel.canonical import Json, labelled
from app.kernel.model import Instant, Model
from app.policy.model.policy import Policy, Review, Status, TemplateVersion, Verdict
from app.policy.model.template import Template

Definition = Annotated[Json, shaped_like(Template)]


class VersionSummary(Model):
    template_key: str
    version_no: int
    status: Status
    document_types: list[str]
    change_note: str
    config_sha256: str
    edited_by_ref: str
    edited_at: Instant
    published_by_ref: str | None
    effective_from: Instant | None
    effective_until: Instant | None
    live_everywhere: bool
    """Live for every legal entity that has no version of its own."""
    live_for_legal_entity_refs: list[str]
    version: int
    etag: str


class ReviewView(Model):
    reviewer_ref: str
    verdict: Verdict
    comment: str | None
    reviewed_at: Instant
    outdated: bool
    """The draft has been edited since."""


class Sparse(Model):
    """A field without a value is left out, so that a caller can tell by a key's presence."""

    @model_serializer(mode="wrap")
    def _without_nulls(self, write: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # Annotating the result would replace the model's schema in the API description.
        return {name: value for name, value in write(self).items() if value is not None}


class ExampleView(Scenario, Sparse):
    """A body for `POST /policy/simulate`."""

    drafts: list[NamedVersion] | None = None
    """The versions that were laid over the live policy."""


class FindingView(Finding, Sparse):
    example: ExampleView | None = None
    """An invented document that has the predicted outcome."""


def finding_views(findings: Iterable[Finding], drafts: Sequence[NamedVersion] = ()) -> list[FindingView]:
    def view(finding: Finding) -> FindingView:
        example = finding.example and ExampleView(**dict(finding.example), drafts=list(drafts) or None)
        return FindingView.model_validate(dict(finding) | {"example": example})

    return [view(finding) for finding in findings]


def version_summary(version: TemplateVersion, policy: Policy, roster: Roster) -> VersionSummary:
    entities, publisher = policy.entities_of(version), version.published_by_membership_id
    return VersionSummary(
        template_key=version.template_key,
        version_no=version.version_no,
        status=version.status,
        document_types=version.source_json["documentTypes"],
        change_note=version.change_note,
        config_sha256=labelled(version.config_sha256),
        edited_by_ref=roster.by_id[version.edited_by_membership_id].ref,
        edited_at=version.edited_at,
        published_by_ref=roster.by_id[publisher].ref if publisher else None,
        effective_from=version.effective_from,
        effective_until=version.effective_until,
        live_everywhere=version.status == "PUBLISHED" and None in entities,
        live_for_legal_entity_refs=[entity for entity in entities if entity and version.status == "PUBLISHED"],
        version=version.version,
        etag=str(version.tag),
    )


def review_view(review: Review, version: TemplateVersion, roster: Roster) -> ReviewView:
    return ReviewView(
        reviewer_ref=roster.by_id[review.reviewer_membership_id].ref,
        verdict=review.verdict,
        comment=review.comment,
        reviewed_at=review.reviewed_at,
        outdated=review.config_sha256 != version.config_sha256,
    )
