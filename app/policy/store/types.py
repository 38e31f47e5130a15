"""A tenant's versions of document types."""

from uuid import UUID

from sqlalchemy import Integer, select
from sqlalchemy.dialects.postgresql import distinct_on

from app.db.sql import Sql, mine, param
from app.db.tx import Later, Row, Tx
from app.policy.model.document_type import DocumentType, TypeDefinition
from app.policy.tables import document_types as types

_NEWEST_OF_EACH = Sql(
    select(types)
    .where(mine(types))
    .ext(distinct_on(types.c.type_key))
    .order_by(types.c.type_key, types.c.version_no.desc())
)
_ONE = Sql(select(types).where(mine(types, "type_key", "version_no")))
_PAGE = Sql(
    select(types)
    .where(mine(types, "type_key"), types.c.version_no > param("after", Integer))
    .order_by(types.c.version_no)
    .limit(param("limit", Integer))
)


def _type(row: Row) -> DocumentType:
    return DocumentType(row.type_key, row.version_no, TypeDefinition.model_validate(row.definition))


def ask_newest(tx: Tx) -> Later[dict[str, DocumentType]]:
    return tx.ask(_NEWEST_OF_EACH).map(lambda rows: {row.type_key: _type(row) for row in rows})


def find(tx: Tx, type_key: str, version_no: int) -> DocumentType | None:
    row = tx.first(_ONE, type_key=type_key, version_no=version_no)
    return _type(row) if row else None


def page_of(tx: Tx, type_key: str, after: int, limit: int) -> list[DocumentType]:
    return [_type(row) for row in tx.rows(_PAGE, type_key=type_key, after=after, limit=limit)]


def add(tx: Tx, kind: DocumentType, author_id: UUID) -> None:
    tx.insert(
        types,
        {
            "type_key": kind.key,
            "version_no": kind.version_no,
            "definition": kind.definition.to_json(),
            "created_by_membership_id": author_id,
            "created_at": tx.now,
        },
    )
