-- Retention policies, legal holds and erasures, and all that the eraser may do.

CREATE TABLE retention_policies (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_type TEXT NOT NULL,
    legal_entity_ref TEXT,
    outcome TEXT,
    keep_for TEXT NOT NULL,
    counted_from TEXT NOT NULL,
    basis TEXT NOT NULL,
    automatic BOOLEAN NOT NULL,
    created_by_membership_id UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    retired_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT retention_policies_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT retention_policies_created_by_fk FOREIGN KEY(tenant_id, created_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT retention_policies_entity_fk FOREIGN KEY(tenant_id, legal_entity_ref) REFERENCES legal_entities (tenant_id, ref),
    CONSTRAINT retention_policies_outcome_known CHECK (outcome in ('APPROVED', 'REJECTED', 'CANCELLED', 'WITHDRAWN', 'DRAFT', 'DELETED')),
    CONSTRAINT retention_policies_counted_from_known CHECK (counted_from in ('LAST_CHANGE', 'END_OF_YEAR')),
    CONSTRAINT retention_policies_period CHECK (keep_for ~ '^P[0-9]+[YMD]$')
);
CREATE UNIQUE INDEX retention_policies_one_live ON retention_policies (tenant_id, document_type, legal_entity_ref, outcome) NULLS NOT DISTINCT WHERE retired_at is null;

CREATE TABLE legal_holds (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_id UUID,
    document_type TEXT,
    legal_entity_ref TEXT,
    supplier_ref TEXT,
    concerning_membership_id UUID,
    placed_by_membership_id UUID NOT NULL,
    placed_at TIMESTAMP WITH TIME ZONE NOT NULL,
    released_by_membership_id UUID,
    released_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT legal_holds_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT legal_holds_concerning_fk FOREIGN KEY(tenant_id, concerning_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT legal_holds_placed_by_fk FOREIGN KEY(tenant_id, placed_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT legal_holds_released_by_fk FOREIGN KEY(tenant_id, released_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT legal_holds_document_fk FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id),
    CONSTRAINT legal_holds_entity_fk FOREIGN KEY(tenant_id, legal_entity_ref) REFERENCES legal_entities (tenant_id, ref),
    CONSTRAINT legal_holds_released_by_someone CHECK ((released_at is null) = (released_by_membership_id is null))
);
CREATE INDEX legal_holds_standing ON legal_holds (tenant_id, document_id) WHERE released_at is null;

CREATE TABLE erasures (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    requested_by_membership_id UUID NOT NULL,
    requested_at TIMESTAMP WITH TIME ZONE NOT NULL,
    clearances TEXT[] NOT NULL,
    legal_entity_ref TEXT,
    exports_removed INTEGER NOT NULL,
    certified_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT erasures_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT erasures_requested_by_fk FOREIGN KEY(tenant_id, requested_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT erasures_operation_fk FOREIGN KEY(tenant_id, id) REFERENCES operations (tenant_id, id)
);

CREATE TABLE erasure_items (
    tenant_id UUID NOT NULL,
    erasure_id UUID NOT NULL,
    document_id UUID NOT NULL,
    policy_id UUID NOT NULL,
    outcome TEXT NOT NULL,
    erased_at TIMESTAMP WITH TIME ZONE,
    kept_because TEXT,
    files INTEGER DEFAULT '0' NOT NULL,
    object_keys TEXT[],
    CONSTRAINT erasure_items_pk PRIMARY KEY (tenant_id, erasure_id, document_id),
    CONSTRAINT erasure_items_erasure_fk FOREIGN KEY(tenant_id, erasure_id) REFERENCES erasures (tenant_id, id) DEFERRABLE INITIALLY DEFERRED,
    CONSTRAINT erasure_items_document_fk FOREIGN KEY(tenant_id, document_id) REFERENCES documents (tenant_id, id),
    CONSTRAINT erasure_items_policy_fk FOREIGN KEY(tenant_id, policy_id) REFERENCES retention_policies (tenant_id, id),
    CONSTRAINT erasure_items_erased_or_kept CHECK (num_nonnulls(erased_at, kept_because) <= 1)
);
CREATE INDEX erasure_items_unremoved ON erasure_items (tenant_id, erasure_id) WHERE object_keys is not null;


call guard_append_only('retention_policies', '{retired_at}');
grant update (retired_at) on retention_policies to attestary_app;
create trigger retired_once before update on retention_policies for each row
    when (old.retired_at is not null) execute function refuse_change();
call guard_append_only('legal_holds', '{released_at,released_by_membership_id}');
grant update (released_at, released_by_membership_id) on legal_holds to attestary_app;
create trigger released_once before update on legal_holds for each row
    when (old.released_at is not null) execute function refuse_change();
call guard_append_only('erasures', '{exports_removed,certified_at}');
grant update (exports_removed, certified_at) on erasures to attestary_eraser;
create trigger certified_once before update on erasures for each row
    when (old.certified_at is not null) execute function refuse_change();
call guard_append_only('erasure_items', '{policy_id,outcome,erased_at,kept_because,files,object_keys}');
grant update (policy_id, outcome, erased_at, kept_because, files, object_keys) on erasure_items to attestary_eraser;
create trigger judged_once before update of policy_id, outcome, erased_at, kept_because, files on erasure_items
    for each row when (num_nonnulls(old.erased_at, old.kept_because) > 0) execute function refuse_change();

-- The tombstone. The API may update a document's row, and must not be able to open the guards below by marking it.
alter table documents add column erased_at timestamptz;
grant update (erased_at, external_ref, version) on documents to attestary_eraser;
create trigger marked_by_the_eraser before update of erased_at on documents for each row
    when (old.erased_at is not null or not pg_has_role('attestary_eraser', 'usage')) execute function refuse_change();

create function is_erased(tenant uuid, document uuid) returns boolean language sql stable
    return exists (select from documents d where (d.tenant_id, d.id) = (tenant, document) and d.erased_at is not null);

-- These records give way for an erased document, and only in what it said.
drop trigger sealed_files_stay on attachments;
create trigger sealed_files_stay before delete or update of removed_in_version_no on attachments for each row
    when (not is_erased(old.tenant_id, old.document_id)) execute function keep_sealed_files();
grant delete on attachments to attestary_eraser;

drop trigger append_only on outbox_events;
do $$ begin
    execute format(
        'create trigger append_only before update of %s or delete or truncate on outbox_events '
        'execute function refuse_change()',
        (select string_agg(quote_ident(attname), ', ') from pg_attribute
          where attrelid = 'outbox_events'::regclass and attnum > 0 and not attisdropped
            and attname not in ('position', 'sequenced_at', 'payload'))
    );
end $$;
drop trigger placed_once on outbox_events;
create trigger placed_once before update of position, sequenced_at on outbox_events for each row
    when (old.position is not null) execute function refuse_change();
create trigger only_erased before update of payload on outbox_events for each row
    when (not is_erased(old.tenant_id, old.document_id)
          or new.payload #- '{document,externalRef}' <> old.payload #- '{document,externalRef}')
    execute function refuse_change();
grant update (payload) on outbox_events to attestary_eraser;

drop trigger outcome_is_final on workflow_overrides;
create trigger outcome_is_final before update on workflow_overrides for each row
    when (old.state in ('LAPSED', 'REVIEWED') and not (
        pg_has_role('attestary_eraser', 'usage') and to_jsonb(new) = to_jsonb(old) || '{"incident_ref": ""}'
    ))
    execute function refuse_change();
grant update (incident_ref) on workflow_overrides to attestary_eraser;
grant update (state, version) on payslip_acknowledgements to attestary_eraser;

-- An erasure commits with its audit entries and its job's progress.
grant select on outbox_destinations to attestary_eraser;
grant insert on audit_events, contents to attestary_eraser;
grant insert, update on jobs to attestary_eraser;
grant update (clearances, state, checkpoint, done, total, result, finished_at) on operations to attestary_eraser;

-- Encrypting again, under a newer key.
grant update (key_id, body) on document_drafts to attestary_eraser;
grant insert, update (key_id, body) on document_summaries to attestary_eraser;
grant insert on document_search_terms to attestary_eraser;
grant insert, update on document_purchases to attestary_eraser;
grant update (key_id, response_body, request_sha256) on idempotency_keys to attestary_eraser;
grant update (key_id, file_key, sha256, object_key) on attachments to attestary_eraser;
grant update (sealed_seed) on ledger_keys to attestary_eraser;
grant update (sealed_url, sealed_secret, sealed_previous_secret) on webhooks to attestary_eraser;
grant update (sealed_chat_url) on notification_preferences to attestary_eraser;
