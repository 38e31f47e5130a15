"""Records that are stuck or contradict each other, a page at a time. Every row is ids, codes and counts.

Each statement names the tenant itself: row security shows the operator every tenant, and the workers every queue.
"""

from datetime import datetime
from uuid import UUID

from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.queries.downstream import APPROVED_EVENT

# Where the first page starts.
START = UUID(int=0)


def _paged(select: str, key: str, grouped: str = "") -> Sql:
    """The key is the row's `id`."""
    return Sql(f"{select} and {key} > :after {grouped} order by {key} limit :limit")


_RUNS = "select run.id, run.document_id from workflow_instances run where run.tenant_id = :tenant"
LIVE_RUNS = _paged(f"{_RUNS} and run.completed_at is null", "run.id")
STALLED_RUNS = _paged(
    f"""{_RUNS} and run.completed_at is null and run.state = 'IN_REVIEW' and not exists (
        select from workflow_task_snapshots task
          join workflow_step_snapshots step on (step.tenant_id, step.id) = (task.tenant_id, task.step_snapshot_id)
         where (task.tenant_id, task.workflow_instance_id) = (run.tenant_id, run.id)
           and task.state = 'ACTIONABLE' and step.state = 'ACTIVE')""",
    "run.id",
)
UNANNOUNCED_APPROVALS = _paged(
    f"""{_RUNS} and run.state = 'APPROVED' and not exists (
        select from outbox_events event
         where (event.tenant_id, event.aggregate_id) = (run.tenant_id, run.id)
           and event.aggregate_type = 'WORKFLOW' and event.event_type = '{APPROVED_EVENT}')""",
    "run.id",
)
# The rows of the view `outbox_messages` that have no `published_at`, by document.
UNPUBLISHED_EVENTS = _paged(
    """select event.document_id as id, count(*) as events, min(event.occurred_at) as since,
              coalesce(max(stream.attempt_count), 0) as attempts, max(stream.last_error_code) as error_code
         from outbox_events event
         left join outbox_streams stream
                on (stream.tenant_id, stream.destination, stream.document_id)
                   = (event.tenant_id, 'kafka', event.document_id)
        where event.tenant_id = :tenant and event.occurred_at <= :before
          and (event.position is null
               or (event.document_event_sequence > coalesce(stream.sent_sequence, 0)
                   and exists (select from outbox_destinations where destination = 'kafka')))""",
    "event.document_id",
    "group by event.document_id",
)
# QUARANTINED is a verdict. It is a finding only while it keeps a document from being submitted or approved.
UNSCANNED_FILES = _paged(
    """select file.id, file.document_id, file.scan_state, file.scan_delay, file.created_at as since
         from attachments file
         join documents document on (document.tenant_id, document.id) = (file.tenant_id, file.document_id)
        where file.tenant_id = :tenant and file.created_at <= :before
          and (file.scan_state in ('PENDING', 'ERROR')
               or (file.scan_state = 'QUARANTINED' and file.comment_id is null and file.removed_in_version_no is null
                   and document.state in ('DRAFT', 'IN_REVIEW', 'PAUSED')))""",
    "file.id",
)
TASKS_WITHOUT_DECISION = _paged(
    """select task.id, task.workflow_instance_id as workflow_id, task.state from workflow_task_snapshots task
        where task.tenant_id = :tenant and task.state in ('APPROVED', 'REJECTED') and not exists (
            select from workflow_decisions decision
             where (decision.tenant_id, decision.task_snapshot_id) = (task.tenant_id, task.id)
               and decision.decision_type in ('APPROVE', 'REJECT')
               and decision.decision_type = case task.state when 'APPROVED' then 'APPROVE' else 'REJECT' end)""",
    "task.id",
)
UNACKNOWLEDGED_APPROVALS = _paged(
    """select document.id, run.id as workflow_id, run.completed_at as since
         from documents document
         join workflow_instances run on (run.tenant_id, run.document_id) = (document.tenant_id, document.id)
        where document.tenant_id = :tenant and document.state = 'APPROVED' and run.state = 'APPROVED'
          and document.downstream_state = 'NOT_STARTED' and document.erased_at is null
          and document.document_type = any (cast(:types as text[])) and run.completed_at <= :before
          and exists (select from downstream_acknowledgements where tenant_id = :tenant)""",
    "document.id",
)
FILES = _paged("select id, document_id, object_key from attachments where tenant_id = :tenant", "id")
PARKED_STREAMS = _paged(
    """select document_id as id, destination, last_sequence - sent_sequence as events, last_error_code as error_code,
              parked_at as since
         from outbox_streams
        where tenant_id = :tenant and destination = :destination and attempt_count > 0 and parked_at is not null""",
    "document_id",
)
# Without the offset, the planner hashes all of the tenant's operations for every page.
_OF_AN_OPERATION = """exists (select from operations
                               where (tenant_id, id, kind)
                                     = (:tenant, cast(job.payload ->> 'operationId' as uuid), job.kind)
                              offset 0)"""
