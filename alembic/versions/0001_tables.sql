CREATE TABLE approved_accounts (
    tenant_id UUID NOT NULL,
    supplier_key TEXT NOT NULL,
    account TEXT NOT NULL,
    document_id UUID NOT NULL,
    CONSTRAINT approved_accounts_pk PRIMARY KEY (tenant_id, supplier_key, account, document_id)
);

CREATE TABLE attachments (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_id UUID NOT NULL,
    first_version_no INTEGER,
    removed_in_version_no INTEGER,
    workflow_instance_id UUID,
    comment_id UUID,
    object_key TEXT NOT NULL,
    key_id UUID,
    declared_media_type TEXT,
    detected_media_type TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    sha256 BYTEA NOT NULL,
    scan_state TEXT NOT NULL,
    scan_finding TEXT,
    scan_delay TEXT,
    scan_engine_version TEXT,
    scanned_at TIMESTAMP WITH TIME ZONE,
    uploaded_by_membership_id UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT attachments_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT attachments_sha256_length CHECK (octet_length(sha256) = 32),
    CONSTRAINT attachments_scan_state_known CHECK (scan_state in ('PENDING', 'CLEAN', 'NOT_SCANNED', 'INFECTED', 'ERROR', 'QUARANTINED')),
    CONSTRAINT attachments_not_empty CHECK (size_bytes > 0),
    CONSTRAINT attachments_clean_by_a_scanner CHECK (scan_state <> 'CLEAN' or num_nulls(scan_engine_version, scanned_at) = 0),
    CONSTRAINT attachments_of_versions_or_comment CHECK (num_nulls(first_version_no, comment_id) = 1),
    CONSTRAINT attachments_comment_whole CHECK ((comment_id is null) = (workflow_instance_id is null)),
    CONSTRAINT attachments_removed_later CHECK (removed_in_version_no is null or (removed_in_version_no > first_version_no) is true),
    CONSTRAINT attachments_object UNIQUE (tenant_id, object_key)
);
CREATE INDEX attachments_of_comment ON attachments (tenant_id, comment_id) WHERE comment_id is not null;
CREATE INDEX attachments_of_document ON attachments (tenant_id, document_id);

CREATE TABLE audit_events (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    arrival_no BIGINT GENERATED ALWAYS AS IDENTITY,
    sequence_no BIGINT,
    subject_type TEXT NOT NULL,
    subject_id UUID NOT NULL,
    chain_no BIGINT NOT NULL,
    actor_membership_id UUID,
    action TEXT NOT NULL,
    target_type TEXT NOT NULL,
    target_id UUID,
    document_id UUID,
    workflow_instance_id UUID,
    request_id TEXT NOT NULL,
    channel TEXT NOT NULL,
    occurred_at TIMESTAMP WITH TIME ZONE NOT NULL,
    facts_sha256 BYTEA NOT NULL,
    previous_hash BYTEA,
    event_hash BYTEA NOT NULL,
    CONSTRAINT audit_events_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT audit_events_facts_sha256_length CHECK (octet_length(facts_sha256) = 32),
    CONSTRAINT audit_events_event_hash_length CHECK (octet_length(event_hash) = 32),
    CONSTRAINT audit_events_chained CHECK (chain_no > 0 and (chain_no = 1) = (previous_hash is null)),
    CONSTRAINT audit_events_no_fork UNIQUE (tenant_id, subject_id, subject_type, chain_no)
);
CREATE UNIQUE INDEX audit_events_in_order ON audit_events (tenant_id, sequence_no) WHERE sequence_no is not null;
CREATE INDEX audit_events_of_access ON audit_events (tenant_id, document_id) WHERE subject_type = 'ACCESS' and document_id is not null;
CREATE INDEX audit_events_unsequenced ON audit_events (tenant_id, arrival_no) WHERE sequence_no is null;

CREATE TABLE authority_grants (
    tenant_id UUID NOT NULL,
    ref TEXT NOT NULL,
    member_ref TEXT NOT NULL,
    maximum_amount NUMERIC NOT NULL,
    currency TEXT NOT NULL,
    legal_entity_ref TEXT,
    document_type TEXT,
    cost_center_ref TEXT,
    valid_from TIMESTAMP WITH TIME ZONE,
    valid_until TIMESTAMP WITH TIME ZONE,
    status TEXT NOT NULL,
    CONSTRAINT authority_grants_pk PRIMARY KEY (tenant_id, ref),
    CONSTRAINT authority_grants_status_known CHECK (status in ('ACTIVE', 'ENDED')),
    CONSTRAINT authority_grants_amount CHECK (maximum_amount >= 0 and maximum_amount < 1e16),
    CONSTRAINT authority_grants_window CHECK (valid_until > valid_from)
);

CREATE TABLE backtest_changes (
    tenant_id UUID NOT NULL,
    operation_id UUID NOT NULL,
    document_id UUID NOT NULL,
    document_version_id UUID NOT NULL,
    live_route JSONB NOT NULL,
    draft_route JSONB NOT NULL,
    CONSTRAINT backtest_changes_pk PRIMARY KEY (tenant_id, operation_id, document_id)
);

CREATE TABLE calendars (
    tenant_id UUID NOT NULL,
    ref TEXT NOT NULL,
    name TEXT NOT NULL,
    holidays TEXT,
    weekend TEXT[],
    closed_dates DATE[] NOT NULL,
    open_dates DATE[] NOT NULL,
    CONSTRAINT calendars_pk PRIMARY KEY (tenant_id, ref)
);

CREATE TABLE case_number_counters (
    tenant_id UUID NOT NULL,
    legal_entity_ref TEXT NOT NULL,
    year INTEGER NOT NULL,
    last_number BIGINT NOT NULL,
    CONSTRAINT case_number_counters_pk PRIMARY KEY (tenant_id, legal_entity_ref, year)
);

CREATE TABLE contents (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    kind TEXT NOT NULL,
    document_id UUID,
    key_id UUID,
    body BYTEA,
    erased_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT contents_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT contents_erased_or_present CHECK ((body is null) = (erased_at is not null))
);
CREATE INDEX contents_by_document ON contents (tenant_id, document_id) WHERE document_id is not null;

CREATE TABLE cost_centers (
    tenant_id UUID NOT NULL,
    ref TEXT NOT NULL,
    name TEXT NOT NULL,
    owner_ref TEXT,
    parent_ref TEXT,
    status TEXT NOT NULL,
    CONSTRAINT cost_centers_pk PRIMARY KEY (tenant_id, ref),
    CONSTRAINT cost_centers_status_known CHECK (status in ('ACTIVE', 'ENDED'))
);

CREATE TABLE delegations (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    delegator_membership_id UUID NOT NULL,
    delegate_membership_id UUID NOT NULL,
    scope_json JSONB NOT NULL,
    valid_from TIMESTAMP WITH TIME ZONE NOT NULL,
    valid_until TIMESTAMP WITH TIME ZONE NOT NULL,
    reason_sha256 BYTEA NOT NULL,
    created_by_membership_id UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    revoked_at TIMESTAMP WITH TIME ZONE,
    revoked_by_membership_id UUID,
    version BIGINT NOT NULL,
    CONSTRAINT delegations_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT delegations_reason_sha256_length CHECK (octet_length(reason_sha256) = 32),
    CONSTRAINT delegations_two_people CHECK (delegate_membership_id <> delegator_membership_id),
    CONSTRAINT delegations_window CHECK (valid_until > valid_from),
    CONSTRAINT delegations_revoked_by_someone CHECK ((revoked_at is null) = (revoked_by_membership_id is null))
);
CREATE INDEX delegations_standing ON delegations (tenant_id, valid_until) WHERE revoked_at is null;

