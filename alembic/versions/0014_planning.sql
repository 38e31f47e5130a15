-- A plan that serves every tenant assumes an average one. Among many small tenants, reading all of a tenant's rows then
-- looks cheap, and the one large tenant pays for it. Told that there is one tenant, the planner assumes the largest.
create or replace procedure guard_tenant_table(target regclass, privileges text) language plpgsql as $$
begin
    execute format('alter table %s enable row level security, force row level security', target);
    execute format('alter table %s alter tenant_id set (n_distinct = 1)', target);
    execute format('create policy own_tenant on %s using (tenant_id = current_tenant())', target);
    execute format('create policy operators_read on %s for select to attestary_operator using (true)', target);
    execute format('grant select on %s to attestary_operator, attestary_eraser', target);
    execute format('grant select, %s on %s to attestary_app, attestary_worker', privileges, target);
end $$;

do $$
declare
    target regclass;
begin
    for target in
        select attrelid from pg_attribute join pg_class c on c.oid = attrelid
         where relnamespace = current_schema()::regnamespace and relkind = 'r' and attname = 'tenant_id'
    loop
        execute format('alter table %s alter tenant_id set (n_distinct = 1)', target);
    end loop;
end $$;
