"""The audit search."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from uuid import UUID

from app.db import contents
from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.directory.service import current as directory
from app.kernel.canonical import Json, labelled
from app.queries.reports import ledger
from app.queries.reports.filters import EntryFilters, Period
from app.queries.reports.model import AuditEntry
from app.queries.reports.source import EXTERNAL_REF, Candidates, Found, Key, Source, size_of

# Positions for one statement. A filter without an index would otherwise outlast its timeout in a long ledger.
STRETCH = 100_000

_DOCUMENT_OF_RUN = Sql("select document_id from workflow_instances where tenant_id = :tenant and id = :id")
# `offset 0`, or the planner would walk the whole ledger in order of position, hoping to meet them early.
_OF_DOCUMENT = """(
    select * from audit_events where tenant_id = :tenant and subject_id = :document_id and subject_type = 'DOCUMENT'
    union all
    select * from audit_events where tenant_id = :tenant and document_id = :document_id and subject_type = 'ACCESS'
    offset 0
)"""


def for_the_cleared(clearances: Sequence[str], **details: Any) -> Json:
    """Facts for an entry that belongs to no document, but tells of restricted ones: their ids, say, or their number."""
    return {"details": details, "detailsNeed": sorted(clearances)}


@lru_cache(maxsize=512)
def _statement(columns: tuple[str, ...], newest_first: bool) -> Sql:
    """One statement for each shape of search, so that each gets a plan that fits it."""
    return Sql(f"""
        select e.sequence_no as key, e.id, e.occurred_at, e.action, e.actor_membership_id, e.document_id,
               e.workflow_instance_id, e.target_type, e.target_id, e.channel, e.request_id, e.subject_type, e.chain_no,
               e.event_hash, {EXTERNAL_REF}, d.clearance, {size_of("e.id")} as size
          from {_OF_DOCUMENT if "document_id" in columns else "audit_events"} e {ledger.ITS_DOCUMENT}
         where e.tenant_id = :tenant and e.sequence_no between :first and :last and {ledger.ENTRY_IN_REACH}
               {" ".join(f"and e.{column} = :{column}" for column in columns)}
         order by e.sequence_no {"desc" if newest_first else ""} limit :limit
    """)


class Entries(Source[EntryFilters]):
    """The ledger's entries, with their facts."""

    name = "audit"
    filters_model = EntryFilters
    item_model = AuditEntry
    reads_ledger = True

    def prepare(self, tx: Tx) -> None:
        wanted, document_id = self.filters, self.filters.document_id
        if wanted.workflow_id and not document_id:
            run = tx.first(_DOCUMENT_OF_RUN, id=wanted.workflow_id)
            document_id = run.document_id if run else UUID(int=0)
        equal = {
            "actor_membership_id": wanted.actor_ref and directory.roster(tx).members[wanted.actor_ref].membership_id,
            "document_id": document_id,
            "workflow_instance_id": wanted.workflow_id,
            "subject_type": wanted.chain,
            **{name: getattr(wanted, name) for name in ("action", "request_id", "target_type", "target_id", "channel")},
        }
        equal = {column: value for column, value in equal.items() if value is not None}
        self.given |= equal
        self._newest_first = wanted.order == "NEWEST_FIRST"
        self.statement = _statement(tuple(equal), self._newest_first)
        pinpointed = document_id or wanted.request_id
        self._first, self._last = ledger.positions(tx, Period() if pinpointed else wanted)
        self._stretch = self._last + 1 if pinpointed else STRETCH

    def candidates(self, tx: Tx, after: Key | None, limit: int) -> Candidates:
        if self._newest_first:
            last = self._last if after is None else int(after) - 1
            first = max(self._first, last - self._stretch + 1)
            end = first if first > self._first else None
        else:
            first = self._first if after is None else int(after) + 1
            last = min(self._last, first + self._stretch - 1)
            end = last if last < self._last else None
        return Candidates.up_to(limit, tx.rows(self.statement, first=first, last=last, limit=limit, **self.given), end)

    def read(self, tx: Tx, rows: Sequence[Row]) -> Iterator[Found]:
        bodies, members = contents.ask(tx, [row.id for row in rows]).get(), directory.roster(tx).by_id
        for row in rows:
            body = bodies.get(row.id, {})
            facts, needs = body.get("facts"), [row.clearance] if row.clearance else []
            if facts and (guarded := facts.get("detailsNeed")):
                if set(guarded) <= set(self.reach.clearances):
                    needs += guarded
                else:
                    del facts["details"]
            entry = AuditEntry(
                position=row.key,
                occurred_at=row.occurred_at,
                action=row.action,
                actor_ref=row.actor_membership_id and members[row.actor_membership_id].ref,
                actor_name=(body.get("actor") or {}).get("displayName"),
                document_id=row.document_id,
                external_ref=row.external_ref,
                workflow_id=row.workflow_instance_id,
                target_type=row.target_type,
                target_id=row.target_id,
                channel=row.channel,
                request_id=row.request_id,
                address=body.get("address"),
                user_agent=body.get("userAgent"),
                facts=facts,
                entry_id=row.id,
                chain=row.subject_type,
                chain_no=row.chain_no,
                hash=labelled(row.event_hash),
            )
            yield Found(row.key, entry, row.document_id, needs)