CREATE TABLE directory_revisions (
    tenant_id UUID NOT NULL,
    revision_no BIGINT NOT NULL,
    section TEXT NOT NULL,
    ref TEXT NOT NULL,
    entry JSONB NOT NULL,
    recorded_at TIMESTAMP WITH TIME ZONE NOT NULL,
    recorded_by_membership_id UUID,
    CONSTRAINT directory_revisions_pk PRIMARY KEY (tenant_id, revision_no)
);
CREATE INDEX directory_revisions_of_entry ON directory_revisions (tenant_id, section, ref, revision_no);

CREATE TABLE document_drafts (
    tenant_id UUID NOT NULL,
    document_id UUID NOT NULL,
    version_id UUID NOT NULL,
    key_id UUID,
    body BYTEA NOT NULL,
    updated_at TIMESTAMP WITH TIME ZONE NOT NULL,
    refusal_code TEXT,
    refused_at TIMESTAMP WITH TIME ZONE,
    refused_for_membership_id UUID,
    CONSTRAINT document_drafts_pk PRIMARY KEY (tenant_id, document_id),
    CONSTRAINT document_drafts_refusal_whole CHECK (num_nulls(refusal_code, refused_at, refused_for_membership_id) in (0, 3))
);
CREATE INDEX document_drafts_unroutable ON document_drafts (tenant_id, document_id) WHERE refusal_code is not null;

CREATE TABLE document_participants (
    tenant_id UUID NOT NULL,
    document_id UUID NOT NULL,
    membership_id UUID NOT NULL,
    relation TEXT NOT NULL,
    CONSTRAINT document_participants_pk PRIMARY KEY (tenant_id, document_id, membership_id, relation),
    CONSTRAINT document_participants_relation_known CHECK (relation in ('OWNER', 'CREATOR', 'SUBMITTER', 'ON_BEHALF_OF', 'EMPLOYEE', 'CODER', 'ASSIGNEE', 'INVESTIGATOR'))
);
CREATE INDEX document_participants_by_member ON document_participants (tenant_id, membership_id, document_id);

CREATE TABLE document_purchases (
    tenant_id UUID NOT NULL,
    document_id UUID NOT NULL,
    legal_entity_ref TEXT NOT NULL,
    supplier_key TEXT NOT NULL,
    number_key TEXT,
    number_parts TEXT,
    is_credit BOOLEAN NOT NULL,
    issue_date DATE,
    amount NUMERIC(20, 4),
    currency TEXT,
    accounts TEXT[] NOT NULL,
    CONSTRAINT document_purchases_pk PRIMARY KEY (tenant_id, document_id)
);
CREATE INDEX document_purchases_by_date ON document_purchases (tenant_id, supplier_key, issue_date);
CREATE INDEX document_purchases_by_number ON document_purchases (tenant_id, supplier_key, number_key);
CREATE INDEX document_purchases_by_parts ON document_purchases (tenant_id, supplier_key, number_parts);

CREATE TABLE document_search_terms (
    tenant_id UUID NOT NULL,
    document_id UUID NOT NULL,
    term TEXT COLLATE "C" NOT NULL,
    CONSTRAINT document_search_terms_pk PRIMARY KEY (tenant_id, document_id, term)
);
CREATE INDEX document_search_terms_by_term ON document_search_terms (tenant_id, term, document_id);

CREATE TABLE document_summaries (
    tenant_id UUID NOT NULL,
    document_id UUID NOT NULL,
    key_id UUID,
    body BYTEA NOT NULL,
    CONSTRAINT document_summaries_pk PRIMARY KEY (tenant_id, document_id)
);

CREATE TABLE document_types (
    tenant_id UUID NOT NULL,
    type_key TEXT NOT NULL,
    version_no INTEGER NOT NULL,
    definition JSON NOT NULL,
    created_by_membership_id UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT document_types_pk PRIMARY KEY (tenant_id, type_key, version_no)
);

CREATE TABLE document_versions (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_id UUID NOT NULL,
    version_no INTEGER NOT NULL,
    schema_version TEXT NOT NULL,
    legal_entity_ref TEXT NOT NULL,
    currency TEXT,
    gross_amount NUMERIC(20, 4),
    content_sha256 BYTEA NOT NULL,
    sealed_at TIMESTAMP WITH TIME ZONE NOT NULL,
    sealed_by_membership_id UUID NOT NULL,
    supersedes_version_id UUID,
    CONSTRAINT document_versions_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT document_versions_content_sha256_length CHECK (octet_length(content_sha256) = 32),
    CONSTRAINT document_versions_linked CHECK (version_no > 0 and (version_no = 1) = (supersedes_version_id is null)),
    CONSTRAINT document_versions_amount CHECK (gross_amount <> 'NaN' and (gross_amount is null) = (currency is null)),
    CONSTRAINT document_versions_number UNIQUE (tenant_id, document_id, version_no),
    CONSTRAINT document_versions_of_document UNIQUE (tenant_id, id, document_id)
);

CREATE TABLE documents (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_type TEXT NOT NULL,
    external_system TEXT NOT NULL,
    external_ref TEXT NOT NULL,
    legal_entity_ref TEXT NOT NULL,
    clearance TEXT,
    owner_membership_id UUID NOT NULL,
    created_by_membership_id UUID NOT NULL,
    on_behalf_of_membership_id UUID,
    employee_membership_id UUID,
    current_version_no INTEGER NOT NULL,
    current_version_id UUID,
    case_number TEXT,
    state TEXT NOT NULL,
    finally_rejected BOOLEAN DEFAULT 'false' NOT NULL,
    on_hold BOOLEAN DEFAULT 'false' NOT NULL,
    has_unsafe_file BOOLEAN DEFAULT 'false' NOT NULL,
    downstream_state TEXT DEFAULT 'NOT_STARTED' NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    updated_at TIMESTAMP WITH TIME ZONE NOT NULL,
    version BIGINT NOT NULL,
    CONSTRAINT documents_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT documents_state_known CHECK (state in ('DRAFT', 'SUBMITTED', 'IN_REVIEW', 'PAUSED', 'REJECTED', 'RESUBMITTED', 'APPROVED', 'CANCELLED', 'DELETED')),
    CONSTRAINT documents_numbered CHECK ((current_version_no = 0) = (current_version_id is null)),
    CONSTRAINT documents_sealed_before_review CHECK (state in ('DRAFT', 'CANCELLED', 'DELETED') or current_version_id is not null),
    CONSTRAINT documents_final_only_rejected CHECK (not finally_rejected or state = 'REJECTED'),
    CONSTRAINT documents_downstream_needs_approval CHECK (downstream_state = 'NOT_STARTED' or state = 'APPROVED'),
    CONSTRAINT documents_deleted_unsubmitted CHECK (state <> 'DELETED' or current_version_id is null)
);
CREATE INDEX documents_by_state ON documents (tenant_id, state, id);
CREATE UNIQUE INDEX documents_case_number ON documents (tenant_id, legal_entity_ref, case_number) WHERE case_number is not null;
CREATE UNIQUE INDEX documents_external ON documents (tenant_id, external_system, external_ref) WHERE state <> 'DELETED';

