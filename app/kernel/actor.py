"""Who is calling: the identity a token proves, and the member that identity is inside one tenant."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from app.kernel.refusal import MissingRole


class Scope(StrEnum):
    READ = "attestation.read"
    SUBMIT = "attestation.submit"
    DECIDE = "attestation.decide"
    ADMIN = "attestation.admin"
    AUDIT = "attestation.audit"
    INTEGRATE = "attestation.integrate"
    OVERRIDE = "attestation.override"
    PLATFORM = "attestation.platform"


class Role(StrEnum):
    """The built-in roles. Any other role key is a tenant's own and matters only to selectors."""

    TENANT_ADMIN = "tenant-admin"
    POLICY_EDITOR = "policy-editor"
    POLICY_PUBLISHER = "policy-publisher"
    SUBMITTER = "submitter"
    REVIEWER = "reviewer"
    WORKFLOW_ADMIN = "workflow-admin"
    AUDITOR = "auditor"
    INTEGRATION = "integration"
    RECORDS_MANAGER = "records-manager"
    OVERRIDE_OPERATOR = "override-operator"


@dataclass(frozen=True, slots=True)
class Identity:
    """What a verified access token says."""

    issuer: str
    subject: str
    scopes: frozenset[Scope]
    acr: str | None = None
    stepped_up: bool = False
    authenticated_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a request came from, as the audit ledger records it."""

    request_id: str
    channel: str
    address: str | None = None
    user_agent: str | None = None
    traceparent: str | None = None
    # The tenants whose quota has paid for this request, which may take many transactions.
    counted_for: set[UUID] = field(default_factory=set, compare=False)


@dataclass(frozen=True, slots=True)
class Actor:
    """An active member, with the roles that hold at the transaction's time."""

    identity: Identity
    membership_id: UUID
    ref: str
    display_name: str
    is_human: bool
    # Pairs of role key and legal entity; no entity means the whole tenant.
    roles: frozenset[tuple[str, str | None]]
    clearances: frozenset[str]

    def holds(self, *roles: str, entity: str | None = None) -> bool:
        """Whether one of the roles is held across the tenant, or for the given legal entity."""
        return any((role, None) in self.roles or (role, entity) in self.roles for role in roles)

    def holds_anywhere(self, *roles: str) -> bool:
        return any(role in roles for role, _ in self.roles)

    def require(self, *roles: str, entity: str | None = None) -> None:
        if not self.holds(*roles, entity=entity):
            raise missing_role(*roles)

    def require_anywhere(self, *roles: str) -> None:
        if not self.holds_anywhere(*roles):
            raise missing_role(*roles)


def missing_role(*roles: str) -> MissingRole:
    return MissingRole(f"This needs the role {' or '.join(roles)}. Ask a tenant administrator for it.")
