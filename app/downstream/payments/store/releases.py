from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, Boolean, Integer, Uuid, any_, exists, func, or_, select, update

from app.db import contents
from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.downstream.payments.model import Grant, Payment, Release
from app.downstream.payments.tables import payment_releases as releases
from app.kernel.canonical import sha256

_COLUMNS = [field.name for field in fields(Release) if field.name != "payment"]
_IDS, _DOCUMENT = param("ids", ARRAY(Uuid)), param("document", Uuid)
_STANDS = releases.c.voided_at.is_(None)
_ALL = select(*releases.c[*_COLUMNS]).where(mine(releases)).order_by(releases.c.id)
_BY_ID = Sql(_ALL.where(mine(releases, "id")))
_CONCERNING = Sql(
    _ALL.where(or_(releases.c.document_id == _DOCUMENT, releases.c.paid_document_id == _DOCUMENT))
    .where(releases.c.id > param("after", Uuid), or_(param("voided_too", Boolean), _STANDS))
    .limit(param("limit", Integer))
)
_COUNTING = Sql(
    _ALL.where(
        or_(
            (releases.c.document_id == _DOCUMENT) & (releases.c.line_no == any_(param("lines", ARRAY(Integer)))),
            releases.c.paid_document_id == any_(_IDS),
        )
    )
)
_BY_REF = Sql(_ALL.where(mine(releases, "document_id", "payment_ref_sha256")))
_each = func.unnest(_IDS).table_valued("id").render_derived()
_other = (mine(releases), _STANDS, releases.c.id.not_in(select(func.unnest(param("ignored", ARRAY(Uuid))))))
_WITH_STANDING = Sql(
    select(_each.c.id).where(
        or_(
            exists().where(*_other, releases.c.document_id == _each.c.id),
            exists().where(*_other, releases.c.paid_document_id == _each.c.id),
        )
    )
)
_VOID = Sql(
    update(releases)
    .where(mine(releases), releases.c.id == any_(_IDS))
    .values(voided_at=param("at", Moment), voided_by_membership_id=param("by", Uuid))
)


def find(tx: Tx, release_id: UUID) -> Release | None:
    return next(iter(_read(tx, tx.rows(_BY_ID, id=release_id))), None)


def concerning(
    tx: Tx, document_id: UUID, *, voided_too: bool, after: UUID | None = None, limit: int | None = None
) -> list[Release]:
    """Those that were asked of the document, and those that pay it through a proposal. Oldest first."""
    page = {"after": after or UUID(int=0), "limit": limit}
    return _read(tx, tx.rows(_CONCERNING, document=document_id, voided_too=voided_too, **page))


def counting(tx: Tx, document_id: UUID, lines: Iterable[int], paid_ids: Iterable[UUID]) -> list[Release]:
    """Those on some of a proposal's lines or paying some documents, in any version, voided or not."""
    return _read(tx, tx.rows(_COUNTING, document=document_id, lines=list(lines), ids=list(paid_ids)))


def by_ref(tx: Tx, document_id: UUID, payment_ref: str) -> list[Release]:
    return _read(tx, tx.rows(_BY_REF, document_id=document_id, payment_ref_sha256=_digest(document_id, payment_ref)))


def with_standing(tx: Tx, document_ids: Iterable[UUID], ignored: Iterable[UUID]) -> set[UUID]:
    """Which of the documents have a release that stands, beside the ignored ones."""
    return {row.id for row in tx.rows(_WITH_STANDING, ids=list(document_ids), ignored=list(ignored))}


def add(tx: Tx, made: Sequence[tuple[Release, Grant]], *, restricted: bool) -> None:
    rows = []
    for release, grant in made:
        payment = grant.request.payment
        body = contents.salted(payment.to_json())
        contents.put(tx, release.id, contents.Kind.PAYMENT, release.paid_document_id, body)
        plain: dict[str, Any] = {
            "amount": payment.amount,
            "currency": payment.currency,
            "approved_amount": grant.approved_amount,
            "line_amount": grant.line_amount,
        }
        rows.append(
            {name: getattr(release, name) for name in _COLUMNS}
            | {"payment_ref_sha256": _digest(release.document_id, payment.payment_ref)}
            | (dict.fromkeys(plain) if restricted or grant.paid.clearance else plain)
        )
    tx.insert(releases, *rows)


def void(tx: Tx, release_ids: Iterable[UUID], member_id: UUID) -> None:
    tx.stage(_VOID, ids=list(release_ids), at=tx.now, by=member_id)


def _digest(document_id: UUID, payment_ref: str) -> bytes:
    return sha256(document_id.bytes + payment_ref.encode())


def _read(tx: Tx, rows: list[Row]) -> list[Release]:
    bodies = contents.ask(tx, [row.id for row in rows]).get() if rows else {}
    for body in bodies.values():
        del body["salt"]
    return [
        Release(**row._asdict(), payment=Payment.model_validate(bodies[row.id]) if row.id in bodies else None)
        for row in rows
    ]
