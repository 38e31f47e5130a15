"""The policies, document types and delegations that a run relied on, as the configuration's entries tell them."""

from datetime import datetime
from functools import lru_cache
from uuid import UUID

from pydantic_core import from_json

from app.compiler.model import Snapshot
from app.kernel.canonical import sha256
from app.policy.model.document_type import BUILT_IN, DocumentType, TypeDefinition
from app.policy.model.policy import TemplateVersion
from app.records.evidence.model import Told

PUBLISHED = "TEMPLATE_PUBLISHED"
TYPE_DEFINED = "DOCUMENT_TYPE_DEFINED"
DELEGATED = "DELEGATION_CREATED"
REVOKED = "DELEGATION_REVOKED"


def type_defined_by(entry: Told) -> str:
    """In the form of a version's `schemaVersion`."""
    return f"{entry.facts.get('documentType')}/{entry.facts.get('versionNo')}"


class Configuration:
    def __init__(self, supporting: list[Told]) -> None:
        self._entries: dict[tuple[str, str], Told] = {}
        # A version can be published again for more legal entities. The first time is the one that counts.
        for entry in sorted(supporting, key=lambda each: -each.chain_no):
            key = type_defined_by(entry) if entry.action == TYPE_DEFINED else entry.target_id
            self._entries[entry.action, key] = entry

    def before(self, action: str, key: object, moment: Told) -> Told | None:
        entry = self._entries.get((action, str(key)))
        return entry if entry and entry.precedes(moment) else None

    def document_type(self, schema_version: str, moment: Told) -> DocumentType | None:
        key, _, number = schema_version.rpartition("/")
        if number == "0":
            return BUILT_IN.get(key)
        entry = self.before(TYPE_DEFINED, schema_version, moment)
        return DocumentType(key, int(number), TypeDefinition.model_validate(entry.facts["after"])) if entry else None


def template_version(publication: Told, body: bytes, snapshot: Snapshot) -> TemplateVersion:
    """As much of a version as the compiler reads. It reads the template's id only of the one that it selects."""
    selected = publication.target_id == str(snapshot.selection.template_version_id)
    return _parsed(
        publication.target_id,
        snapshot.selection.template_id if selected else UUID(int=0),
        publication.facts["templateKey"],
        publication.facts["versionNo"],
        publication.covered["occurredAt"],
        body,
    )


# Thousands of runs share a version, and reading its definition costs more than compiling a plan with it.
@lru_cache(maxsize=128)
def _parsed(version_id: str, template_id: UUID, key: str, number: int, at: str, body: bytes) -> TemplateVersion:
    nobody, moment = UUID(int=0), datetime.fromisoformat(at)
    return TemplateVersion(
        UUID(version_id), template_id, key, number, "PUBLISHED", from_json(body), sha256(body), "",
        nobody, moment, nobody, moment,
    )  # fmt: skip
