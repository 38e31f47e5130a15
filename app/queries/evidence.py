"""The rows that the product acts on, for comparing with what the ledger tells. Ids come as text."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Table, Text, Uuid, any_, exists, select

from app.audit.model import SubjectType
from app.audit.tables import audit_events as events
from app.db.contents import Kind
from app.db.sql import Sql, mine, param
from app.db.tables import contents
from app.db.tx import Row, Tx
from app.directory.tables import tenants
from app.execution.tables import workflow_comments, workflow_decisions, workflow_instances, workflow_task_snapshots
from app.intake.tables import document_versions, documents


@dataclass(slots=True)
class Rows:
    """One document's, each kind by id."""

    documents: dict[str, Row] = field(default_factory=dict)
    versions: dict[str, Row] = field(default_factory=dict)
    runs: dict[str, Row] = field(default_factory=dict)
    tasks: dict[str, Row] = field(default_factory=dict)
    decisions: dict[str, Row] = field(default_factory=dict)
    comments: dict[str, Row] = field(default_factory=dict)


def _of(table: Table, owner: str, names: str) -> Sql:
    columns = (table.c[name] for name in ("id", *names.split()))
    return Sql(
        select(
            table.c[owner].cast(Text).label("owner"),
            *(each.cast(Text).label(each.name) if isinstance(each.type, Uuid) else each for each in columns),
        ).where(mine(table), table.c[owner] == any_(param("ids", ARRAY(Uuid))))
    )


_OF_DOCUMENTS = {
    "documents": _of(documents, "id", "document_type external_system external_ref state current_version_id"),
    "versions": _of(document_versions, "document_id", "version_no content_sha256 gross_amount currency"),
    "runs": _of(workflow_instances, "document_id", "state approval_mode snapshot_sha256 document_version_id"),
}
_OF_RUNS = {
    "tasks": _of(workflow_task_snapshots, "workflow_instance_id", "state assigned_membership_id required"),
    "decisions": _of(
        workflow_decisions,
        "workflow_instance_id",
        "task_snapshot_id actor_membership_id acting_for_membership_id decision_type reason_code disposition "
        "comment_id grounds_sha256 decided_at",
    ),
    "comments": _of(workflow_comments, "workflow_instance_id", "author_membership_id body_sha256"),
}
_recorded = exists().where(
    mine(events), events.c.subject_id == documents.c.id, events.c.subject_type == SubjectType.DOCUMENT.value
)
_WHETHER_RECORDED = Sql(
    select(documents.c.id, _recorded.label("recorded"))
    .where(mine(documents), documents.c.id > param("after", Uuid))
    .order_by(documents.c.id)
    .limit(param("limit", Integer))
)
_VISIBILITY = Sql(
    select(workflow_comments.c.id, workflow_comments.c.visibility).where(
        mine(workflow_comments), workflow_comments.c.workflow_instance_id == any_(param("ids", ARRAY(Uuid)))
    )
)
_SEALED = contents.c.key_id.is_not(None)
_STORED = select(contents.c.id.cast(Text).label("id"), _SEALED.label("sealed"), contents.c.body)
_BODIES = Sql(_STORED.where(mine(contents), contents.c.id == any_(param("ids", ARRAY(Uuid)))))
_EXAMINED = (Kind.AUDIT_FACTS, Kind.VERSION, Kind.SNAPSHOT, Kind.GROUNDS, Kind.COMMENT)
_OTHER_BODIES = Sql(
    _STORED.add_columns(contents.c.kind, contents.c.document_id.cast(Text).label("document_id")).where(
        mine(contents),
        contents.c.document_id == any_(param("ids", ARRAY(Uuid))),
        contents.c.kind.not_in([kind.value for kind in _EXAMINED]),
    )
)
_FIRST_SEALED = [
    Sql(
        select(events.c.id)
        .where(mine(events), placed, exists().where(mine(contents), contents.c.id == events.c.id, _SEALED))
        .order_by(order)
        .limit(1)
    )
    for placed, order in (
        (events.c.sequence_no.is_not(None), events.c.sequence_no),
        (events.c.sequence_no.is_(None), events.c.arrival_no),
    )
]
_TENANTS = Sql(select(tenants.c.slug, tenants.c.id).order_by(tenants.c.slug))


def rows_of(tx: Tx, document_ids: list[UUID]) -> dict[str, Rows]:
    found: dict[str, Rows] = defaultdict(Rows)
    for kind, rows in [(kind, tx.ask(sql, ids=document_ids)) for kind, sql in _OF_DOCUMENTS.items()]:
        for row in rows.get():
            getattr(found[row.owner], kind)[row.id] = row
    of_run = {run_id: rows for rows in found.values() for run_id in rows.runs}
    for kind, rows in [(kind, tx.ask(sql, ids=_array(of_run))) for kind, sql in _OF_RUNS.items()]:
        for row in rows.get():
            getattr(of_run[row.owner], kind)[row.id] = row
    return found


def bodies(tx: Tx, ids: list[str]) -> list[Row]:
    """As they are stored: each `id`, `body`, and whether it is `sealed`."""
    return tx.rows(_BODIES, ids=_array(ids)) if ids else []


def other_bodies(tx: Tx, document_ids: list[UUID]) -> list[Row]:
    """Those of the documents that no entry holds a digest of, also with `kind` and `document_id`."""
    return tx.rows(_OTHER_BODIES, ids=document_ids)


def first_sealed_entry(tx: Tx) -> UUID | None:
    """The earliest entry whose facts are encrypted."""
    return next((row.id for sql in _FIRST_SEALED if (row := tx.first(sql))), None)


def _array(ids: Iterable[str]) -> str:
    """The driver takes longer to write a list of hundreds than the server takes to find them."""
    return f"{{{','.join(ids)}}}"


def documents_after(tx: Tx, after: UUID, limit: int) -> list[tuple[UUID, bool]]:
    """Each with whether the ledger has any entry on it."""
    return [tuple(row) for row in tx.rows(_WHETHER_RECORDED, after=after, limit=limit)]


def visibility_of_comments(tx: Tx, workflow_ids: list[str]) -> dict[str, str]:
    return {str(row.id): row.visibility for row in tx.rows(_VISIBILITY, ids=workflow_ids)}


def all_tenants(tx: Tx) -> dict[str, UUID]:
    """By slug. The API's login sees none."""
    return {row.slug: row.id for row in tx.rows(_TENANTS)}
