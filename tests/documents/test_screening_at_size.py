"""Screening reads what it finds, and not all of a large supplier or tenant, even if most of them are small."""

from uuid import UUID, uuid4

from app.intake.rules.screening import Purchase
from app.intake.store import purchases
from tests.support.policies import invoice_of
from tests.support.stored import entries_read

# The last rows belong to 300 tenants that do not exist, so foreign keys are turned off for them.
_COPY = """
    create temp table copies as
    select n, gen_random_uuid() as id, case when n <= 1000 then 'large' else 'small' || n end as supplier
      from generate_series(1, 5000) n;
    insert into documents
    select (jsonb_populate_record(d, jsonb_build_object('id', c.id, 'external_ref', c.n))).*
      from documents d, copies c where d.id = '{original}';
    insert into document_purchases
    select tenant_id, c.id, legal_entity_ref, supplier, 'f' || n, 'f-' || n, false, null, null, null, '{{}}'
      from documents d, copies c where d.id = '{original}';
    insert into approved_accounts (tenant_id, supplier_key, account, document_id)
    select tenant_id, supplier, 'account' || n, c.id from documents d, copies c where d.id = '{original}';
    set session_replication_role = replica;
    insert into document_purchases
    select id, id, 'entity-se', supplier, 'f', 'f', false, null, null, null, '{{}}' from copies where n <= 300;
    analyze
"""


def test_a_large_supplier_of_a_large_tenant_costs_no_more_than_a_small_one(acme):
    acme.deployment.sql(_COPY.format(original=acme.erp.drafts(invoice_of("7.00 SEK")).id))
    purchase = Purchase("entity-se", "large", "f7", "f-8", False, None, None, None, ["account999", "new"])

    def screen(tx):
        tx.reuse_plans()
        before = entries_read(tx)
        twins, unknown = purchases.ask_twins(tx, uuid4(), purchase), purchases.ask_unknown_accounts(tx, purchase)
        return len(twins.get()), unknown.get(), entries_read(tx) - before

    twins, unknown, read = acme.http.app.state.services.gateway.db.run(UUID(acme.id), screen)

    assert (twins, unknown) == (2, ["new"])
    assert 0 < read < 100
