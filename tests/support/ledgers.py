"""A ledger far longer than commands could make in the time. Its hashes are random, so it does not verify."""

from functools import partial
from uuid import UUID

from app.db import contents
from tests.support.books import place_entries
from tests.support.company import Company
from tests.support.policies import invoice_of, standard_template

_LIFE = [
    *("DOCUMENT_CREATED", "VERSION_SEALED", "WORKFLOW_SUBMITTED", "STEP_ACTIVATED", "TASK_APPROVED"),
    *("STEP_COMPLETED", "STEP_ACTIVATED", "TASK_APPROVED", "STEP_COMPLETED", "WORKFLOW_APPROVED"),
]
# Ids rise with time, as the product's do.
_ID = "cast(lpad(to_hex({0}), 12, '0') || right(md5('{1}' || {0}), 20) as uuid)"
_DOCUMENTS = f"""
    insert into documents (tenant_id, id, document_type, external_system, external_ref, legal_entity_ref,
                           owner_membership_id, created_by_membership_id, current_version_no, state, created_at,
                           updated_at, version)
    select %(tenant)s, {_ID.format("n", "document")}, 'SUPPLIER_INVOICE', 'erp', 'bulk/' || n, 'entity-se', %(actor)s,
           %(actor)s, 0, 'DRAFT', now(), now(), 0
      from generate_series(0, %(count)s / 10) n
"""
_ENTRIES = f"""
    insert into audit_events (tenant_id, id, sequence_no, subject_type, subject_id, chain_no, actor_membership_id,
                              action, target_type, target_id, document_id, workflow_instance_id, request_id, channel,
                              occurred_at, facts_sha256, previous_hash, event_hash)
    select %(tenant)s, {_ID.format("n", "entry")}, %(last)s + n + 1, 'DOCUMENT', document, mod(n, 10) + 1, %(actor)s,
           (%(life)s::text[])[mod(n, 10) + 1], 'WORKFLOW', run, document, run, 'req-' || left(md5('r' || n / 3), 26),
           'API', timestamptz '2024-01-01' + n * interval '10 seconds', hash,
           case when mod(n, 10) > 0 then hash end, hash
      from generate_series(%(first)s::integer, %(until)s - 1) n, sha256(int4send(n)) hash,
           lateral (select {_ID.format("n / 10", "document")}, {_ID.format("n / 10", "run")}) ids (document, run)
    returning id, document_id
"""


def fill_ledger(deployment, count, *, with_facts=False):
    """A new company with `count` more entries, ten for each document. They have the facts of a real invoice's."""
    company = Company(deployment)
    company.publishes(standard_template())
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    company.anna.approves(invoice)
    company.fia.approves(invoice)
    place_entries(company)
    real = [row.id for row in company.rows("audit_events", "document_id = %s", invoice.id)]
    given = {"tenant": company.id, "actor": company.erp.id, "count": count, "life": _LIFE}
    given["last"] = len(company.rows("audit_events"))

    def add_facts(tx, rows):
        for number, row in enumerate(rows):
            contents.put(tx, row.id, contents.Kind.AUDIT_FACTS, row.document_id, bodies[number % len(bodies)])

    with deployment.connect() as connection, deployment.database() as db:
        bodies = db.run(UUID(company.id), lambda tx: list(contents.ask_bodies(tx, real).get().values()))
        connection.execute(_DOCUMENTS, given)
        for first in range(0, count, 10_000):
            rows = connection.execute(
                _ENTRIES, given | {"first": first, "until": min(count, first + 10_000)}
            ).fetchall()
            if with_facts:
                db.run(UUID(company.id), partial(add_facts, rows=rows))
        connection.execute("analyze audit_events, documents, contents")
    return company
