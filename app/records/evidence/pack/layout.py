"""The names and forms of a pack's members. Packs that have been handed out depend on them."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import ConfigDict, Field, StrictInt

from app.kernel.canonical import sha256
from app.kernel.model import Instant, Model
from app.records.evidence.model import Part

MANIFEST = "manifest.json"
SIGNATURE = "manifest.sig"
CHECKPOINT = "checkpoint.txt"
ENTRIES = "entries.jsonl"
PAGE = "index.html"

SCHEMA_VERSION = "evidence-pack/1"
# By what the bytes are, and only kinds that run nothing when opened. The sender's name for a file decides nothing.
_ENDINGS = {
    "application/pdf": "pdf",
    "application/xml": "xml",
    "image/gif": "gif",
    "image/jpeg": "jpg",
    "image/png": "png",
    "image/tiff": "tiff",
    "image/webp": "webp",
    "text/plain": "txt",
}


class Member(Model):
    sha256: str
    size: Annotated[StrictInt, Field(ge=0)]


class Manifest(Model):
    model_config = ConfigDict(extra="ignore")

    schema_version: Literal["evidence-pack/1"] = "evidence-pack/1"
    tenant_id: UUID
    document_id: UUID
    created_at: Instant
    members: dict[str, Member]
    """Every member but the manifest and its signature."""
    withheld: dict[str, str]
    """By id, what was left out on purpose, and why."""


class Covered(Model):
    """What an entry's hash covers, in the order in which it is hashed."""

    model_config = ConfigDict(strict=True, validate_by_name=False)

    action: str
    actor_membership_id: str | None
    chain_no: Annotated[int, Field(ge=1, lt=2**53)]
    channel: str
    document_id: str | None
    facts_sha256: str
    id: str
    occurred_at: str
    previous_hash: str | None
    request_id: str
    schema_version: str
    subject_id: str
    subject_type: str
    target_id: str | None
    target_type: str
    tenant_id: str
    workflow_id: str | None


class Line(Model):
    """One line of `entries.jsonl`."""

    entry: Covered
    position: Annotated[StrictInt, Field(ge=1)]
    proof: list[str]


def name_of(part: Part, owner_id: str, media_type: str = "") -> str:
    return f"{part}/{owner_id}.{_ENDINGS.get(media_type, 'bin') if part is Part.FILE else 'json'}"


def statement(manifest: bytes) -> str:
    """The text that is signed. Its first line is no ledger's origin, so it cannot pass for a checkpoint."""
    return f"attestary-evidence-manifest/1\n{sha256(manifest).hex()}\n"
