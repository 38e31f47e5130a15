"""The runs that inboxes have shown lately, kept because people come back to much the same page.

Whatever changes what an inbox shows of a run commits with an entry in the document's audit chain. So a copy is used
only while the chain ends in the hash that it was read at. Who may see or decide it is judged anew each time, and no
command reads from here. Requests share a copy, so none may change it.
"""

from collections import OrderedDict
from collections.abc import Sequence
from threading import Lock
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Label, select

from app.audit.model import SubjectType
from app.audit.tables import audit_events as events
from app.db.sql import mine
from app.db.tx import Row, Tx
from app.execution.model import Run
from app.execution.service import runs

# Of sealed snapshots, which is some 200 ordinary runs. In memory they take about twelve times as much.
MOST_BYTES = 1_000_000


def chain_end(document_id: ColumnElement[Any]) -> Label[bytes]:
    chain = select(events.c.event_hash).where(mine(events), events.c.subject_type == SubjectType.DOCUMENT.value)
    return (
        chain.where(events.c.subject_id == document_id).order_by(events.c.chain_no.desc()).limit(1).label("chain_end")
    )


class RecentRuns:
    def __init__(self) -> None:
        self._copies: OrderedDict[tuple[UUID, UUID], tuple[bytes, Run]] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()

    def load(self, tx: Tx, rows: Sequence[Row]) -> list[Run]:
        """The run of each row, which has `workflow_instance_id`, `document_id` and `chain_end`."""
        with self._lock:
            kept = [self._current(tx, row) for row in rows]
        missing = [row for row, run in zip(rows, kept, strict=True) if run is None]
        loaded = runs.load(tx, {row.workflow_instance_id: row.document_id for row in missing}) if missing else {}
        # In any other transaction, a run could be newer than the hash that was read before it.
        if tx.is_snapshot:
            with self._lock:
                for row in missing:
                    self._keep(tx, row, loaded[row.workflow_instance_id])
        return [run or loaded[row.workflow_instance_id] for row, run in zip(rows, kept, strict=True)]

    def _current(self, tx: Tx, row: Row) -> Run | None:
        key = tx.tenant_id, row.workflow_instance_id
        if (copy := self._copies.get(key)) is None or copy[0] != row.chain_end:
            return None
        self._copies.move_to_end(key)
        return copy[1]

    def _keep(self, tx: Tx, row: Row, run: Run) -> None:
        key = tx.tenant_id, row.workflow_instance_id
        self._drop(key)
        # A payslip stays in memory no longer than its request.
        if run.sealed and not run.document.clearance:
            self._copies[key] = row.chain_end, run
            self._bytes += len(run.sealed)
        while self._bytes > MOST_BYTES:
            self._drop(next(iter(self._copies)))

    def _drop(self, key: tuple[UUID, UUID]) -> None:
        if copy := self._copies.pop(key, None):
            self._bytes -= len(copy[1].sealed or b"")
