-- The ledger's Merkle tree, checkpoints and signing keys.

CREATE TABLE ledger_tiles (
    tenant_id UUID NOT NULL,
    level SMALLINT NOT NULL,
    tile_no BIGINT NOT NULL,
    hashes BYTEA NOT NULL,
    CONSTRAINT ledger_tiles_pk PRIMARY KEY (tenant_id, level, tile_no),
    CONSTRAINT ledger_tiles_tenant_fk FOREIGN KEY(tenant_id) REFERENCES tenants (id),
    CONSTRAINT ledger_tiles_whole_hashes CHECK (octet_length(hashes) between 32 and 1024 and mod(octet_length(hashes), 32) = 0)
);

CREATE TABLE ledger_checkpoints (
    tenant_id UUID NOT NULL,
    tree_size BIGINT NOT NULL,
    root_hash BYTEA NOT NULL,
    note TEXT NOT NULL,
    signed_at TIMESTAMP WITH TIME ZONE NOT NULL,
    exported_note TEXT,
    CONSTRAINT ledger_checkpoints_pk PRIMARY KEY (tenant_id),
    CONSTRAINT ledger_checkpoints_tenant_fk FOREIGN KEY(tenant_id) REFERENCES tenants (id),
    CONSTRAINT ledger_checkpoints_root_hash_length CHECK (octet_length(root_hash) = 32)
);

CREATE TABLE ledger_keys (
    tenant_id UUID NOT NULL,
    key_no INTEGER NOT NULL,
    verifier_key TEXT NOT NULL,
    sealed_seed BYTEA,
    succession TEXT,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT ledger_keys_pk PRIMARY KEY (tenant_id, key_no),
    CONSTRAINT ledger_keys_tenant_fk FOREIGN KEY(tenant_id) REFERENCES tenants (id),
    CONSTRAINT ledger_keys_linked CHECK (key_no > 0 and (key_no = 1) = (succession is null))
);
CREATE UNIQUE INDEX ledger_keys_one_in_use ON ledger_keys (tenant_id) WHERE sealed_seed is not null;


CREATE INDEX audit_events_of_configuration ON audit_events (tenant_id, action, target_id)
    WHERE subject_type = 'CONFIGURATION';

call guard_append_only('ledger_tiles', '{hashes}');
grant update (hashes) on ledger_tiles to attestary_app, attestary_worker;
create trigger only_grows before update on ledger_tiles for each row
    when (substring(new.hashes for octet_length(old.hashes)) <> old.hashes) execute function refuse_change();

call guard_append_only('ledger_checkpoints', '{tree_size,root_hash,note,signed_at,exported_note}');
call share_with_workers('ledger_checkpoints');
grant update (tree_size, root_hash, note, signed_at) on ledger_checkpoints to attestary_app, attestary_worker;
grant update (exported_note) on ledger_checkpoints to attestary_worker;
create trigger only_grows before update on ledger_checkpoints for each row
    when (new.tree_size < old.tree_size or (new.tree_size = old.tree_size and new.root_hash <> old.root_hash))
    execute function refuse_change();

call guard_append_only('ledger_keys', '{sealed_seed}');
grant update (sealed_seed) on ledger_keys to attestary_app;
create trigger stays_retired before update on ledger_keys for each row
    when (old.sealed_seed is null) execute function refuse_change();

-- An evidence pack is made right after a decision, so the API seals what no worker has yet.
grant update (sequence_no) on audit_events to attestary_app;
