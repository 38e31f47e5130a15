-- Roles. None can log in: each process has a login of its own that is a member of one of them.
do $$
declare
    name text;
begin
    foreach name in array array['attestary_app', 'attestary_worker', 'attestary_eraser', 'attestary_operator'] loop
        if not exists (select from pg_roles where rolname = name) then
            begin
                execute format('create role %I nologin', name);
            exception
                -- Roles belong to the cluster, so another database's migration can get there first.
                when duplicate_object or unique_violation then null;
                when insufficient_privilege then
                    raise exception 'The role % is missing. Create it (CREATE ROLE % NOLOGIN), or migrate with CREATEROLE.',
                        name, name;
            end;
        end if;
    end loop;
    execute format(
        'grant usage on schema %I to attestary_app, attestary_worker, attestary_eraser, attestary_operator',
        current_schema()
    );
end $$;

-- Outside a pinned transaction this is null, which matches no row.
create function current_tenant() returns uuid language sql stable parallel safe
    return nullif(current_setting('attestary.tenant', true), '')::uuid;

create function refuse_change() returns trigger language plpgsql as $$
begin
    raise exception '% on % would alter what is on record', tg_op, tg_table_name
        using errcode = 'integrity_constraint_violation', constraint = tg_name, table = tg_table_name;
end $$;

-- Forces row security on a tenant table, and lets the API and the workers read it and do `privileges`.
create procedure guard_tenant_table(target regclass, privileges text) language plpgsql as $$
begin
    execute format('alter table %s enable row level security, force row level security', target);
    execute format('create policy own_tenant on %s using (tenant_id = current_tenant())', target);
    execute format('create policy operators_read on %s for select to attestary_operator using (true)', target);
    execute format('grant select on %s to attestary_operator, attestary_eraser', target);
    execute format('grant select, %s on %s to attestary_app, attestary_worker', privileges, target);
end $$;

-- Lets rows be added and never changed or removed, even by the owner. Only `mutable` columns can be updated.
create procedure guard_append_only(target regclass, mutable text[] default '{}') language plpgsql as $$
declare
    fixed text;
begin
    call guard_tenant_table(target, 'insert');
    select string_agg(quote_ident(attname), ', ') into fixed
      from pg_attribute where attrelid = target and attnum > 0 and not attisdropped and attname <> all (mutable);
    execute format(
        'create trigger append_only before update of %s or delete or truncate on %s execute function refuse_change()',
        fixed, target
    );
end $$;

-- Lets the workers see a queue across tenants. They do the work itself pinned to its tenant.
create procedure share_with_workers(target regclass) language plpgsql as $$
begin
    execute format('create policy workers_queue on %s to attestary_worker using (true)', target);
end $$;

revoke all on procedure guard_tenant_table, guard_append_only, share_with_workers from public;
grant select on alembic_version to attestary_app, attestary_worker, attestary_eraser, attestary_operator;

-- Directory
alter table tenants enable row level security, force row level security;
create policy own_tenant on tenants using (id = current_tenant());
-- A request names its tenant by slug, before there is an id to pin.
create policy named_tenant on tenants for select using (slug = current_setting('attestary.slug', true));
create policy listed on tenants for select to attestary_operator, attestary_worker, attestary_eraser using (true);
grant select on tenants, principals to attestary_operator, attestary_eraser;
grant select, insert, update (display_name, settings, configuration_stamp) on tenants to attestary_app, attestary_worker;
grant select, insert on principals to attestary_app, attestary_worker;

call guard_tenant_table('memberships', 'insert, update');
create trigger same_person before update on memberships for each row
    when ((old.id, old.ref, old.principal_id, old.kind) <> (new.id, new.ref, new.principal_id, new.kind))
    execute function refuse_change();
call guard_tenant_table('membership_roles', 'insert, delete');
call guard_tenant_table('membership_groups', 'insert, delete');
call guard_tenant_table('calendars', 'insert, update');
call guard_tenant_table('legal_entities', 'insert, update');
call guard_tenant_table('cost_centers', 'insert, update');
call guard_tenant_table('authority_grants', 'insert, update');
call guard_append_only('exchange_rates');
call guard_append_only('directory_revisions');

