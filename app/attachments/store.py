from dataclasses import fields
from uuid import UUID

from sqlalchemy import ARRAY, Uuid, any_, delete, select

from app.attachments.model import Attachment
from app.attachments.tables import attachments
from app.db import contents
from app.db.sql import Sql, mine, param
from app.db.tx import Later, Row, Tx

_COLUMNS = [field.name for field in fields(Attachment) if field.name != "filename"]
_IDS = any_(param("ids", ARRAY(Uuid)))
_OLDEST_FIRST = select(attachments).order_by(attachments.c.created_at, attachments.c.id)
_BY_IDS = Sql(_OLDEST_FIRST.where(mine(attachments), attachments.c.id == _IDS))
_OF_VERSIONS = Sql(_OLDEST_FIRST.where(mine(attachments, "document_id"), attachments.c.comment_id.is_(None)))
_OF_COMMENTS = Sql(_OLDEST_FIRST.where(mine(attachments), attachments.c.comment_id == _IDS))
_DROP = Sql(delete(attachments).where(mine(attachments, "id")))


def by_ids(tx: Tx, ids: list[UUID]) -> list[Attachment]:
    return _named(tx, tx.rows(_BY_IDS, ids=ids))


def ask_of_versions(tx: Tx, document_id: UUID) -> Later[list[Attachment]]:
    return tx.ask(_OF_VERSIONS, document_id=document_id).map(lambda rows: _named(tx, rows))


def of_comments(tx: Tx, comment_ids: list[UUID]) -> list[Attachment]:
    return _named(tx, tx.rows(_OF_COMMENTS, ids=comment_ids))


def _named(tx: Tx, rows: list[Row]) -> list[Attachment]:
    names = contents.ask(tx, [row.id for row in rows]).get() if rows else {}
    return [
        Attachment(**{name: getattr(row, name) for name in _COLUMNS}, filename=names.get(row.id, {}).get("filename"))
        for row in rows
    ]


def add(tx: Tx, file: Attachment) -> None:
    tx.insert(attachments, {name: getattr(file, name) for name in _COLUMNS})
    contents.put(tx, file.id, contents.Kind.FILE_NAME, file.document_id, contents.salted({"filename": file.filename}))


def save(tx: Tx, before: Attachment, after: Attachment) -> None:
    if changed := {name: getattr(after, name) for name in _COLUMNS if getattr(after, name) != getattr(before, name)}:
        tx.update(attachments, id=after.id, **changed)


def drop(tx: Tx, attachment_id: UUID) -> None:
    tx.stage(_DROP, id=attachment_id)
