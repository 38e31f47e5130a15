"""Turning one day of documents into many, by SQL. Each copy is a day older than the next."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import psycopg

from app.db import contents, secrets
from app.db.database import Database
from app.db.idempotency import KEPT_FOR
from app.db.sql import Sql
from app.db.tx import Tx
from benchmarks.growth.company import MARK
from benchmarks.production import Production

FIRST_DAY = 1000
Connection = psycopg.Connection[Any]

# A copy shares these ids with its original, and gets its own for all others.
_SHARED = ("tenant_id", "key_id", "membership_id", "template_version_id", "rule_version_id")
_TABLES = """
    select attrelid::regclass::text, array_agg(attname::text order by attnum),
           array_agg(atttypid::regtype::text order by attnum)
      from pg_attribute join pg_class c on c.oid = attrelid
     where relkind = 'r' and relnamespace = 'public'::regnamespace
       and attnum > 0 and not attisdropped and attidentity = '' and attgenerated = ''
     group by 1
    having attrelid::regclass::text in ('documents', 'jobs')
        or bool_or(attname in ('document_id', 'workflow_instance_id'))
     order by 1
"""
# The first 32 bits of a UUIDv7 are its time, to about a minute.
_DAYS = """
    create temp table days as
    select no::bigint, age, make_interval(secs => age * 86400) as ago, (%s + no)::text as mark, no * 0.01 as more,
           lpad(to_hex((extract(epoch from now()) - age * 86400)::bigint * 1000 / 65536), 8, '0') as prefix
      from generate_series(0, %s - 1) no, lateral (select %s - no as age) a
"""
_MARKED = f"replace(s.{{}}, '{MARK}', mark)"
_SPECIAL = {
    "audit_events.sequence_no": "s.sequence_no + no * (select max(sequence_no) from original)",
    "outbox_events.position": "s.position + no * (select max(position) from original)",
    "documents.external_ref": _MARKED.format("external_ref"),
    "document_purchases.number_key": _MARKED.format("number_key"),
    "document_purchases.number_parts": _MARKED.format("number_parts"),
    "document_purchases.amount": "s.amount + more",
    "document_versions.gross_amount": "s.gross_amount + more",
    "document_search_terms.term": f"""
        case split_part(s.term, ':', 1)
            when 'issued' then 'issued:' || substr(s.term, 8)::date - age
            when 'due' then 'due:' || substr(s.term, 5)::date - age
            when 'amount' then 'amount:' || lpad((substr(s.term, 8)::numeric + more)::text, 21, '0')
            else {_MARKED.format("term")}
        end""",
    "document_summaries.body": f"""
        (select convert_to(rpad(replace((j || jsonb_build_object(
                    'issueDate', (j->>'issueDate')::date - age, 'dueDate', (j->>'dueDate')::date - age,
                    'grossAmount', ((j->>'grossAmount')::numeric + more)::text
                ))::text, '{MARK}', mark), length(s.body)), 'utf8')
           from (select convert_from(s.body, 'utf8')::jsonb as j offset 0) parsed)""",
    # To save a sixth of the disk. No measured request reads these.
    "contents.body": "case when s.kind = 'GROUNDS' and age > 30 then '{}' else s.body end",
    "outbox_events.payload": "case when age > 30 then '{}' else s.payload end",
    "idempotency_keys.key_sha256": "sha256(s.key_sha256 || int8send(no))",
    "jobs.dedupe_key": "prefix || substr(s.dedupe_key, 9)",
}
_OF_DOCUMENTS = {"jobs": "payload ? 'documentId'"}
# What pruning leaves.
_KEPT = {
    "idempotency_keys": f"age <= {KEPT_FOR.days}",
    "jobs": "age <= 7 or s.state = 'WAITING'",
    "notifications": "age <= 30",
}
_BODIES = {"contents": ("id", contents.PURPOSE), "document_summaries": ("document_id", "summary")}


def decrypt(stage: Production, master_key: str) -> None:
    """A sealed body opens under its own id alone, so copies are made of clear ones, padded to the same size."""

    def opened(tx: Tx, table: str) -> Iterator[tuple[bytes, object]]:
        key, purpose = _BODIES[table]
        for owner, sealed in tx.rows(Sql(f"select {key}, body from {table} where document_id is not null")):
            yield secrets.unseal(tx, f"{purpose}:{owner}", sealed).ljust(len(sealed)), owner

    ((tenant,),) = stage.sql("select id from tenants")
    with closing(Database(stage.logins.app, master_keys=[bytes.fromhex(master_key)])) as database:
        bodies = database.run(tenant, lambda tx: {table: list(opened(tx, table)) for table in _BODIES})
    with psycopg.connect(stage.postgres.url) as connection:
        connection.execute("set session_replication_role = replica")
        for table, (key, _) in _BODIES.items():
            update = f"update {table} set key_id = null, body = %s where tenant_id = '{tenant}' and {key} = %s"
            connection.cursor().executemany(update, bodies[table])


def multiply(url: str, days: int) -> None:
    """Replace the documents with their copies. With `wal_level = minimal`, none of it is logged."""
    with psycopg.connect(url, autocommit=True) as connection:
        # Turns off the triggers, and with them the foreign keys.
        connection.execute("set session_replication_role = replica; set maintenance_work_mem = '1500MB'")
        connection.execute("set max_parallel_maintenance_workers = 0; set work_mem = '256MB'; set jit = off")
        connection.execute(_DAYS, [FIRST_DAY, days, days])
        tables = {name: dict(zip(*columns, strict=True)) for name, *columns in connection.execute(_TABLES)}
        with connection.transaction():
            for table in tables:
                connection.execute(f"create temp table kept_{table} as table {table}")
            connection.execute(f"truncate {', '.join(tables)} cascade")
            # REINDEX brings them back.
            pause = "update pg_index set indisready = false, indisvalid = false where indrelid = any(%s::regclass[])"
            connection.execute(pause, [list(tables)])
            for table, columns in tables.items():
                _timed(f"{table}: rows", connection, _copying(table, columns))
        for table in tables:
            _timed(f"{table}: vacuum", connection, f"vacuum {table}")
            _timed(f"{table}: indexes", connection, f"reindex table {table}")
        connection.execute("analyze")


def _copying(table: str, columns: dict[str, str]) -> str:
    own = _OF_DOCUMENTS.get(table, "document_id is not null" if "document_id" in columns else "true")
    ids = [name for name, kind in columns.items() if kind == "uuid" and not name.endswith(_SHARED)]

    def value(name: str, kind: str) -> str:
        usual = {"timestamp with time zone": f"s.{name} - ago", "date": f"s.{name} - age"}.get(kind, f"s.{name}")
        return _SPECIAL.get(f"{table}.{name}", f"(prefix || s.{name}_rest)::uuid" if name in ids else usual)

    names, rests = ", ".join(columns), "".join(f", substr({name}::text, 9) as {name}_rest" for name in ids)
    return f"""
        insert into {table} ({names}) select {names} from kept_{table} where not ({own});
        with original as materialized (select *{rests} from kept_{table} where {own})
        insert into {table} ({names})
        select copy.* from days, lateral (
            select {", ".join(value(*column) for column in columns.items())}
              from original s where {_KEPT.get(table, "true")} offset 0
        ) copy
    """


def _timed(what: str, connection: Connection, statement: str) -> None:
    started = time.monotonic()
    connection.execute(statement)
    if (seconds := time.monotonic() - started) > 5:
        print(f"  {what}, {seconds:.0f} s", flush=True)
