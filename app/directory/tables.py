from sqlalchemy import ARRAY, BigInteger, Date, Identity, Index, Integer, Numeric, Table, Text, UniqueConstraint, Uuid
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.schema import ForeignKeyConstraint, PrimaryKeyConstraint

from app.db.schema import Moment, check, member, metadata, of_tenant, one_of, optional, refers, required, tenant_table

_WINDOW = "valid_until > valid_from"

tenants = Table(
    "tenants",
    metadata,
    required("id", Uuid),
    required("slug", Text),
    required("display_name", Text),
    required("issuer", Text),
    required("home_region", Text, default="default"),
    required("status", Text, default="ACTIVE"),
    required("settings", JSONB),
    # Replaced by every change to the directory or the live policy. Processes keep a copy of both while it stands.
    required("configuration_stamp", Uuid),
    required("created_at", Moment),
    required("quotas", JSONB, default="{}"),
    PrimaryKeyConstraint("id"),
    UniqueConstraint("slug", name="slug"),
    one_of("status", "ACTIVE", "SUSPENDED", "CLOSED"),
)

# Only what is the same in every tenant. One tenant's names and emails are never visible to another.
principals = Table(
    "principals",
    metadata,
    required("id", Uuid),
    required("issuer", Text),
    required("subject", Text),
    optional("disabled_at", Moment),
    required("created_at", Moment),
    PrimaryKeyConstraint("id"),
    UniqueConstraint("issuer", "subject", name="identity"),
)

# One row per person, also across leaving and rejoining, so separation of duties still knows them.
memberships = tenant_table(
    "memberships",
    of_tenant(),
    required("ref", Text),
    required("principal_id", Uuid),
    required("kind", Text),
    required("display_name", Text),
    optional("email", Text),
    optional("employee_ref", Text),
    optional("manager_ref", Text),
    required("clearances", ARRAY(Text)),
    required("status", Text),
    optional("valid_from", Moment),
    optional("valid_until", Moment),
    ForeignKeyConstraint(["principal_id"], ["principals.id"], name="principal"),
    refers("manager", "memberships", deferred=True, manager_ref="ref"),
    one_of("kind", "HUMAN", "SERVICE"),
    one_of("status", "ACTIVE", "SUSPENDED", "ENDED"),
    check("window", _WINDOW),
    UniqueConstraint("tenant_id", "ref", name="ref"),
    UniqueConstraint("tenant_id", "principal_id", name="principal"),
    UniqueConstraint("tenant_id", "employee_ref", name="employee", deferrable=True, initially="DEFERRED"),
)

membership_roles = tenant_table(
    "membership_roles",
    required("membership_id", Uuid),
    required("position", Integer),
    required("role_key", Text),
    optional("legal_entity_ref", Text),
    optional("valid_from", Moment),
    optional("valid_until", Moment),
    refers("member", "memberships", membership_id="id"),
    refers("entity", "legal_entities", legal_entity_ref="ref"),
    check("window", _WINDOW),
    key=("membership_id", "position"),
)

membership_groups = tenant_table(
    "membership_groups",
    required("membership_id", Uuid),
    required("group_ref", Text),
    refers("member", "memberships", membership_id="id"),
    key=("membership_id", "group_ref"),
)

calendars = tenant_table(
    "calendars",
    of_tenant(),
    required("ref", Text),
    required("name", Text),
    optional("holidays", Text),
    optional("weekend", ARRAY(Text)),
    required("closed_dates", ARRAY(Date)),
    required("open_dates", ARRAY(Date)),
    key=("ref",),
)

legal_entities = tenant_table(
    "legal_entities",
    of_tenant(),
    required("ref", Text),
    required("name", Text),
    required("currency", Text),
    required("time_zone", Text),
    optional("holidays", Text),
    optional("calendar_ref", Text),
    required("status", Text),
    refers("calendar", "calendars", calendar_ref="ref"),
    one_of("status", "ACTIVE", "ENDED"),
    key=("ref",),
)

cost_centers = tenant_table(
    "cost_centers",
    of_tenant(),
    required("ref", Text),
    required("name", Text),
    optional("owner_ref", Text),
    optional("parent_ref", Text),
    required("status", Text),
    refers("owner", "memberships", owner_ref="ref"),
    refers("parent", "cost_centers", deferred=True, parent_ref="ref"),
    one_of("status", "ACTIVE", "ENDED"),
    key=("ref",),
)

authority_grants = tenant_table(
    "authority_grants",
    required("ref", Text),
    required("member_ref", Text),
    required("maximum_amount", Numeric),
    required("currency", Text),
    optional("legal_entity_ref", Text),
    optional("document_type", Text),
    optional("cost_center_ref", Text),
    optional("valid_from", Moment),
    optional("valid_until", Moment),
    required("status", Text),
    refers("member", "memberships", member_ref="ref"),
    refers("entity", "legal_entities", legal_entity_ref="ref"),
    refers("cost_center", "cost_centers", cost_center_ref="ref"),
    one_of("status", "ACTIVE", "ENDED"),
    # NaN is greater than every number, so the upper bound refuses it.
    check("amount", "maximum_amount >= 0 and maximum_amount < 1e16"),
    check("window", _WINDOW),
    key=("ref",),
)

# A corrected rate is a further row, so that a question about a past day still finds the rate that was known then.
exchange_rates = tenant_table(
    "exchange_rates",
    of_tenant(),
    required("rate_date", Date),
    required("from_currency", Text),
    required("to_currency", Text),
    required("rate", Numeric),
    # In order within a tenant, whose changes to the configuration take turns.
    required("arrival_no", BigInteger, Identity(always=True)),
    required("recorded_at", Moment),
    check("rate", "rate > 0 and rate < 1e12"),
    check("two_currencies", "from_currency <> to_currency"),
    key=("rate_date", "from_currency", "to_currency", "arrival_no"),
)

# Every entry of the directory as it stood after each change, which answers "who could approve what on that day".
directory_revisions = tenant_table(
    "directory_revisions",
    of_tenant(),
    required("revision_no", BigInteger),
    required("section", Text),
    required("ref", Text),
    required("entry", JSONB),
    required("recorded_at", Moment),
    *member("recorded_by", nullable=True),
    Index("directory_revisions_of_entry", "tenant_id", "section", "ref", "revision_no"),
    key=("revision_no",),
)
