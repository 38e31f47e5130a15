"""Who may manage and read retention, and the lock that keeps it still while documents are erased."""

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Role
from app.kernel.model import suggestion
from app.kernel.refusal import FieldError, require_valid
from app.policy.service import current as policies

MANAGER = Role.RECORDS_MANAGER
READERS = (Role.RECORDS_MANAGER, Role.AUDITOR)


def change_retention(tx: Tx) -> None:
    """Wait for the documents that are being erased this moment. All later ones see the change."""
    tx.lock("retention")


def rely_on_retention(tx: Tx) -> None:
    """Take it after the documents' locks, so that a hold never waits behind a document that is in use."""
    tx.lock("retention", shared=True)


def record(tx: Tx, actor: Actor | None, fact: Fact) -> None:
    """Never on a document's own chain: its participants read that, and a hold may be about them."""
    audit.record(tx, audit.of_configuration(tx), actor, [fact])


def require_known(tx: Tx, document_type: str | None, entity: str | None, member: str | None = None) -> None:
    """A misspelt name would make a hold that covers nothing."""
    roster = directory.roster(tx)
    named = (
        ("/documentType", "unknown-document-type", "document type", document_type, policies.policy(tx).types),
        ("/legalEntityRef", "unknown-reference", "legal entity", entity, roster.entities),
        ("/memberRef", "unknown-reference", "member", member, roster.members),
    )
    require_valid(
        FieldError(at, code, f"There is no {kind} {name!r}.{suggestion(name, known)}")
        for at, code, kind, name, known in named
        if name is not None and name not in known
    )
