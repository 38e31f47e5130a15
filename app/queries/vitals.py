"""The figures behind the gauges. They need a worker's login, and name no tenant, document or person."""

from app.db.sql import Sql
from app.db.tx import Row, Tx

# The age is that of the 100 streams that each destination of each tenant has had due longest. Looking up the next
# event of every stream would take longest in an outage, when the figure is needed.
# A held feed is left out: an alert that only resuming can end would press the operator to resume too early.
_STREAMS = Sql("""
    with served (tenant_id, destination) as (
        select tenant_id, destination
          from outbox_feeds, (select destination from outbox_destinations union select 'notifications') own
        union all
        select tenant_id, destination from outbox_subscriptions where not paused
    )
    select destination,
           (select count(*) from outbox_streams stream
             where (stream.destination, stream.tenant_id) = (served.destination, served.tenant_id)
               and due_at is not null) as waiting,
           (select min((select occurred_at from outbox_events event
                         where (event.tenant_id, event.document_id, event.document_event_sequence)
                               = (served.tenant_id, due.document_id, due.sent_sequence + 1)))
              from (select document_id, sent_sequence from outbox_streams stream
                     where (stream.destination, stream.tenant_id) = (served.destination, served.tenant_id)
                       and due_at is not null
                     order by due_at limit 100) due) as oldest
      from served join outbox_feeds feed using (tenant_id) where not feed.held
""")
_FAILING = Sql("""
    select destination, parked_at is not null as parked, count(*) as streams
      from outbox_streams where attempt_count > 0 group by 1, 2
""")
_FEEDS = Sql("""
    select count(*) filter (where held) as held,
           min((select occurred_at from outbox_events event where event.tenant_id = feed.tenant_id and position is null
                 order by arrival_no limit 1)) filter (where not held) as oldest
      from outbox_feeds feed
""")
_JOBS = Sql("""
    with recursive kinds as (
        (select kind from jobs where state = 'WAITING' order by kind limit 1)
        union all
        select next.kind
          from kinds, lateral (select kind from jobs where state = 'WAITING' and kind > kinds.kind
                                order by kind limit 1) next
    )
    select kind, due.*
      from kinds, lateral (select count(*) as jobs, min(due_at) as oldest from jobs
                            where state = 'WAITING' and kind = kinds.kind and due_at <= :now) due
""")
# A scan that meets an outage is postponed, so it is old without ever being overdue.
_OLDEST_JOB = Sql("select min(created_at) as oldest from jobs where state = 'WAITING' and kind = :kind")
# A wait for a row is a wait for a transaction, whose lock names no database.
_LOCKS = Sql("""
    select count(*) as waiting, coalesce(extract(epoch from clock_timestamp() - min(waitstart)), 0) as seconds
      from pg_locks join pg_stat_activity using (pid)
     where not granted and datname = current_database()
""")
_RESTORE_TEST = Sql("""
    select finished_at - started_at as took from recovery_runs
     where tenant_id = :tenant and kind = 'RESTORE_TEST' and succeeded order by finished_at desc limit 1
""")
_SIZE = Sql("select pg_database_size(current_database()) as bytes")
_TENANTS = Sql("select id from tenants where status = 'ACTIVE'")

_TASKS = Sql("""
    select count(*) as open, count(*) filter (where sort_at < :now) as overdue, min(actionable_from) as oldest
      from workflow_task_snapshots where tenant_id = :tenant and state = 'ACTIONABLE'
""")
_OVERRIDES = Sql("""
    select count(*) as waiting, min(applied_at) as oldest
      from workflow_overrides where tenant_id = :tenant and state = 'AWAITING_REVIEW'
""")
_WITHHELD = Sql("""
    select scan_state, count(*) as files from attachments
     where tenant_id = :tenant and scan_state in ('INFECTED', 'QUARANTINED', 'ERROR') group by 1
""")
_UNACKNOWLEDGED = Sql("""
    select count(*) as waiting,
           min((select max(completed_at) from workflow_instances run
                 where (run.tenant_id, run.document_id) = (document.tenant_id, document.id))) as oldest
      from documents document
     where tenant_id = :tenant and state = 'APPROVED' and downstream_state = 'NOT_STARTED'
       and document_type = any (cast(:types as text[])) and erased_at is null
""")


def streams(tx: Tx) -> list[Row]:
    """Kafka's streams count only once a relay has served them: without one they wait for ever, by design."""
    return tx.rows(_STREAMS)


def failing_streams(tx: Tx) -> list[Row]:
    return tx.rows(_FAILING)


def feeds(tx: Tx) -> Row:
    return tx.first(_FEEDS)


def due_jobs(tx: Tx) -> list[Row]:
    return tx.rows(_JOBS, now=tx.now)


def oldest_job(tx: Tx, kind: str) -> Row:
    return tx.first(_OLDEST_JOB, kind=kind)


def lock_waits(tx: Tx) -> Row:
    return tx.first(_LOCKS)


def latest_restore_test(tx: Tx) -> Row | None:
    return tx.first(_RESTORE_TEST)


def size(tx: Tx) -> Row:
    return tx.first(_SIZE)


def active_tenants(tx: Tx) -> list[Row]:
    return tx.rows(_TENANTS)


def of_tenant(tx: Tx, acknowledged_types: list[str]) -> tuple[Row, Row, Row, list[Row]]:
    """Its tasks, overrides, unacknowledged approvals and withheld files, in one round trip."""
    tasks, overrides = tx.ask_first(_TASKS, now=tx.now), tx.ask_first(_OVERRIDES)
    approvals, files = tx.ask_first(_UNACKNOWLEDGED, types=acknowledged_types), tx.ask(_WITHHELD)
    return tasks.get(), overrides.get(), approvals.get(), files.get()