CREATE TABLE duplicate_dismissals (
    tenant_id UUID NOT NULL,
    document_id UUID NOT NULL,
    other_document_id UUID NOT NULL,
    dismissed_by_membership_id UUID NOT NULL,
    dismissed_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT duplicate_dismissals_pk PRIMARY KEY (tenant_id, document_id, other_document_id)
);

CREATE TABLE exchange_rates (
    tenant_id UUID NOT NULL,
    rate_date DATE NOT NULL,
    from_currency TEXT NOT NULL,
    to_currency TEXT NOT NULL,
    rate NUMERIC NOT NULL,
    arrival_no BIGINT GENERATED ALWAYS AS IDENTITY,
    recorded_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT exchange_rates_pk PRIMARY KEY (tenant_id, rate_date, from_currency, to_currency, arrival_no),
    CONSTRAINT exchange_rates_rate CHECK (rate > 0 and rate < 1e12),
    CONSTRAINT exchange_rates_two_currencies CHECK (from_currency <> to_currency)
);

CREATE TABLE idempotency_keys (
    tenant_id UUID NOT NULL,
    key_sha256 BYTEA NOT NULL,
    http_method TEXT NOT NULL,
    route_key TEXT NOT NULL,
    request_sha256 BYTEA NOT NULL,
    response_status INTEGER NOT NULL,
    response_headers JSONB NOT NULL,
    key_id UUID,
    response_body BYTEA NOT NULL,
    document_id UUID,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    expires_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT idempotency_keys_pk PRIMARY KEY (tenant_id, key_sha256),
    CONSTRAINT idempotency_keys_key_sha256_length CHECK (octet_length(key_sha256) = 32),
    CONSTRAINT idempotency_keys_request_sha256_length CHECK (octet_length(request_sha256) = 32),
    CONSTRAINT idempotency_keys_expires_later CHECK (expires_at > created_at)
);

CREATE TABLE jobs (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    kind TEXT NOT NULL,
    dedupe_key TEXT,
    payload JSONB NOT NULL,
    state TEXT DEFAULT 'WAITING' NOT NULL,
    due_at TIMESTAMP WITH TIME ZONE NOT NULL,
    claim_id UUID,
    attempt_count INTEGER DEFAULT '0' NOT NULL,
    last_error_code TEXT,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    finished_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT jobs_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT jobs_state_known CHECK (state in ('WAITING', 'DONE', 'FAILED', 'CANCELLED')),
    CONSTRAINT jobs_finished_when_ended CHECK ((state = 'WAITING') = (finished_at is null)),
    CONSTRAINT jobs_once UNIQUE (tenant_id, kind, dedupe_key)
);
CREATE INDEX jobs_due ON jobs (kind, due_at) WHERE state = 'WAITING';

CREATE TABLE legal_entities (
    tenant_id UUID NOT NULL,
    ref TEXT NOT NULL,
    name TEXT NOT NULL,
    currency TEXT NOT NULL,
    time_zone TEXT NOT NULL,
    holidays TEXT,
    calendar_ref TEXT,
    status TEXT NOT NULL,
    CONSTRAINT legal_entities_pk PRIMARY KEY (tenant_id, ref),
    CONSTRAINT legal_entities_status_known CHECK (status in ('ACTIVE', 'ENDED'))
);

CREATE TABLE membership_groups (
    tenant_id UUID NOT NULL,
    membership_id UUID NOT NULL,
    group_ref TEXT NOT NULL,
    CONSTRAINT membership_groups_pk PRIMARY KEY (tenant_id, membership_id, group_ref)
);

CREATE TABLE membership_roles (
    tenant_id UUID NOT NULL,
    membership_id UUID NOT NULL,
    position INTEGER NOT NULL,
    role_key TEXT NOT NULL,
    legal_entity_ref TEXT,
    valid_from TIMESTAMP WITH TIME ZONE,
    valid_until TIMESTAMP WITH TIME ZONE,
    CONSTRAINT membership_roles_pk PRIMARY KEY (tenant_id, membership_id, position),
    CONSTRAINT membership_roles_window CHECK (valid_until > valid_from)
);

CREATE TABLE memberships (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    ref TEXT NOT NULL,
    principal_id UUID NOT NULL,
    kind TEXT NOT NULL,
    display_name TEXT NOT NULL,
    email TEXT,
    employee_ref TEXT,
    manager_ref TEXT,
    clearances TEXT[] NOT NULL,
    status TEXT NOT NULL,
    valid_from TIMESTAMP WITH TIME ZONE,
    valid_until TIMESTAMP WITH TIME ZONE,
    CONSTRAINT memberships_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT memberships_kind_known CHECK (kind in ('HUMAN', 'SERVICE')),
    CONSTRAINT memberships_status_known CHECK (status in ('ACTIVE', 'SUSPENDED', 'ENDED')),
    CONSTRAINT memberships_window CHECK (valid_until > valid_from),
    CONSTRAINT memberships_ref UNIQUE (tenant_id, ref),
    CONSTRAINT memberships_principal UNIQUE (tenant_id, principal_id),
    CONSTRAINT memberships_employee UNIQUE (tenant_id, employee_ref) DEFERRABLE INITIALLY DEFERRED
);

CREATE TABLE operations (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    kind TEXT NOT NULL,
    requested_by_membership_id UUID NOT NULL,
    roles TEXT[] NOT NULL,
    clearances TEXT[] NOT NULL,
    request JSONB NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    state TEXT NOT NULL,
    checkpoint JSONB,
    done INTEGER NOT NULL,
    total INTEGER,
    result JSONB,
    finished_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT operations_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT operations_state_known CHECK (state in ('QUEUED', 'RUNNING', 'SUCCEEDED', 'CANCELLED')),
    CONSTRAINT operations_finished_when_ended CHECK ((state in ('QUEUED', 'RUNNING')) = (finished_at is null)),
    CONSTRAINT operations_result_on_success CHECK ((state = 'SUCCEEDED') = (result is not null))
);

CREATE TABLE outbox_destinations (
    destination TEXT NOT NULL,
    first_served_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT outbox_destinations_pk PRIMARY KEY (destination)
);

