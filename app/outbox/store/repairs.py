"""Finding streams that fail, and moving streams by hand."""

from uuid import UUID

from app.db.sql import Sql
from app.db.tx import Tx, from_row
from app.outbox.model import Stuck, Trouble

_STUCK = Sql("""
    select stream.destination, stream.document_id, stream.attempt_count, stream.last_error_code, stream.parked_at,
           stream.due_at, stream.last_sequence - stream.sent_sequence as waiting_events,
           event.id as event_id, event.event_type, event.document_event_sequence as event_sequence, event.occurred_at
      from outbox_streams stream
      join outbox_events event on (event.tenant_id, event.document_id, event.document_event_sequence)
                                  = (stream.tenant_id, stream.document_id, stream.sent_sequence + 1)
     where stream.tenant_id = :tenant and stream.attempt_count > 0
       and (stream.destination, stream.document_id) > (:after_destination, :after_document)
       and stream.destination = coalesce(cast(:destination as text), stream.destination)
       and (stream.parked_at is not null) = coalesce(cast(:parked as boolean), stream.parked_at is not null)
     order by stream.destination, stream.document_id limit :limit
""")
# A claimed stream is being tried at this moment. Making it due would give it a second sender.
_REPLAY = Sql(
    """
    with replayed as (
        update outbox_streams set parked_at = null, due_at = :now
         where tenant_id = :tenant and destination = :destination and attempt_count > 0 and claim_id is null
           and document_id = coalesce(cast(:document_id as uuid), document_id)
        returning 1
    )
    select count(*) as streams from replayed
    """
)


def _rewinding(events: str) -> Sql:
    # A sender that is at work loses its claim, and its lease is left to run out, so there are never two.
    return Sql(
        f"""
        with rewound as (
            insert into outbox_streams as stream
                   (tenant_id, destination, document_id, sent_sequence, last_sequence, due_at)
            select :tenant, :destination, document_id, min(document_event_sequence) - 1, max(document_event_sequence),
                   :now
              from outbox_events where tenant_id = :tenant and position > :after and {events}
             group by document_id
            on conflict (tenant_id, destination, document_id) do update
               set sent_sequence = least(stream.sent_sequence, excluded.sent_sequence),
                   due_at = case when stream.claim_id is null then excluded.due_at else stream.due_at end,
                   claim_id = case when stream.claim_id is not null then gen_random_uuid() end,
                   attempt_count = 0, last_error_code = null, parked_at = null
            returning 1
        )
        select count(*) as streams from rewound
        """
    )


_REWIND_ALL, _REWIND_ONE = _rewinding("true"), _rewinding("document_id = :document_id")


def stuck(
    tx: Tx, destination: str | None, state: Trouble | None, after: tuple[str, UUID] | None, limit: int
) -> list[Stuck]:
    after_destination, after_document = after or ("", UUID(int=0))
    rows = tx.rows(
        _STUCK,
        destination=destination,
        parked=state and state == "PARKED",
        after_destination=after_destination,
        after_document=after_document,
        limit=limit,
    )
    return [from_row(Stuck, row) for row in rows]


def replay(tx: Tx, destination: str, document_id: UUID | None) -> int:
    return int(tx.rows(_REPLAY, destination=destination, document_id=document_id, now=tx.now)[0].streams)


def rewind(tx: Tx, destination: str, after: int, document_id: UUID | None) -> int:
    statement = _REWIND_ONE if document_id else _REWIND_ALL
    return int(tx.rows(statement, destination=destination, after=after, document_id=document_id, now=tx.now)[0].streams)
