-- Reconciliation runs, and pruning.
CREATE TABLE upkeep_rounds (
    tenant_id UUID NOT NULL,
    due_at TIMESTAMP WITH TIME ZONE NOT NULL,
    pruned_at TIMESTAMP WITH TIME ZONE,
    CONSTRAINT upkeep_rounds_pk PRIMARY KEY (tenant_id)
);

CREATE TABLE reconciliation_results (
    tenant_id UUID NOT NULL,
    check_name TEXT NOT NULL,
    findings BIGINT DEFAULT '0' NOT NULL,
    checked_at TIMESTAMP WITH TIME ZONE,
    error_code TEXT,
    CONSTRAINT reconciliation_results_pk PRIMARY KEY (tenant_id, check_name),
    CONSTRAINT reconciliation_results_tenant_fk FOREIGN KEY(tenant_id) REFERENCES tenants (id)
);
call guard_tenant_table('upkeep_rounds', 'insert, update');
call share_with_workers('upkeep_rounds');
call guard_tenant_table('reconciliation_results', 'insert, update');
call share_with_workers('reconciliation_results');
-- The API has no business saying that a tenant is clean, or putting off its round.
revoke insert, update on upkeep_rounds, reconciliation_results from attestary_app;

grant delete on operations, backtest_changes to attestary_worker;