CREATE TABLE outbox_events (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    arrival_no BIGINT GENERATED ALWAYS AS IDENTITY,
    document_id UUID NOT NULL,
    document_event_sequence BIGINT NOT NULL,
    aggregate_type TEXT NOT NULL,
    aggregate_id UUID NOT NULL,
    aggregate_version BIGINT NOT NULL,
    aggregate_event_sequence BIGINT NOT NULL,
    event_type TEXT NOT NULL,
    event_version INTEGER NOT NULL,
    payload JSONB NOT NULL,
    traceparent TEXT,
    occurred_at TIMESTAMP WITH TIME ZONE NOT NULL,
    position BIGINT,
    sequenced_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT outbox_events_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT outbox_events_counts_from_one CHECK (document_event_sequence > 0 and aggregate_event_sequence > 0 and position > 0),
    CONSTRAINT outbox_events_sequenced CHECK ((position is null) = (sequenced_at is null)),
    CONSTRAINT outbox_events_document_order UNIQUE (tenant_id, document_id, document_event_sequence),
    CONSTRAINT outbox_events_aggregate_order UNIQUE (tenant_id, aggregate_id, aggregate_event_sequence)
);
CREATE UNIQUE INDEX outbox_events_feed ON outbox_events (tenant_id, position) WHERE position is not null;
CREATE INDEX outbox_events_unsequenced ON outbox_events (tenant_id, arrival_no) WHERE position is null;

CREATE TABLE outbox_feeds (
    tenant_id UUID NOT NULL,
    last_position BIGINT DEFAULT '0' NOT NULL,
    stream_epoch INTEGER DEFAULT '1' NOT NULL,
    epoch_resume_after BIGINT DEFAULT '0' NOT NULL,
    held BOOLEAN DEFAULT 'false' NOT NULL,
    CONSTRAINT outbox_feeds_pk PRIMARY KEY (tenant_id)
);

CREATE TABLE outbox_streams (
    tenant_id UUID NOT NULL,
    destination TEXT NOT NULL,
    document_id UUID NOT NULL,
    last_sequence BIGINT NOT NULL,
    sent_sequence BIGINT DEFAULT '0' NOT NULL,
    sent_at TIMESTAMP WITH TIME ZONE,
    due_at TIMESTAMP WITH TIME ZONE,
    claim_id UUID,
    attempt_count INTEGER DEFAULT '0' NOT NULL,
    last_error_code TEXT,
    parked_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT outbox_streams_pk PRIMARY KEY (tenant_id, destination, document_id),
    CONSTRAINT outbox_streams_sent_within_known CHECK (sent_sequence between 0 and last_sequence),
    CONSTRAINT outbox_streams_never_forgotten CHECK (sent_sequence = last_sequence or due_at is not null or parked_at is not null)
);
CREATE INDEX outbox_streams_due ON outbox_streams (destination, tenant_id, due_at) WHERE due_at is not null;

CREATE TABLE payslip_acknowledgements (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    employee_membership_id UUID NOT NULL,
    state TEXT NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    answered_at TIMESTAMP WITH TIME ZONE,
    dispute_comment_id UUID,
    version BIGINT NOT NULL,
    CONSTRAINT payslip_acknowledgements_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT payslip_acknowledgements_state_known CHECK (state in ('OPEN', 'ACKNOWLEDGED', 'DISPUTED', 'RESOLVED', 'CANCELLED')),
    CONSTRAINT payslip_acknowledgements_disputed_for_a_reason CHECK (state not in ('DISPUTED', 'RESOLVED') or dispute_comment_id is not null),
    CONSTRAINT payslip_acknowledgements_one UNIQUE (tenant_id, workflow_instance_id)
);
CREATE INDEX payslip_acknowledgements_by_state ON payslip_acknowledgements (tenant_id, state, id);
CREATE INDEX payslip_acknowledgements_of_employee ON payslip_acknowledgements (tenant_id, employee_membership_id, state, id);

CREATE TABLE principals (
    id UUID NOT NULL,
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    disabled_at TIMESTAMP WITH TIME ZONE,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT principals_pk PRIMARY KEY (id),
    CONSTRAINT principals_identity UNIQUE (issuer, subject)
);

CREATE TABLE step_up_proofs (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    operator_membership_id UUID NOT NULL,
    acr TEXT,
    authenticated_at TIMESTAMP WITH TIME ZONE NOT NULL,
    expires_at TIMESTAMP WITH TIME ZONE NOT NULL,
    used_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT step_up_proofs_pk PRIMARY KEY (tenant_id, id)
);

CREATE TABLE tenant_document_selection_policies (
    tenant_id UUID NOT NULL,
    document_type TEXT NOT NULL,
    no_match_action TEXT NOT NULL,
    fallback_template_id UUID,
    CONSTRAINT tenant_document_selection_policies_pk PRIMARY KEY (tenant_id, document_type),
    CONSTRAINT tenant_document_selection_policies_no_match_action_known CHECK (no_match_action in ('BLOCK_SUBMISSION', 'USE_FALLBACK_TEMPLATE')),
    CONSTRAINT tenant_document_selection_policies_names_fallback CHECK ((no_match_action = 'USE_FALLBACK_TEMPLATE') = (fallback_template_id is not null))
);

CREATE TABLE tenants (
    id UUID NOT NULL,
    slug TEXT NOT NULL,
    display_name TEXT NOT NULL,
    issuer TEXT NOT NULL,
    home_region TEXT DEFAULT 'default' NOT NULL,
    status TEXT DEFAULT 'ACTIVE' NOT NULL,
    settings JSONB NOT NULL,
    configuration_stamp UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT tenants_pk PRIMARY KEY (id),
    CONSTRAINT tenants_slug UNIQUE (slug),
    CONSTRAINT tenants_status_known CHECK (status in ('ACTIVE', 'SUSPENDED', 'CLOSED'))
);

CREATE TABLE workflow_comments (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    task_snapshot_id UUID,
    author_membership_id UUID NOT NULL,
    visibility TEXT NOT NULL,
    comment_type TEXT NOT NULL,
    body_sha256 BYTEA NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT workflow_comments_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_comments_body_sha256_length CHECK (octet_length(body_sha256) = 32),
    CONSTRAINT workflow_comments_visibility_known CHECK (visibility in ('WORKFLOW_PARTICIPANTS', 'ADMIN_AND_AUDIT')),
    CONSTRAINT workflow_comments_comment_type_known CHECK (comment_type in ('GENERAL', 'APPROVAL', 'REJECTION', 'INVESTIGATION_QUESTION', 'INVESTIGATION_RESPONSE', 'CORRECTION_NOTE', 'REASON')),
    CONSTRAINT workflow_comments_of_workflow UNIQUE (tenant_id, workflow_instance_id, id)
);

CREATE TABLE workflow_decisions (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    task_snapshot_id UUID,
    actor_membership_id UUID NOT NULL,
    acting_for_membership_id UUID,
    decision_type TEXT NOT NULL,
    reason_code TEXT,
    disposition TEXT,
    comment_id UUID,
    grounds_sha256 BYTEA NOT NULL,
    request_id TEXT NOT NULL,
    decided_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT workflow_decisions_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_decisions_grounds_sha256_length CHECK (octet_length(grounds_sha256) = 32),
    CONSTRAINT workflow_decisions_decision_type_known CHECK (decision_type in ('APPROVE', 'REJECT', 'PAUSE_FOR_INVESTIGATION', 'RESUME', 'OVERRIDE_APPROVE', 'CANCEL', 'WITHDRAW')),
    CONSTRAINT workflow_decisions_disposition_known CHECK (disposition in ('RETURN', 'FINAL')),
    CONSTRAINT workflow_decisions_on_a_task CHECK (decision_type not in ('APPROVE', 'REJECT') or task_snapshot_id is not null),
    CONSTRAINT workflow_decisions_with_a_reason CHECK (decision_type not in ('REJECT', 'OVERRIDE_APPROVE', 'CANCEL', 'WITHDRAW') or comment_id is not null)
);
CREATE UNIQUE INDEX one_terminal_decision_per_task ON workflow_decisions (tenant_id, task_snapshot_id) WHERE decision_type in ('APPROVE', 'REJECT');
CREATE INDEX workflow_decisions_of_workflow ON workflow_decisions (tenant_id, workflow_instance_id);