_JOBS = f"""select job.id, job.kind, job.state, job.last_error_code as error_code,
                   coalesce(job.finished_at, job.due_at) as since, {_OF_AN_OPERATION} as of_an_operation
              from jobs job where job.tenant_id = :tenant"""
FAILED_JOBS = _paged(f"{_JOBS} and job.state = 'FAILED'", "job.id")
OVERDUE_JOBS = _paged(
    f"{_JOBS} and job.state = 'WAITING' and job.due_at <= :before and job.kind <> all (cast(:but as text[]))", "job.id"
)

_JOB = Sql(f"{_JOBS} and job.id = :id")
_JOB_STATES = Sql("""
    select dedupe_key, state from jobs
     where tenant_id = :tenant and kind = :kind and dedupe_key = any (cast(:keys as text[]))
""")
_SCAN_WAITS = Sql("""
    select id from jobs
     where tenant_id = :tenant and kind = :kind and state = 'WAITING' and payload ->> 'attachmentId' = :id limit 1
""")
_TROUBLED_DESTINATIONS = Sql(
    "select distinct destination from outbox_streams where tenant_id = :tenant and attempt_count > 0 order by 1"
)
_REPLAYABLE = Sql("""
    select count(*) as streams, coalesce(sum(last_sequence - sent_sequence), 0) as events from outbox_streams
     where tenant_id = :tenant and destination = :destination and attempt_count > 0 and claim_id is null
       and document_id = coalesce(cast(:document_id as uuid), document_id)
""")
_KEYS_NAMED = Sql(
    "select object_key from attachments where tenant_id = :tenant and object_key = any (cast(:keys as text[]))"
)
_DOCUMENT_OF_RUN = Sql("select document_id from workflow_instances where tenant_id = :tenant and id = :id")
_DOCUMENT_OF_FILE = Sql("select document_id from attachments where tenant_id = :tenant and id = :id")


def page(tx: Tx, query: Sql, after: UUID, limit: int, before: datetime, **params: object) -> list[Row]:
    return tx.rows(query, after=after, limit=limit, before=before, **params)


def job(tx: Tx, job_id: UUID) -> Row | None:
    return tx.first(_JOB, id=job_id)


def job_states(tx: Tx, kind: str, dedupe_keys: list[str]) -> dict[str, str]:
    return {row.dedupe_key: row.state for row in tx.rows(_JOB_STATES, kind=kind, keys=dedupe_keys)}


def scan_waits(tx: Tx, kind: str, attachment_id: UUID) -> bool:
    return bool(tx.rows(_SCAN_WAITS, kind=kind, id=str(attachment_id)))


def troubled_destinations(tx: Tx) -> list[str]:
    return [row.destination for row in tx.rows(_TROUBLED_DESTINATIONS)]


def replayable(tx: Tx, destination: str, document_id: UUID | None) -> tuple[int, int]:
    """How many streams a replay would take up, and how many events wait in them."""
    (row,) = tx.rows(_REPLAYABLE, destination=destination, document_id=document_id)
    return int(row.streams), int(row.events)


def keys_named(tx: Tx, object_keys: list[str]) -> set[str]:
    return {row.object_key for row in tx.rows(_KEYS_NAMED, keys=object_keys)}


def document_of_run(tx: Tx, workflow_id: UUID) -> UUID | None:
    return next((row.document_id for row in tx.rows(_DOCUMENT_OF_RUN, id=workflow_id)), None)


def document_of_file(tx: Tx, attachment_id: UUID) -> UUID | None:
    return next((row.document_id for row in tx.rows(_DOCUMENT_OF_FILE, id=attachment_id)), None)
