"""Documents with their drafts, versions, participants and listings."""

from collections import defaultdict
from dataclasses import fields
from datetime import datetime
from uuid import UUID

from pydantic_core import from_json, to_json
from sqlalchemy import ARRAY, Text, Uuid, any_, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from app.authz.model import Relation
from app.db import contents, secrets
from app.db.sql import TENANT, Sql, mine, param
from app.db.tx import Later, Row, Tx
from app.intake.model import Document, Draft, RoutingRefusal, Version
from app.intake.rules import blinding, search
from app.intake.tables import case_number_counters as counters
from app.intake.tables import document_drafts as drafts
from app.intake.tables import document_participants as participants
from app.intake.tables import document_search_terms as search_terms
from app.intake.tables import document_summaries as summaries
from app.intake.tables import document_versions as versions
from app.intake.tables import documents
from app.kernel.canonical import Json
from app.policy.model.content import Content

_COLUMNS = [field.name for field in fields(Document) if field.name != "participants"]
_IDS = any_(param("ids", ARRAY(Uuid)))
_BY_IDS = select(documents).where(mine(documents), documents.c.id == _IDS).order_by(documents.c.id)
_READ = Sql(_BY_IDS)
_CREATED = Sql(select(func.count().label("created")).where(mine(documents), documents.c.created_at >= param("since")))
# NO KEY, so that a worker adding a row that refers to the document does not wait for a command.
_LOCK = Sql(_BY_IDS.with_for_update(key_share=True), locks=True)
_PARTICIPANTS = Sql(select(participants).where(mine(participants), participants.c.document_id == _IDS))
_BY_EXTERNAL_REF = Sql(
    select(documents.c.id)
    .where(mine(documents, "external_system"), documents.c.external_ref == any_(param("refs", ARRAY(Text))))
    .where(documents.c.state != "DELETED")
)
_DRAFTS = Sql(select(drafts).where(mine(drafts), drafts.c.document_id == _IDS))
_DROP_DRAFT = Sql(delete(drafts).where(mine(drafts, "document_id")))
_SUMMARIES = Sql(select(summaries).where(mine(summaries), summaries.c.document_id == _IDS))
_DROP_SUMMARY = Sql(delete(summaries).where(mine(summaries, "document_id")))
_DROP_TERMS = Sql(delete(search_terms).where(mine(search_terms, "document_id")))
_VERSION = Sql(select(versions).where(mine(versions, "document_id", "version_no")))
_NEXT_CASE_NUMBER = Sql(
    insert(counters)
    .values(tenant_id=TENANT, legal_entity_ref=param("entity"), year=param("of_year"), last_number=1)
    .on_conflict_do_update(constraint=counters.primary_key, set_={"last_number": counters.c.last_number + 1})
    .returning(counters.c.last_number)
)


def ask_documents(tx: Tx, ids: list[UUID], *, lock: bool) -> Later[dict[UUID, Document]]:
    rows, parts = tx.ask(_LOCK if lock else _READ, ids=ids), tx.ask(_PARTICIPANTS, ids=ids)

    def assemble() -> dict[UUID, Document]:
        found: dict[UUID, dict[UUID, frozenset[Relation]]] = defaultdict(dict)
        for part in parts.get():
            known = found[part.document_id]
            known[part.membership_id] = known.get(part.membership_id, frozenset()) | {Relation(part.relation)}
        return {
            row.id: Document(**{name: getattr(row, name) for name in _COLUMNS}, participants=found[row.id])
            for row in rows.get()
        }

    return Later(assemble)


def id_by_external_ref(tx: Tx, external_system: str, external_ref: str) -> UUID | None:
    """Also an erased one, or a source that sends old documents again could get them paid twice."""
    erased = [blinding.erased_ref(key, external_system, external_ref) for key in secrets.every_key(tx)]
    row = tx.first(_BY_EXTERNAL_REF, external_system=external_system, refs=[external_ref, *erased])
    return row.id if row else None


def save(tx: Tx, before: Document | None, after: Document) -> None:
    values = {name: getattr(after, name) for name in _COLUMNS}
    if before is None:
        tx.insert(documents, values)
    elif changed := {name: value for name, value in values.items() if value != getattr(before, name)}:
        tx.update(documents, id=after.id, **changed)
    for member_id, relations in after.participants.items():
        for relation in relations - before.relations(member_id) if before else relations:
            tx.append(participants, {"document_id": after.id, "membership_id": member_id, "relation": relation})


def ask_drafts(tx: Tx, ids: list[UUID]) -> Later[dict[UUID, Draft]]:
    return tx.ask(_DRAFTS, ids=ids).map(lambda rows: {row.document_id: _draft(tx, row) for row in rows})


