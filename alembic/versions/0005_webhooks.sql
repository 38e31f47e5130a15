-- Webhooks, their delivery log, and the outbox's means to serve a tenant's own destinations.
CREATE TABLE outbox_subscriptions (
    tenant_id UUID NOT NULL,
    destination TEXT NOT NULL,
    paused BOOLEAN DEFAULT 'false' NOT NULL,
    outage_count INTEGER DEFAULT '0' NOT NULL,
    resting_until TIMESTAMP WITH TIME ZONE,
    CONSTRAINT outbox_subscriptions_pk PRIMARY KEY (tenant_id, destination),
    CONSTRAINT outbox_subscriptions_feed_fk FOREIGN KEY(tenant_id) REFERENCES outbox_feeds (tenant_id)
);

CREATE TABLE webhooks (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    sealed_url BYTEA NOT NULL,
    description TEXT,
    event_types TEXT[],
    document_types TEXT[],
    sealed_secret BYTEA NOT NULL,
    sealed_previous_secret BYTEA,
    previous_secret_expires_at TIMESTAMP WITH TIME ZONE,
    created_by_membership_id UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    version BIGINT NOT NULL,
    CONSTRAINT webhooks_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT webhooks_created_by_fk FOREIGN KEY(tenant_id, created_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT webhooks_previous_secret_expires CHECK ((sealed_previous_secret is null) = (previous_secret_expires_at is null))
);

CREATE TABLE webhook_attempts (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    webhook_id UUID NOT NULL,
    document_id UUID NOT NULL,
    event_id UUID NOT NULL,
    event_type TEXT NOT NULL,
    event_sequence BIGINT NOT NULL,
    attempt_no INTEGER NOT NULL,
    attempted_at TIMESTAMP WITH TIME ZONE NOT NULL,
    duration_ms INTEGER NOT NULL,
    response_status INTEGER,
    error_code TEXT,
    CONSTRAINT webhook_attempts_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT webhook_attempts_webhook_fk FOREIGN KEY(tenant_id, webhook_id) REFERENCES webhooks (tenant_id, id),
    CONSTRAINT webhook_attempts_has_outcome CHECK (response_status is not null or error_code is not null)
);
CREATE INDEX webhook_attempts_by_document ON webhook_attempts (tenant_id, document_id);
CREATE INDEX webhook_attempts_by_time ON webhook_attempts (tenant_id, webhook_id, attempted_at, id);

CREATE INDEX outbox_streams_failing ON outbox_streams (tenant_id, destination, document_id) WHERE attempt_count > 0;

call guard_tenant_table('outbox_subscriptions', 'insert, update, delete');
call share_with_workers('outbox_subscriptions');
grant delete on outbox_streams to attestary_app;
call guard_tenant_table('webhooks', 'insert, update, delete');
call guard_tenant_table('webhook_attempts', 'insert, delete');
grant delete on webhook_attempts to attestary_eraser;
