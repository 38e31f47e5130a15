-- Browser sessions.
CREATE TABLE browser_sessions (
    tenant_id UUID NOT NULL,
    token_sha256 BYTEA NOT NULL,
    holder_membership_id UUID NOT NULL,
    identity_sha256 BYTEA NOT NULL,
    scopes TEXT[] NOT NULL,
    acr TEXT,
    stepped_up BOOLEAN NOT NULL,
    authenticated_at TIMESTAMP WITH TIME ZONE,
    last_used_at TIMESTAMP WITH TIME ZONE NOT NULL,
    expires_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT browser_sessions_pk PRIMARY KEY (tenant_id, token_sha256),
    CONSTRAINT browser_sessions_token_sha256_length CHECK (octet_length(token_sha256) = 32),
    CONSTRAINT browser_sessions_holder_fk FOREIGN KEY(tenant_id, holder_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT browser_sessions_identity_sha256_length CHECK (octet_length(identity_sha256) = 32)
);
CREATE INDEX browser_sessions_expiry ON browser_sessions (tenant_id, expires_at);

call guard_tenant_table('browser_sessions', 'insert, update (last_used_at), delete');