def _draft(tx: Tx, row: Row) -> Draft:
    body = from_json(secrets.opened(tx, f"draft:{row.document_id}", row.key_id, row.body))
    refusal = row.refusal_code and RoutingRefusal(
        row.refusal_code,
        body["refusal"]["detail"],
        body["refusal"]["facts"],
        row.refused_at,
        row.refused_for_membership_id,
    )
    return Draft(row.version_id, Content.model_validate(body["content"]), refusal)


def save_draft(tx: Tx, document_id: UUID, draft: Draft) -> None:
    refusal = draft.refusal
    body = {
        "content": draft.content.to_json(),
        "refusal": refusal and {"detail": refusal.detail, "facts": refusal.facts},
    }
    tx.upsert(
        drafts,
        {
            "document_id": document_id,
            "version_id": draft.version_id,
            **secrets.columns(tx, f"draft:{document_id}", to_json(body)),
            "updated_at": tx.now,
            "refusal_code": refusal and refusal.code,
            "refused_at": refusal and refusal.refused_at,
            "refused_for_membership_id": refusal and refusal.submitter_id,
        },
    )


def drop_draft(tx: Tx, document_id: UUID) -> None:
    tx.stage(_DROP_DRAFT, document_id=document_id)


def save_listing(tx: Tx, document: Document, content: Content, *, new: bool = False) -> None:
    """Keep what lists show and searches find in step with the newest content."""
    if not new:
        tx.stage(_DROP_TERMS, document_id=document.id)
    found = search.terms(document, content)
    if document.clearance:
        found = blinding.stored(secrets.current_key(tx), found)
    tx.insert(search_terms, *({"document_id": document.id, "term": term} for term in found))
    summary = secrets.columns(tx, f"summary:{document.id}", to_json(search.summary(content).to_json()))
    tx.upsert(summaries, {"document_id": document.id, **summary})


def drop_listing(tx: Tx, document_id: UUID) -> None:
    tx.stage(_DROP_TERMS, document_id=document_id)
    tx.stage(_DROP_SUMMARY, document_id=document_id)


def ask_summaries(tx: Tx, ids: list[UUID]) -> Later[dict[UUID, search.Summary]]:
    def summary(row: Row) -> search.Summary:
        return search.Summary.model_validate_json(
            secrets.opened(tx, f"summary:{row.document_id}", row.key_id, row.body)
        )

    return tx.ask(_SUMMARIES, ids=ids).map(lambda rows: {row.document_id: summary(row) for row in rows})


def add_version(tx: Tx, document: Document, version: Version) -> None:
    """`document` is as it stood before this version."""
    assert version.content is not None
    assert version.sealed is not None
    gross = None if document.clearance else version.content.gross_amount
    contents.put(tx, version.id, contents.Kind.VERSION, document.id, version.sealed)
    tx.insert(
        versions,
        {
            "id": version.id,
            "document_id": document.id,
            "version_no": version.version_no,
            "schema_version": version.schema_version,
            "legal_entity_ref": version.content.legal_entity_ref,
            "currency": None if gross is None else version.content.currency,
            "gross_amount": gross,
            "content_sha256": version.content_sha256,
            "sealed_at": version.sealed_at,
            "sealed_by_membership_id": version.sealed_by_membership_id,
            "supersedes_version_id": document.current_version_id,
        },
    )


def find_version(tx: Tx, document_id: UUID, version_no: int) -> Version | None:
    row = tx.first(_VERSION, document_id=document_id, version_no=version_no)
    if row is None:
        return None
    sealed = contents.ask_bodies(tx, [row.id]).get().get(row.id)
    content = Content.model_validate(from_json(sealed)["content"]) if sealed else None
    return Version(
        row.id,
        row.version_no,
        row.schema_version,
        row.content_sha256,
        row.sealed_at,
        row.sealed_by_membership_id,
        sealed,
        content,
    )


def save_origin(tx: Tx, document_id: UUID, origin: Json) -> None:
    contents.put(tx, document_id, contents.Kind.ORIGIN, document_id, contents.salted(origin))


def origin_of(tx: Tx, document_id: UUID) -> Json:
    return contents.ask(tx, [document_id]).get().get(document_id, {})


def next_case_number(tx: Tx, entity: str, year: int) -> int:
    """The counter's row stays locked until commit, and a rollback gives the number back, so there are no gaps."""
    return int(tx.rows(_NEXT_CASE_NUMBER, entity=entity, of_year=year)[0].last_number)


def created_since(tx: Tx, since: datetime) -> int:
    return int(tx.rows(_CREATED, since=since)[0].created)