-- Disabling a principal must reach every process that holds a copy of one of its tenants' directories.
create function restamp_tenants() returns trigger language plpgsql as $$
begin
    perform set_config('attestary.restamp', 'on', true);
    update tenants set configuration_stamp = gen_random_uuid();
    perform set_config('attestary.restamp', '', true);
    return null;
end $$;
create policy restamp on tenants to current_user using (current_setting('attestary.restamp', true) = 'on');
create trigger restamp after update of disabled_at on principals execute function restamp_tenants();

-- Policy
call guard_append_only('document_types');
call guard_append_only('workflow_templates');
call guard_tenant_table('workflow_template_versions', 'insert, update');
create trigger published_is_fixed before update on workflow_template_versions for each row
    when (old.status <> 'DRAFT' and (
        old.status = 'RETIRED' or new.status = 'DRAFT'
        or to_jsonb(old) - '{status,effective_until,version}'::text[]
           <> to_jsonb(new) - '{status,effective_until,version}'::text[]
    ))
    execute function refuse_change();
create trigger never_removed before delete or truncate on workflow_template_versions execute function refuse_change();
call guard_append_only('workflow_template_reviews');
call guard_append_only('workflow_template_windows', '{effective_until}');
grant update (effective_until) on workflow_template_windows to attestary_app;
create trigger closed_once before update on workflow_template_windows for each row
    when (old.effective_until is not null) execute function refuse_change();
call guard_append_only('workflow_rule_versions');
call guard_tenant_table('tenant_document_selection_policies', 'insert, update');

-- Documents
call guard_tenant_table('documents', 'insert, update');
call guard_tenant_table('document_drafts', 'insert, update, delete');
call guard_append_only('document_versions', '{currency,gross_amount}');
grant update (currency, gross_amount) on document_versions to attestary_eraser;
create trigger only_erased before update on document_versions for each row
    when (new.gross_amount is not null) execute function refuse_change();
call guard_append_only('document_participants');
call guard_tenant_table('document_summaries', 'insert, update, delete');
call guard_tenant_table('document_search_terms', 'insert, delete');
grant delete on document_summaries, document_search_terms to attestary_eraser;
call guard_tenant_table('document_purchases', 'insert, update, delete');
call guard_tenant_table('approved_accounts', 'insert');
grant delete on document_purchases, approved_accounts to attestary_eraser;
call guard_tenant_table('duplicate_dismissals', 'insert, delete');
call guard_tenant_table('case_number_counters', 'insert, update');
call guard_tenant_table(
    'attachments',
    'insert, delete, update (removed_in_version_no, scan_state, scan_finding, scan_delay, scan_engine_version, scanned_at)'
);
-- A file can leave a draft. It cannot leave a comment or a version that has been sealed.
create function keep_sealed_files() returns trigger language plpgsql as $$
declare
    sealed integer := (select current_version_no from documents where (tenant_id, id) = (old.tenant_id, old.document_id));
    leaves integer := case tg_op when 'DELETE' then old.first_version_no else new.removed_in_version_no end;
begin
    if (leaves > sealed and old.removed_in_version_no is null) is not true then
        raise exception '% on % would alter what is on record', tg_op, tg_table_name
            using errcode = 'integrity_constraint_violation', constraint = tg_name, table = tg_table_name;
    end if;
    return coalesce(new, old);
end $$;
create trigger sealed_files_stay before delete or update of removed_in_version_no on attachments for each row
    execute function keep_sealed_files();

-- Workflows
call guard_append_only(
    'workflow_instances', '{state,approval_mode,active_step_position,completed_at,last_event_sequence,version}'
);
grant update (state, approval_mode, active_step_position, completed_at, last_event_sequence, version)
    on workflow_instances to attestary_app, attestary_worker;
create trigger outcome_is_final before update on workflow_instances for each row
    when (old.completed_at is not null and (
        (new.approval_mode, new.completed_at) is distinct from (old.approval_mode, old.completed_at)
        or (new.state <> old.state and (old.state, new.state) <> ('APPROVED', 'SUPERSEDED'))
    ))
    execute function refuse_change();
call guard_append_only(
    'workflow_step_snapshots', '{state,due_at,late_on_arrival,activated_at,paused_ms,timers_fired,completed_at}'
);
grant update (state, due_at, late_on_arrival, activated_at, paused_ms, timers_fired, completed_at)
    on workflow_step_snapshots to attestary_app, attestary_worker;
