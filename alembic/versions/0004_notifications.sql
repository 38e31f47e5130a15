-- Notifications and people's preferences for them.
CREATE TABLE notification_preferences (
    tenant_id UUID NOT NULL,
    owner_membership_id UUID NOT NULL,
    preferences JSONB DEFAULT '{}' NOT NULL,
    chat_format TEXT,
    chat_host TEXT,
    sealed_chat_url BYTEA,
    chat_resting_until TIMESTAMP WITH TIME ZONE,
    CONSTRAINT notification_preferences_pk PRIMARY KEY (tenant_id, owner_membership_id),
    CONSTRAINT notification_preferences_owner_fk FOREIGN KEY(tenant_id, owner_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT notification_preferences_chat_format_known CHECK (chat_format in ('SLACK', 'TEAMS')),
    CONSTRAINT notification_preferences_chat_complete CHECK (num_nulls(chat_format, chat_host, sealed_chat_url) in (0, 3))
);

CREATE TABLE notifications (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    recipient_membership_id UUID NOT NULL,
    channel TEXT NOT NULL,
    kind TEXT NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    due_at TIMESTAMP WITH TIME ZONE NOT NULL,
    document_id UUID,
    workflow_instance_id UUID,
    subject_id UUID,
    event_sequence BIGINT,
    clearance TEXT,
    state TEXT NOT NULL,
    attempt_count INTEGER NOT NULL,
    cause TEXT,
    finished_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT notifications_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT notifications_recipient_fk FOREIGN KEY(tenant_id, recipient_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT notifications_channel_known CHECK (channel in ('EMAIL', 'CHAT')),
    CONSTRAINT notifications_state_known CHECK (state in ('WAITING', 'SENT', 'DROPPED', 'FAILED')),
    CONSTRAINT notifications_finished_when_ended CHECK ((state = 'WAITING') = (finished_at is null))
);
CREATE INDEX notifications_by_document ON notifications (tenant_id, document_id);
CREATE INDEX notifications_by_recipient ON notifications (tenant_id, recipient_membership_id, created_at);
CREATE INDEX notifications_failing ON notifications (tenant_id, id) WHERE state in ('WAITING', 'FAILED') and attempt_count > 0;
CREATE INDEX notifications_waiting ON notifications (tenant_id, due_at) WHERE state = 'WAITING';
CREATE UNIQUE INDEX notifications_one_ahead ON notifications (tenant_id, recipient_membership_id, channel, kind) WHERE state = 'WAITING' and document_id is null;

call guard_tenant_table('notification_preferences', 'insert, update');
call guard_tenant_table('notifications', 'insert, update, delete');
grant delete on notifications to attestary_eraser;
