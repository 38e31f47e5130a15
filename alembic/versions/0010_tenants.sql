alter table tenants add column quotas jsonb not null default '{}';
grant update (status, home_region, quotas) on tenants to attestary_app;
create trigger stays_closed before update of status on tenants for each row
    when (old.status = 'CLOSED' and new.status <> 'CLOSED') execute function refuse_change();

create index documents_by_creation on documents (tenant_id, created_at);
