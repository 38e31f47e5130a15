from dataclasses import fields
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Uuid, any_, delete, func, select

from app.attachments.model import Attachment
from app.attachments.tables import attachments
from app.db import contents, secrets
from app.db.keyring import KEY_BYTES
from app.db.sql import Sql, mine, param
from app.db.tx import Later, Row, Tx

FILE_KEY = "file-key"

_COLUMNS = [field.name for field in fields(Attachment) if field.name not in ("filename", "file_key", "sha256")]
_IDS = any_(param("ids", ARRAY(Uuid)))
_OLDEST_FIRST = select(attachments).order_by(attachments.c.created_at, attachments.c.id)
_BY_IDS = Sql(_OLDEST_FIRST.where(mine(attachments), attachments.c.id == _IDS))
_OF_VERSIONS = Sql(_OLDEST_FIRST.where(mine(attachments, "document_id"), attachments.c.comment_id.is_(None)))
_OF_COMMENTS = Sql(_OLDEST_FIRST.where(mine(attachments), attachments.c.comment_id == _IDS))
_IN_CLEAR = mine(attachments) & attachments.c.file_key.is_(None)
_COUNT_IN_CLEAR = Sql(select(func.count().label("files")).where(_IN_CLEAR))
_PAGE_IN_CLEAR = Sql(
    select(attachments)
    .where(_IN_CLEAR, attachments.c.id > param("after", Uuid))
    .order_by(attachments.c.id)
    .limit(param("limit", Integer))
)
_BYTES = Sql(select(func.sum(attachments.c.size_bytes).label("total")).where(mine(attachments)))
_DROP = Sql(delete(attachments).where(mine(attachments, "id")))


def by_ids(tx: Tx, ids: list[UUID]) -> list[Attachment]:
    return _named(tx, tx.rows(_BY_IDS, ids=ids))


def ask_of_versions(tx: Tx, document_id: UUID) -> Later[list[Attachment]]:
    return tx.ask(_OF_VERSIONS, document_id=document_id).map(lambda rows: _named(tx, rows))


def of_comments(tx: Tx, comment_ids: list[UUID]) -> list[Attachment]:
    return _named(tx, tx.rows(_OF_COMMENTS, ids=comment_ids))


def in_clear(tx: Tx, after: UUID, limit: int) -> list[Attachment]:
    return _named(tx, tx.rows(_PAGE_IN_CLEAR, after=after, limit=limit))


def count_in_clear(tx: Tx) -> int:
    return int(tx.rows(_COUNT_IN_CLEAR)[0].files)


def stored_bytes(tx: Tx) -> int:
    return int(tx.rows(_BYTES)[0].total or 0)


def _named(tx: Tx, rows: list[Row]) -> list[Attachment]:
    names = contents.ask(tx, [row.id for row in rows]).get() if rows else {}
    return [_attachment(tx, row, names.get(row.id, {}).get("filename")) for row in rows]


def _attachment(tx: Tx, row: Row, filename: str | None) -> Attachment:
    file_key, sha256 = None, row.sha256
    if row.file_key is not None:
        both = secrets.unseal(tx, f"{FILE_KEY}:{row.id}", row.file_key)
        file_key, sha256 = both[:KEY_BYTES], both[KEY_BYTES:]
    plain = {name: getattr(row, name) for name in _COLUMNS}
    return Attachment(**plain, filename=filename, file_key=file_key, sha256=sha256)


def _sealed(tx: Tx, file: Attachment) -> dict[str, object]:
    assert file.file_key is not None
    return secrets.columns(tx, f"{FILE_KEY}:{file.id}", file.file_key + file.sha256, "file_key") | {"sha256": None}


def add(tx: Tx, file: Attachment) -> None:
    tx.insert(attachments, {name: getattr(file, name) for name in _COLUMNS} | _sealed(tx, file))
    contents.put(tx, file.id, contents.Kind.FILE_NAME, file.document_id, contents.salted({"filename": file.filename}))


def save(tx: Tx, before: Attachment, after: Attachment) -> None:
    if changed := {name: getattr(after, name) for name in _COLUMNS if getattr(after, name) != getattr(before, name)}:
        tx.update(attachments, id=after.id, **changed)


def move(tx: Tx, file: Attachment) -> None:
    tx.update(attachments, id=file.id, object_key=file.object_key, **_sealed(tx, file))


def drop(tx: Tx, attachment_id: UUID) -> None:
    tx.stage(_DROP, id=attachment_id)
