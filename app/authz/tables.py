from sqlalchemy import BigInteger, Index, text
from sqlalchemy.dialects.postgresql import JSONB

from app.db.schema import Moment, check, digest, member, optional, required, tenant_table

# The reason may tell of illness or leave, so it is erasable content under the same id.
delegations = tenant_table(
    "delegations",
    *member("delegator"),
    *member("delegate"),
    required("scope_json", JSONB),
    required("valid_from", Moment),
    required("valid_until", Moment),
    *digest("reason_sha256"),
    *member("created_by"),
    required("created_at", Moment),
    optional("revoked_at", Moment),
    *member("revoked_by", nullable=True),
    required("version", BigInteger),
    check("two_people", "delegate_membership_id <> delegator_membership_id"),
    check("window", "valid_until > valid_from"),
    check("revoked_by_someone", "(revoked_at is null) = (revoked_by_membership_id is null)"),
    Index("delegations_standing", "tenant_id", "valid_until", postgresql_where=text("revoked_at is null")),
)
