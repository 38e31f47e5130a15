-- Data keys, and the columns that they protect.

CREATE TABLE data_keys (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    generation INTEGER NOT NULL,
    master_key_id TEXT NOT NULL,
    wrapped BYTEA NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT data_keys_pk PRIMARY KEY (tenant_id, id)
);


call guard_append_only('data_keys', '{master_key_id,wrapped}');
grant insert, update (master_key_id, wrapped) on data_keys to attestary_eraser;

alter table attachments
    add column file_key bytea,
    alter column sha256 drop not null,
    add constraint attachments_clear_or_sealed
        check (num_nulls(sha256, file_key) = 1 and (key_id is null) = (file_key is null)) not valid;
alter table attachments validate constraint attachments_clear_or_sealed;
alter table idempotency_keys alter column request_sha256 drop not null;

-- Starts every transaction. A function, because the key can be read only after the tenant is pinned.
-- The settings are transaction-local, or the pool would hand this tenant to the next borrower. Without the timeouts,
-- a process that freezes inside a transaction would hold its locks, and everyone who waits for them, for ever.
create function pin_tenant(tenant uuid, lock_timeout text, statement_timeout text)
returns setof data_keys language plpgsql as $$
begin
    perform set_config('attestary.tenant', tenant::text, true), set_config('lock_timeout', lock_timeout, true),
            set_config('statement_timeout', statement_timeout, true),
            set_config('idle_in_transaction_session_timeout', '120s', true);
    return query select * from data_keys k where k.tenant_id = tenant order by k.generation desc, k.id desc limit 1;
end $$;
