from sqlalchemy import ARRAY, Boolean, Index, Text

from app.db.schema import Moment, digest, member, optional, required, tenant_table

# Only the token's digest is kept, so a copy of the database signs nobody in.
browser_sessions = tenant_table(
    "browser_sessions",
    *digest("token_sha256"),
    *member("holder"),
    *digest("identity_sha256"),
    required("scopes", ARRAY(Text)),
    optional("acr", Text),
    required("stepped_up", Boolean),
    optional("authenticated_at", Moment),
    required("last_used_at", Moment),
    required("expires_at", Moment),
    Index("browser_sessions_expiry", "tenant_id", "expires_at"),
    key=("token_sha256",),
)
