from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from uuid import UUID

from app.db.sql import Sql, as_json
from app.db.tx import Tx, Values
from app.outbox.model import Claim, Outgoing
from app.outbox.tables import outbox_destinations

_EARLIEST = "select tenant_id, due_at from outbox_streams where destination = :destination and due_at is not null"
# One index probe per tenant that has anything to send, however long its backlog is.
_DUE_TENANTS = Sql(f"""
    with recursive pending as (
        ({_EARLIEST} order by tenant_id, due_at limit 1)
        union all
        select next.*
          from pending, lateral ({_EARLIEST} and tenant_id > pending.tenant_id order by tenant_id, due_at limit 1) next
    )
    select tenant_id from pending
     where due_at <= :now and not (select held from outbox_feeds feed where feed.tenant_id = pending.tenant_id)
     -- By age, tenants with an old backlog would keep every place.
     order by random() limit :tenants
""")
_CLAIM = Sql(
    """
    with claimed as (
        update outbox_streams set claim_id = :claim_id, due_at = :until
         where ctid = any (array(
            select due.ctid
              from unnest(cast(:tenant_ids as uuid[])) chosen (id),
                   lateral (select ctid from outbox_streams
                             where destination = :destination and tenant_id = chosen.id and due_at <= :now
                             order by due_at limit :share for no key update skip locked) due
         ))
        returning tenant_id, document_id, sent_sequence, last_sequence, attempt_count, last_error_code,
                  (select stream_epoch from outbox_feeds feed where feed.tenant_id = outbox_streams.tenant_id) as epoch
    )
    select claimed.tenant_id, claimed.document_id, claimed.sent_sequence, claimed.attempt_count,
           claimed.last_error_code,
           event.id, event.event_type, event.document_event_sequence, event.occurred_at, event.traceparent,
           cast(event.payload || jsonb_build_object('streamEpoch', claimed.epoch) as text) as body
      from claimed,
           lateral (select * from outbox_events
                     where tenant_id = claimed.tenant_id and document_id = claimed.document_id
                       and document_event_sequence between claimed.sent_sequence + 1 and claimed.last_sequence
                     order by document_event_sequence limit :depth) event
     order by claimed.tenant_id, claimed.document_id, event.document_event_sequence
    """
)
# Every row exists, so this never inserts. As an UPDATE with a join it is planned as a scan of all streams.
_SETTLE = Sql(
    """
    insert into outbox_streams as stream
           (tenant_id, destination, document_id, last_sequence, sent_sequence, sent_at, due_at, attempt_count,
            last_error_code, parked_at)
    select tenant_id, destination, document_id, sent_sequence, sent_sequence, sent_at, due_at, attempt_count,
           last_error_code, parked_at
      from json_populate_recordset(null::outbox_streams, cast(:rows as json)) outcome,
           lateral (select from outbox_streams
                     where (tenant_id, destination, document_id, claim_id)
                           = (outcome.tenant_id, outcome.destination, outcome.document_id, outcome.claim_id)
                       for no key update) still_held
    on conflict (tenant_id, destination, document_id) do update
       set sent_sequence = excluded.sent_sequence,
           sent_at = coalesce(excluded.sent_at, stream.sent_at),
           -- The sequencer may have added events since the claim.
           due_at = case when excluded.sent_sequence < stream.last_sequence then excluded.due_at end,
           claim_id = null,
           attempt_count = excluded.attempt_count,
           last_error_code = case when excluded.attempt_count > 0
                                  then coalesce(excluded.last_error_code, stream.last_error_code) end,
           parked_at = excluded.parked_at
    returning document_id
    """
)


def register(tx: Tx, destination: str) -> None:
    row = {"destination": destination, "first_served_at": tx.now}
    tx.insert(outbox_destinations, row, on_conflict="on conflict do nothing")


def due_tenants(tx: Tx, destination: str, most: int) -> list[UUID]:
    return [row.tenant_id for row in tx.rows(_DUE_TENANTS, destination=destination, now=tx.now, tenants=most)]


def claim(
    tx: Tx, claim_id: UUID, destination: str, tenant_ids: list[UUID], *, share: int, depth: int, until: datetime
) -> list[Claim]:
    """Lease up to `share` streams of each tenant, with up to `depth` events of each."""
    rows = tx.rows(
        _CLAIM,
        claim_id=claim_id,
        destination=destination,
        tenant_ids=tenant_ids,
        share=share,
        depth=depth,
        now=tx.now,
        until=until,
    )
    claims = []
    for stream, of_stream in groupby(
        rows, lambda r: (r.tenant_id, r.document_id, r.sent_sequence, r.attempt_count, r.last_error_code)
    ):
        events = tuple(
            Outgoing(r.id, r.event_type, r.document_event_sequence, r.occurred_at, r.traceparent, r.body.encode())
            for r in of_stream
        )
        claims.append(Claim(claim_id, destination, *stream, events))
    return claims


def settle(tx: Tx, outcomes: Sequence[Values]) -> set[UUID]:
    """Write each outcome whose claim still holds its stream, and give those streams' documents."""
    # Locked in the sequencer's order, or the two would deadlock.
    rows = as_json(sorted(outcomes, key=lambda row: (row["tenant_id"], row["destination"], row["document_id"])))
    return {row.document_id for row in tx.rows(_SETTLE, rows=rows)}
