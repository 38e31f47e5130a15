"""A backlog of events that no worker has seen: those of real approvals, copied by SQL, and one that is too large."""

from uuid import UUID

from benchmarks.production import Production

# Only the events' foreign key needs the copied documents, so they are empty drafts.
_COPY = """
    with copies as (
        select number, original.id as original_id, gen_random_uuid() as document_id, gen_random_uuid() as workflow_id
          from (select id, row_number() over (order by id) - 1 as place, count(*) over () as places
                  from documents) original
          join generate_series(1, %s) number on mod(number, places) = place
    ),
    drafts as (
        insert into documents (tenant_id, id, document_type, external_system, external_ref, legal_entity_ref,
                               owner_membership_id, created_by_membership_id, current_version_no, state, created_at,
                               updated_at, version)
        select tenant_id, document_id, document_type, external_system, 'copy-' || number, legal_entity_ref,
               owner_membership_id, created_by_membership_id, 0, 'DRAFT', created_at, updated_at, 0
          from copies join documents on id = original_id
    ),
    events as materialized (
        select number, copies.document_id, workflow_id, gen_random_uuid() as id, tenant_id, document_event_sequence,
               aggregate_type, aggregate_version, aggregate_event_sequence, event_type, event_version, payload,
               traceparent, occurred_at
          from copies join outbox_events original on original.document_id = original_id
    )
    insert into outbox_events (tenant_id, id, document_id, document_event_sequence, aggregate_type, aggregate_id,
                               aggregate_version, aggregate_event_sequence, event_type, event_version, payload,
                               traceparent, occurred_at)
    select tenant_id, id, document_id, document_event_sequence, aggregate_type, workflow_id,
           aggregate_version, aggregate_event_sequence, event_type, event_version,
           payload || jsonb_build_object('eventId', id,
                                         'aggregate', (payload -> 'aggregate') || jsonb_build_object('id', workflow_id),
                                         'document', (payload -> 'document') || jsonb_build_object('id', document_id))
                   || case when (number, document_event_sequence) = (1, %s)
                           then jsonb_build_object('padding', repeat('x', %s)) else '{}' end,
           traceparent, occurred_at
      from events
     -- A hundred documents are under way at a time, so each one's events lie apart.
     order by number / 100, document_event_sequence, number
"""


def multiply(stage: Production, copies: int, *, poisoned_sequence: int, poison_bytes: int) -> UUID:
    """Adds `copies` documents with the events of those that exist. Gives the first, whose stream is poisoned."""
    stage.sql(_COPY, copies, poisoned_sequence, poison_bytes)
    poisoned: UUID = stage.sql("select id from documents where external_ref = 'copy-1'")[0][0]
    return poisoned
