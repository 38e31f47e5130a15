"""What is examined. Ids are text here, as they are in the JSON that the hashes cover."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from pydantic_core import from_json

from app.audit.model import Recorded
from app.kernel.canonical import Json, sha256

# What reading JSON of an unexpected shape raises. The examination names it as a fault, and goes on.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
# Stands for a stored body that the product did not write. It counts as altered, and not as missing.
UNREADABLE = b""


class Part(StrEnum):
    """What an entry commits to by its digest. Each value is a folder of the pack."""

    FACTS = "facts"
    VERSION = "versions"
    SNAPSHOT = "snapshots"
    GROUNDS = "decisions"
    COMMENT = "comments"
    POLICY = "policies"
    FILE = "files"


@dataclass(frozen=True, slots=True)
class Fault:
    """Something that does not hold."""

    code: str
    message: str


class Told:
    """An entry, with its facts if they are there and are the ones that it commits to."""

    __slots__ = ("action", "actor_id", "body", "covered", "facts", "id", "raw", "recorded", "target_id", "workflow_id")

    def __init__(self, recorded: Recorded, raw: bytes | None) -> None:
        self.recorded, self.covered, self.raw = recorded, recorded.covered, raw
        self.id: str = self.covered["id"]
        self.action: str = self.covered["action"]
        self.actor_id: str | None = self.covered["actorMembershipId"]
        self.target_id: str = self.covered["targetId"] or ""
        self.workflow_id: str = self.covered["workflowId"] or ""
        fits = raw and sha256(raw).hex() == self.covered["factsSha256"]
        body = _object(raw) if raw and fits else {}
        self.body: Json | None = body if isinstance(body.get("facts"), dict) else None
        self.facts: Json = body["facts"] if self.body else {}

    @property
    def chain_no(self) -> int:
        return int(self.covered["chainNo"])

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.covered["occurredAt"])

    @property
    def actor_name(self) -> str | None:
        actor = (self.body or {}).get("actor")
        return str(actor.get("displayName")) if isinstance(actor, dict) else None

    def precedes(self, other: "Told") -> bool:
        """By position, since the clocks of two processes can differ. An entry that has none yet is the later one."""
        own, theirs = self.recorded.position, other.recorded.position
        return theirs is None or (own is not None and own < theirs)

    def __str__(self) -> str:
        return f"entry {self.chain_no} ({self.action})"


def _object(raw: bytes) -> Json:
    try:
        found = from_json(raw)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


@dataclass(frozen=True, slots=True)
class Dossier:
    """All that the ledger holds about one document."""

    tenant_id: str
    document_id: str
    # The document's own chain, in order.
    chain: list[Told]
    # The entries of the configuration's chain that its runs relied on.
    supporting: list[Told]
    # Versions, snapshots, grounds, comments and policies, as they were hashed, by id.
    bodies: Mapping[str, bytes]
    # The ids of what the pack's maker says it left out on purpose.
    withheld: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class FileClaim:
    """A file that the ledger commits to."""

    id: str
    sha256: str
    filename: str
    # Whether an erasure on record explains its absence.
    erased: bool


@dataclass(frozen=True, slots=True)
class Section:
    heading: str
    lines: list[str] = field(default_factory=list)