CREATE TABLE workflow_instances (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_id UUID NOT NULL,
    document_version_id UUID NOT NULL,
    run_no INTEGER NOT NULL,
    template_version_id UUID NOT NULL,
    rule_version_id UUID,
    selection_mode TEXT NOT NULL,
    prior_instance_id UUID,
    state TEXT NOT NULL,
    approval_mode TEXT,
    active_step_position INTEGER,
    snapshot_sha256 BYTEA NOT NULL,
    submitted_by_membership_id UUID NOT NULL,
    submitted_at TIMESTAMP WITH TIME ZONE NOT NULL,
    completed_at TIMESTAMP WITH TIME ZONE,
    last_event_sequence BIGINT NOT NULL,
    version BIGINT NOT NULL,
    CONSTRAINT workflow_instances_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_instances_snapshot_sha256_length CHECK (octet_length(snapshot_sha256) = 32),
    CONSTRAINT workflow_instances_selection_mode_known CHECK (selection_mode in ('MATCHED_RULE', 'FALLBACK_TEMPLATE')),
    CONSTRAINT workflow_instances_state_known CHECK (state in ('SUBMITTED', 'IN_REVIEW', 'PAUSED', 'REJECTED', 'APPROVED', 'CANCELLED', 'WITHDRAWN', 'SUPERSEDED')),
    CONSTRAINT workflow_instances_approval_mode_known CHECK (approval_mode in ('STANDARD', 'AUTOMATIC', 'EMERGENCY_OVERRIDE')),
    CONSTRAINT workflow_instances_rule_or_fallback CHECK ((selection_mode = 'MATCHED_RULE') = (rule_version_id is not null)),
    CONSTRAINT workflow_instances_linked CHECK (run_no > 0 and (run_no = 1) = (prior_instance_id is null)),
    CONSTRAINT workflow_instances_completed_when_ended CHECK ((state in ('SUBMITTED', 'IN_REVIEW', 'PAUSED')) = (completed_at is null)),
    CONSTRAINT workflow_instances_approved_in_a_mode CHECK (state <> 'APPROVED' or approval_mode is not null),
    CONSTRAINT workflow_instances_number UNIQUE (tenant_id, document_id, run_no),
    CONSTRAINT workflow_instances_of_document UNIQUE (tenant_id, id, document_id)
);
CREATE INDEX workflow_instances_live ON workflow_instances (tenant_id, id) WHERE completed_at is null;
CREATE UNIQUE INDEX workflow_instances_one_live ON workflow_instances (tenant_id, document_id) WHERE state in ('SUBMITTED', 'IN_REVIEW', 'PAUSED');

CREATE TABLE workflow_investigations (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    paused_step_snapshot_id UUID NOT NULL,
    opened_by_membership_id UUID NOT NULL,
    investigator_membership_id UUID NOT NULL,
    question_comment_id UUID NOT NULL,
    response_comment_id UUID,
    state TEXT NOT NULL,
    opened_at TIMESTAMP WITH TIME ZONE NOT NULL,
    answered_at TIMESTAMP WITH TIME ZONE,
    resumed_at TIMESTAMP WITH TIME ZONE,
    resumed_by_membership_id UUID,
    CONSTRAINT workflow_investigations_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_investigations_state_known CHECK (state in ('OPEN', 'ANSWERED', 'RESUMED', 'CANCELLED')),
    CONSTRAINT workflow_investigations_answered CHECK (state = 'CANCELLED' or (state = 'OPEN') = (response_comment_id is null)),
    CONSTRAINT workflow_investigations_resumed CHECK (state <> 'RESUMED' or (resumed_at is not null and resumed_by_membership_id is not null))
);
CREATE UNIQUE INDEX one_open_investigation_per_workflow ON workflow_investigations (tenant_id, workflow_instance_id) WHERE state in ('OPEN', 'ANSWERED');

CREATE TABLE workflow_overrides (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    state TEXT NOT NULL,
    reason_code TEXT NOT NULL,
    incident_ref TEXT NOT NULL,
    reason_comment_id UUID NOT NULL,
    task_ids UUID[] NOT NULL,
    requested_by_membership_id UUID NOT NULL,
    requested_at TIMESTAMP WITH TIME ZONE NOT NULL,
    confirmed_by_membership_id UUID,
    applied_at TIMESTAMP WITH TIME ZONE,
    review_verdict TEXT,
    reviewed_by_membership_id UUID,
    reviewed_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT workflow_overrides_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_overrides_state_known CHECK (state in ('AWAITING_CONFIRMATION', 'LAPSED', 'AWAITING_REVIEW', 'REVIEWED')),
    CONSTRAINT workflow_overrides_review_verdict_known CHECK (review_verdict in ('JUSTIFIED', 'UNJUSTIFIED')),
    CONSTRAINT workflow_overrides_applied CHECK ((state in ('AWAITING_REVIEW', 'REVIEWED')) = (applied_at is not null)),
    CONSTRAINT workflow_overrides_reviewed CHECK (num_nulls(review_verdict, reviewed_by_membership_id, reviewed_at) = case state when 'REVIEWED' then 0 else 3 end),
    CONSTRAINT workflow_overrides_second_person CHECK (confirmed_by_membership_id <> requested_by_membership_id),
    CONSTRAINT workflow_overrides_independent_review CHECK (reviewed_by_membership_id not in (requested_by_membership_id, confirmed_by_membership_id))
);
CREATE UNIQUE INDEX workflow_overrides_one ON workflow_overrides (tenant_id, workflow_instance_id) WHERE state <> 'LAPSED';

CREATE TABLE workflow_rule_versions (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    template_version_id UUID NOT NULL,
    rule_key TEXT NOT NULL,
    priority INTEGER NOT NULL,
    predicate_json JSONB NOT NULL,
    CONSTRAINT workflow_rule_versions_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_rule_versions_key UNIQUE (tenant_id, template_version_id, rule_key),
    CONSTRAINT workflow_rule_versions_of_version UNIQUE (tenant_id, id, template_version_id)
);