call guard_append_only(
    'workflow_task_snapshots', '{state,actionable_from,due_at,sort_at,decided_at,cancellation_reason,version}'
);
grant update (state, actionable_from, due_at, sort_at, decided_at, cancellation_reason, version)
    on workflow_task_snapshots to attestary_app, attestary_worker;
create trigger outcome_is_final before update on workflow_task_snapshots for each row
    when (old.state not in ('PENDING', 'ACTIONABLE')) execute function refuse_change();
call guard_append_only('workflow_comments');
call guard_append_only('workflow_decisions');
call guard_tenant_table('workflow_investigations', 'insert, update');
create trigger outcome_is_final before update on workflow_investigations for each row
    when (old.state not in ('OPEN', 'ANSWERED') or new.response_comment_id <> old.response_comment_id)
    execute function refuse_change();
call guard_tenant_table('step_up_proofs', 'insert, update, delete');
create trigger used_once before update on step_up_proofs for each row
    when (old.used_at is not null) execute function refuse_change();
call guard_tenant_table('workflow_overrides', 'insert, update');
create trigger outcome_is_final before update on workflow_overrides for each row
    when (old.state in ('LAPSED', 'REVIEWED')) execute function refuse_change();
call guard_tenant_table('payslip_acknowledgements', 'insert, update');
call guard_append_only('delegations', '{revoked_at,revoked_by_membership_id,version}');
grant update (revoked_at, revoked_by_membership_id, version) on delegations to attestary_app;
create trigger revoked_once before update on delegations for each row
    when (old.revoked_at is not null) execute function refuse_change();

-- Shared storage
call guard_append_only('contents', '{key_id,body,erased_at}');
grant update (key_id, body, erased_at) on contents to attestary_eraser;
create trigger stays_erased before update on contents for each row
    when (old.erased_at is not null) execute function refuse_change();
call guard_tenant_table('idempotency_keys', 'insert, update, delete');
grant delete on idempotency_keys, document_drafts to attestary_eraser;
call guard_tenant_table('jobs', 'insert, update, delete');
call share_with_workers('jobs');
call guard_tenant_table('operations', 'insert, update');
call guard_tenant_table('backtest_changes', 'insert');

-- Ledger
call guard_append_only('audit_events', '{sequence_no}');
call share_with_workers('audit_events');
grant update (sequence_no) on audit_events to attestary_worker;
create trigger placed_once before update on audit_events for each row
    when (old.sequence_no is not null) execute function refuse_change();

-- Outbox
call guard_append_only('outbox_events', '{position,sequenced_at}');
call share_with_workers('outbox_events');
grant update (position, sequenced_at) on outbox_events to attestary_worker;
create trigger placed_once before update on outbox_events for each row
    when (old.position is not null) execute function refuse_change();
call guard_tenant_table('outbox_feeds', 'insert, update');
call share_with_workers('outbox_feeds');
call guard_tenant_table('outbox_streams', 'insert, update');
call share_with_workers('outbox_streams');
grant select on outbox_destinations to attestary_app, attestary_operator;
grant select, insert on outbox_destinations to attestary_worker;

-- Each event with its delivery to Kafka. In a deployment that has never had Kafka, reaching the feed is publication.
create view outbox_messages with (security_invoker) as
select e.tenant_id, e.id, e.aggregate_type, e.aggregate_id, e.aggregate_version, e.aggregate_event_sequence,
       e.event_type, e.event_version, e.document_id::text as partition_key, e.payload, e.occurred_at, e.position,
       case
           when not exists (select from outbox_destinations where destination = 'kafka') then e.sequenced_at
           when s.sent_sequence >= e.document_event_sequence then s.sent_at
       end as published_at,
       case when s.sent_sequence < e.document_event_sequence then s.attempt_count else 0 end as attempt_count,
       case when s.sent_sequence < e.document_event_sequence then s.last_error_code end as last_error_code
  from outbox_events e
  left join outbox_streams s on (s.tenant_id, s.destination, s.document_id) = (e.tenant_id, 'kafka', e.document_id);
grant select on outbox_messages to attestary_app, attestary_worker, attestary_operator;
