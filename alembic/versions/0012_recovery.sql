-- What backup and restore keep track of, and the means to restore one tenant while the others work.

CREATE TABLE recovery_runs (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    kind TEXT NOT NULL,
    succeeded BOOLEAN NOT NULL,
    started_at TIMESTAMP WITH TIME ZONE NOT NULL,
    finished_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT recovery_runs_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT recovery_runs_kind_known CHECK (kind in ('BACKUP', 'RESTORE_TEST'))
);

call guard_append_only('recovery_runs');
-- The operator's login takes the backups. Saying how they went is all that it can write.
revoke insert on recovery_runs from attestary_app, attestary_worker;
grant insert on recovery_runs to attestary_operator;

-- The owner could turn the triggers off instead, but that would lock each table against every tenant's commands.
create function restoring() returns boolean language sql stable
    return coalesce(current_setting('attestary.restoring', true) = 'on', false)
           and pg_has_role((select relowner from pg_class where oid = 'tenants'::regclass), 'usage');

-- With its schema, so that no search path puts another function in the place of restoring().
do $$ begin
    execute format($function$
        create or replace function refuse_change() returns trigger language plpgsql as $body$
        begin
            if %I.restoring() then
                return coalesce(new, old);
            end if;
            raise exception '%% on %% would alter what is on record', tg_op, tg_table_name
                using errcode = 'integrity_constraint_violation', constraint = tg_name, table = tg_table_name;
        end $body$
    $function$, current_schema());
end $$;

create or replace trigger sealed_files_stay before delete or update of removed_in_version_no on attachments for each row
    when (not restoring() and not is_erased(old.tenant_id, old.document_id)) execute function keep_sealed_files();
create or replace trigger within_approval after insert on payment_releases referencing new table as added
    for each statement when (not restoring()) execute function refuse_unapproved_release();

-- Whoever may write to a tenant shares this lock, and a restore takes it alone. Otherwise a transaction could add to
-- a chain that it had read before the restore.
create or replace function pin_tenant(tenant uuid, lock_timeout text, statement_timeout text)
returns setof data_keys language plpgsql as $$
begin
    perform set_config('attestary.tenant', tenant::text, true), set_config('lock_timeout', lock_timeout, true),
            set_config('statement_timeout', statement_timeout, true),
            set_config('idle_in_transaction_session_timeout', '120s', true);
    if current_setting('transaction_read_only') = 'off' then
        perform pg_advisory_xact_lock_shared(1096045650, uuid_hash(tenant));
    end if;
    return query select * from data_keys k where k.tenant_id = tenant order by k.generation desc, k.id desc limit 1;
end $$;