CREATE TABLE workflow_step_snapshots (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    step_key TEXT NOT NULL,
    position INTEGER NOT NULL,
    completion_mode TEXT NOT NULL,
    purpose TEXT NOT NULL,
    approvals_needed INTEGER NOT NULL,
    state TEXT NOT NULL,
    due_at TIMESTAMP WITH TIME ZONE,
    late_on_arrival BOOLEAN NOT NULL,
    activated_at TIMESTAMP WITH TIME ZONE,
    paused_ms BIGINT NOT NULL,
    timers_fired TEXT[] NOT NULL,
    completed_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT workflow_step_snapshots_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_step_snapshots_completion_mode_known CHECK (completion_mode in ('SEQUENTIAL_ONE', 'ALL_OF', 'ANY_OF', 'QUORUM')),
    CONSTRAINT workflow_step_snapshots_state_known CHECK (state in ('PENDING', 'ACTIVE', 'COMPLETED', 'SKIPPED', 'TIMED_OUT', 'REJECTED', 'CANCELLED')),
    CONSTRAINT workflow_step_snapshots_counts CHECK (position > 0 and approvals_needed >= 0),
    CONSTRAINT workflow_step_snapshots_position UNIQUE (tenant_id, workflow_instance_id, position),
    CONSTRAINT workflow_step_snapshots_of_workflow UNIQUE (tenant_id, id, workflow_instance_id)
);
CREATE UNIQUE INDEX workflow_step_snapshots_one_active ON workflow_step_snapshots (tenant_id, workflow_instance_id) WHERE state = 'ACTIVE';

CREATE TABLE workflow_task_snapshots (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    step_snapshot_id UUID NOT NULL,
    task_no INTEGER NOT NULL,
    assigned_membership_id UUID NOT NULL,
    assignment_basis JSONB NOT NULL,
    required BOOLEAN NOT NULL,
    state TEXT NOT NULL,
    actionable_from TIMESTAMP WITH TIME ZONE,
    due_at TIMESTAMP WITH TIME ZONE,
    sort_at TIMESTAMP WITH TIME ZONE NOT NULL,
    decided_at TIMESTAMP WITH TIME ZONE,
    cancellation_reason TEXT,
    version BIGINT NOT NULL,
    CONSTRAINT workflow_task_snapshots_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_task_snapshots_state_known CHECK (state in ('PENDING', 'ACTIONABLE', 'APPROVED', 'REJECTED', 'SKIPPED', 'CANCELLED', 'SUPERSEDED')),
    CONSTRAINT workflow_task_snapshots_ended_for_a_reason CHECK ((state in ('CANCELLED', 'SUPERSEDED')) = (cancellation_reason is not null)),
    CONSTRAINT workflow_task_snapshots_decided_at_a_time CHECK ((state in ('APPROVED', 'REJECTED')) = (decided_at is not null)),
    CONSTRAINT workflow_task_snapshots_of_workflow UNIQUE (tenant_id, workflow_instance_id, id)
);
CREATE INDEX actionable_tasks_inbox_idx ON workflow_task_snapshots (tenant_id, assigned_membership_id, sort_at, id) WHERE state = 'ACTIONABLE';
CREATE UNIQUE INDEX one_open_task_per_assignee_and_step ON workflow_task_snapshots (tenant_id, step_snapshot_id, assigned_membership_id) WHERE state in ('PENDING', 'ACTIONABLE');
CREATE INDEX workflow_task_snapshots_pending ON workflow_task_snapshots (tenant_id, assigned_membership_id) WHERE state = 'PENDING';

CREATE TABLE workflow_template_reviews (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    template_version_id UUID NOT NULL,
    config_sha256 BYTEA NOT NULL,
    reviewer_membership_id UUID NOT NULL,
    verdict TEXT NOT NULL,
    comment TEXT,
    reviewed_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT workflow_template_reviews_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_template_reviews_config_sha256_length CHECK (octet_length(config_sha256) = 32),
    CONSTRAINT workflow_template_reviews_verdict_known CHECK (verdict in ('APPROVED', 'CHANGES_REQUESTED'))
);
CREATE INDEX workflow_template_reviews_of_version ON workflow_template_reviews (tenant_id, template_version_id);

CREATE TABLE workflow_template_versions (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    template_id UUID NOT NULL,
    version_no INTEGER NOT NULL,
    status TEXT NOT NULL,
    source_json JSON NOT NULL,
    config_sha256 BYTEA NOT NULL,
    change_note TEXT NOT NULL,
    created_by_membership_id UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    edited_by_membership_id UUID NOT NULL,
    edited_at TIMESTAMP WITH TIME ZONE NOT NULL,
    published_by_membership_id UUID,
    published_at TIMESTAMP WITH TIME ZONE,
    effective_from TIMESTAMP WITH TIME ZONE,
    effective_until TIMESTAMP WITH TIME ZONE,
    version BIGINT DEFAULT '0' NOT NULL,
    CONSTRAINT workflow_template_versions_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_template_versions_config_sha256_length CHECK (octet_length(config_sha256) = 32),
    CONSTRAINT workflow_template_versions_status_known CHECK (status in ('DRAFT', 'PUBLISHED', 'RETIRED')),
    CONSTRAINT workflow_template_versions_published_on_record CHECK (status <> 'PUBLISHED' or (published_at is not null and published_by_membership_id is not null)),
    CONSTRAINT workflow_template_versions_number UNIQUE (tenant_id, template_id, version_no),
    CONSTRAINT workflow_template_versions_of_template UNIQUE (tenant_id, id, template_id)
);

CREATE TABLE workflow_template_windows (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    template_id UUID NOT NULL,
    template_version_id UUID NOT NULL,
    legal_entity_ref TEXT,
    effective_from TIMESTAMP WITH TIME ZONE NOT NULL,
    effective_until TIMESTAMP WITH TIME ZONE,
    CONSTRAINT workflow_template_windows_pk PRIMARY KEY (tenant_id, id)
);
CREATE UNIQUE INDEX workflow_template_windows_one_live ON workflow_template_windows (tenant_id, template_id, legal_entity_ref) NULLS NOT DISTINCT WHERE effective_until is null;

CREATE TABLE workflow_templates (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    template_key TEXT NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT workflow_templates_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT workflow_templates_key UNIQUE (tenant_id, template_key)
);

ALTER TABLE approved_accounts ADD CONSTRAINT approved_accounts_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE attachments ADD CONSTRAINT attachments_comment_fk
    FOREIGN KEY(tenant_id, workflow_instance_id, comment_id) REFERENCES workflow_comments (tenant_id, workflow_instance_id, id);
ALTER TABLE attachments ADD CONSTRAINT attachments_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE attachments ADD CONSTRAINT attachments_uploaded_by_fk
    FOREIGN KEY(tenant_id, uploaded_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE audit_events ADD CONSTRAINT audit_events_actor_fk
    FOREIGN KEY(tenant_id, actor_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE authority_grants ADD CONSTRAINT authority_grants_cost_center_fk
    FOREIGN KEY(tenant_id, cost_center_ref) REFERENCES cost_centers (tenant_id, ref);
ALTER TABLE authority_grants ADD CONSTRAINT authority_grants_entity_fk
    FOREIGN KEY(tenant_id, legal_entity_ref) REFERENCES legal_entities (tenant_id, ref);
ALTER TABLE authority_grants ADD CONSTRAINT authority_grants_member_fk
    FOREIGN KEY(tenant_id, member_ref) REFERENCES memberships (tenant_id, ref);
ALTER TABLE backtest_changes ADD CONSTRAINT backtest_changes_operation_fk
    FOREIGN KEY(tenant_id, operation_id) REFERENCES operations (tenant_id, id);
ALTER TABLE backtest_changes ADD CONSTRAINT backtest_changes_version_fk
    FOREIGN KEY(tenant_id, document_version_id, document_id) REFERENCES document_versions (tenant_id, id, document_id);
ALTER TABLE calendars ADD CONSTRAINT calendars_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE case_number_counters ADD CONSTRAINT case_number_counters_entity_fk
    FOREIGN KEY(tenant_id, legal_entity_ref) REFERENCES legal_entities (tenant_id, ref);
ALTER TABLE cost_centers ADD CONSTRAINT cost_centers_owner_fk
    FOREIGN KEY(tenant_id, owner_ref) REFERENCES memberships (tenant_id, ref);
ALTER TABLE cost_centers ADD CONSTRAINT cost_centers_parent_fk
    FOREIGN KEY(tenant_id, parent_ref) REFERENCES cost_centers (tenant_id, ref) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE cost_centers ADD CONSTRAINT cost_centers_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE delegations ADD CONSTRAINT delegations_created_by_fk
    FOREIGN KEY(tenant_id, created_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE delegations ADD CONSTRAINT delegations_delegate_fk
    FOREIGN KEY(tenant_id, delegate_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE delegations ADD CONSTRAINT delegations_delegator_fk
    FOREIGN KEY(tenant_id, delegator_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE delegations ADD CONSTRAINT delegations_revoked_by_fk
    FOREIGN KEY(tenant_id, revoked_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE directory_revisions ADD CONSTRAINT directory_revisions_recorded_by_fk
    FOREIGN KEY(tenant_id, recorded_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE directory_revisions ADD CONSTRAINT directory_revisions_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE document_drafts ADD CONSTRAINT document_drafts_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE document_drafts ADD CONSTRAINT document_drafts_refused_for_fk
    FOREIGN KEY(tenant_id, refused_for_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE document_participants ADD CONSTRAINT document_participants_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE document_participants ADD CONSTRAINT document_participants_member_fk
    FOREIGN KEY(tenant_id, membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE document_purchases ADD CONSTRAINT document_purchases_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE document_search_terms ADD CONSTRAINT document_search_terms_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE document_summaries ADD CONSTRAINT document_summaries_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE document_types ADD CONSTRAINT document_types_created_by_fk
    FOREIGN KEY(tenant_id, created_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE document_versions ADD CONSTRAINT document_versions_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE document_versions ADD CONSTRAINT document_versions_sealed_by_fk
    FOREIGN KEY(tenant_id, sealed_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE document_versions ADD CONSTRAINT document_versions_supersedes_fk
    FOREIGN KEY(tenant_id, supersedes_version_id, document_id) REFERENCES document_versions (tenant_id, id, document_id);
ALTER TABLE documents ADD CONSTRAINT documents_created_by_fk
    FOREIGN KEY(tenant_id, created_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE documents ADD CONSTRAINT documents_current_fk
    FOREIGN KEY(tenant_id, current_version_id, id) REFERENCES document_versions (tenant_id, id, document_id) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE documents ADD CONSTRAINT documents_employee_fk
    FOREIGN KEY(tenant_id, employee_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE documents ADD CONSTRAINT documents_entity_fk
    FOREIGN KEY(tenant_id, legal_entity_ref) REFERENCES legal_entities (tenant_id, ref);
ALTER TABLE documents ADD CONSTRAINT documents_on_behalf_of_fk
    FOREIGN KEY(tenant_id, on_behalf_of_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE documents ADD CONSTRAINT documents_owner_fk
    FOREIGN KEY(tenant_id, owner_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE duplicate_dismissals ADD CONSTRAINT duplicate_dismissals_dismissed_by_fk
    FOREIGN KEY(tenant_id, dismissed_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE duplicate_dismissals ADD CONSTRAINT duplicate_dismissals_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE duplicate_dismissals ADD CONSTRAINT duplicate_dismissals_other_fk
    FOREIGN KEY(tenant_id, other_document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE exchange_rates ADD CONSTRAINT exchange_rates_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE jobs ADD CONSTRAINT jobs_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE legal_entities ADD CONSTRAINT legal_entities_calendar_fk
    FOREIGN KEY(tenant_id, calendar_ref) REFERENCES calendars (tenant_id, ref);
ALTER TABLE legal_entities ADD CONSTRAINT legal_entities_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE membership_groups ADD CONSTRAINT membership_groups_member_fk
    FOREIGN KEY(tenant_id, membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE membership_roles ADD CONSTRAINT membership_roles_entity_fk
    FOREIGN KEY(tenant_id, legal_entity_ref) REFERENCES legal_entities (tenant_id, ref);
ALTER TABLE membership_roles ADD CONSTRAINT membership_roles_member_fk
    FOREIGN KEY(tenant_id, membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE memberships ADD CONSTRAINT memberships_manager_fk
    FOREIGN KEY(tenant_id, manager_ref) REFERENCES memberships (tenant_id, ref) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE memberships ADD CONSTRAINT memberships_principal_fk
    FOREIGN KEY(principal_id) REFERENCES principals (id);
ALTER TABLE memberships ADD CONSTRAINT memberships_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE operations ADD CONSTRAINT operations_requested_by_fk
    FOREIGN KEY(tenant_id, requested_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE outbox_events ADD CONSTRAINT outbox_events_document_fk
    FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id);
ALTER TABLE outbox_feeds ADD CONSTRAINT outbox_feeds_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE outbox_streams ADD CONSTRAINT outbox_streams_feed_fk
    FOREIGN KEY(tenant_id) REFERENCES outbox_feeds (tenant_id);
ALTER TABLE payslip_acknowledgements ADD CONSTRAINT payslip_acknowledgements_dispute_fk
    FOREIGN KEY(tenant_id, workflow_instance_id, dispute_comment_id) REFERENCES workflow_comments (tenant_id, workflow_instance_id, id);
ALTER TABLE payslip_acknowledgements ADD CONSTRAINT payslip_acknowledgements_employee_fk
    FOREIGN KEY(tenant_id, employee_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE payslip_acknowledgements ADD CONSTRAINT payslip_acknowledgements_workflow_fk
    FOREIGN KEY(tenant_id, workflow_instance_id) REFERENCES workflow_instances (tenant_id, id);
ALTER TABLE step_up_proofs ADD CONSTRAINT step_up_proofs_operator_fk
    FOREIGN KEY(tenant_id, operator_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE step_up_proofs ADD CONSTRAINT step_up_proofs_workflow_fk
    FOREIGN KEY(tenant_id, workflow_instance_id) REFERENCES workflow_instances (tenant_id, id);
ALTER TABLE tenant_document_selection_policies ADD CONSTRAINT tenant_document_selection_policies_fallback_fk
    FOREIGN KEY(tenant_id, fallback_template_id) REFERENCES workflow_templates (tenant_id, id);
ALTER TABLE tenant_document_selection_policies ADD CONSTRAINT tenant_document_selection_policies_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
ALTER TABLE workflow_comments ADD CONSTRAINT workflow_comments_author_fk
    FOREIGN KEY(tenant_id, author_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_comments ADD CONSTRAINT workflow_comments_task_fk
    FOREIGN KEY(tenant_id, workflow_instance_id, task_snapshot_id) REFERENCES workflow_task_snapshots (tenant_id, workflow_instance_id, id);
ALTER TABLE workflow_comments ADD CONSTRAINT workflow_comments_workflow_fk
    FOREIGN KEY(tenant_id, workflow_instance_id) REFERENCES workflow_instances (tenant_id, id);
ALTER TABLE workflow_decisions ADD CONSTRAINT workflow_decisions_acting_for_fk
    FOREIGN KEY(tenant_id, acting_for_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_decisions ADD CONSTRAINT workflow_decisions_actor_fk
    FOREIGN KEY(tenant_id, actor_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_decisions ADD CONSTRAINT workflow_decisions_comment_fk
    FOREIGN KEY(tenant_id, workflow_instance_id, comment_id) REFERENCES workflow_comments (tenant_id, workflow_instance_id, id);
ALTER TABLE workflow_decisions ADD CONSTRAINT workflow_decisions_task_fk
    FOREIGN KEY(tenant_id, workflow_instance_id, task_snapshot_id) REFERENCES workflow_task_snapshots (tenant_id, workflow_instance_id, id);
ALTER TABLE workflow_decisions ADD CONSTRAINT workflow_decisions_workflow_fk
    FOREIGN KEY(tenant_id, workflow_instance_id) REFERENCES workflow_instances (tenant_id, id);
ALTER TABLE workflow_instances ADD CONSTRAINT workflow_instances_prior_fk
    FOREIGN KEY(tenant_id, prior_instance_id, document_id) REFERENCES workflow_instances (tenant_id, id, document_id);
ALTER TABLE workflow_instances ADD CONSTRAINT workflow_instances_rule_fk
    FOREIGN KEY(tenant_id, rule_version_id, template_version_id) REFERENCES workflow_rule_versions (tenant_id, id, template_version_id);
ALTER TABLE workflow_instances ADD CONSTRAINT workflow_instances_submitted_by_fk
    FOREIGN KEY(tenant_id, submitted_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_instances ADD CONSTRAINT workflow_instances_template_fk
    FOREIGN KEY(tenant_id, template_version_id) REFERENCES workflow_template_versions (tenant_id, id);
ALTER TABLE workflow_instances ADD CONSTRAINT workflow_instances_version_fk
    FOREIGN KEY(tenant_id, document_version_id, document_id) REFERENCES document_versions (tenant_id, id, document_id);
ALTER TABLE workflow_investigations ADD CONSTRAINT workflow_investigations_investigator_fk
    FOREIGN KEY(tenant_id, investigator_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_investigations ADD CONSTRAINT workflow_investigations_opened_by_fk
    FOREIGN KEY(tenant_id, opened_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_investigations ADD CONSTRAINT workflow_investigations_question_fk
    FOREIGN KEY(tenant_id, workflow_instance_id, question_comment_id) REFERENCES workflow_comments (tenant_id, workflow_instance_id, id);
ALTER TABLE workflow_investigations ADD CONSTRAINT workflow_investigations_response_fk
    FOREIGN KEY(tenant_id, workflow_instance_id, response_comment_id) REFERENCES workflow_comments (tenant_id, workflow_instance_id, id);
ALTER TABLE workflow_investigations ADD CONSTRAINT workflow_investigations_resumed_by_fk
    FOREIGN KEY(tenant_id, resumed_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_investigations ADD CONSTRAINT workflow_investigations_step_fk
    FOREIGN KEY(tenant_id, paused_step_snapshot_id, workflow_instance_id) REFERENCES workflow_step_snapshots (tenant_id, id, workflow_instance_id);
ALTER TABLE workflow_overrides ADD CONSTRAINT workflow_overrides_confirmed_by_fk
    FOREIGN KEY(tenant_id, confirmed_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_overrides ADD CONSTRAINT workflow_overrides_reason_fk
    FOREIGN KEY(tenant_id, workflow_instance_id, reason_comment_id) REFERENCES workflow_comments (tenant_id, workflow_instance_id, id);
ALTER TABLE workflow_overrides ADD CONSTRAINT workflow_overrides_requested_by_fk
    FOREIGN KEY(tenant_id, requested_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_overrides ADD CONSTRAINT workflow_overrides_reviewed_by_fk
    FOREIGN KEY(tenant_id, reviewed_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_overrides ADD CONSTRAINT workflow_overrides_workflow_fk
    FOREIGN KEY(tenant_id, workflow_instance_id) REFERENCES workflow_instances (tenant_id, id);
ALTER TABLE workflow_rule_versions ADD CONSTRAINT workflow_rule_versions_version_fk
    FOREIGN KEY(tenant_id, template_version_id) REFERENCES workflow_template_versions (tenant_id, id);
ALTER TABLE workflow_step_snapshots ADD CONSTRAINT workflow_step_snapshots_workflow_fk
    FOREIGN KEY(tenant_id, workflow_instance_id) REFERENCES workflow_instances (tenant_id, id);
ALTER TABLE workflow_task_snapshots ADD CONSTRAINT workflow_task_snapshots_assigned_fk
    FOREIGN KEY(tenant_id, assigned_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_task_snapshots ADD CONSTRAINT workflow_task_snapshots_step_fk
    FOREIGN KEY(tenant_id, step_snapshot_id, workflow_instance_id) REFERENCES workflow_step_snapshots (tenant_id, id, workflow_instance_id);
ALTER TABLE workflow_template_reviews ADD CONSTRAINT workflow_template_reviews_reviewer_fk
    FOREIGN KEY(tenant_id, reviewer_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_template_reviews ADD CONSTRAINT workflow_template_reviews_version_fk
    FOREIGN KEY(tenant_id, template_version_id) REFERENCES workflow_template_versions (tenant_id, id);
ALTER TABLE workflow_template_versions ADD CONSTRAINT workflow_template_versions_created_by_fk
    FOREIGN KEY(tenant_id, created_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_template_versions ADD CONSTRAINT workflow_template_versions_edited_by_fk
    FOREIGN KEY(tenant_id, edited_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_template_versions ADD CONSTRAINT workflow_template_versions_published_by_fk
    FOREIGN KEY(tenant_id, published_by_membership_id) REFERENCES memberships (tenant_id, id);
ALTER TABLE workflow_template_versions ADD CONSTRAINT workflow_template_versions_template_fk
    FOREIGN KEY(tenant_id, template_id) REFERENCES workflow_templates (tenant_id, id);
ALTER TABLE workflow_template_windows ADD CONSTRAINT workflow_template_windows_entity_fk
    FOREIGN KEY(tenant_id, legal_entity_ref) REFERENCES legal_entities (tenant_id, ref);
ALTER TABLE workflow_template_windows ADD CONSTRAINT workflow_template_windows_version_fk
    FOREIGN KEY(tenant_id, template_version_id, template_id) REFERENCES workflow_template_versions (tenant_id, id, template_id);
ALTER TABLE workflow_templates ADD CONSTRAINT workflow_templates_tenant_fk
    FOREIGN KEY(tenant_id) REFERENCES tenants (id);
