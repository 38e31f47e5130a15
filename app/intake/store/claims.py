"""The SQL of claims: what approved proposals and releases have spoken for of a document's amount."""

from collections.abc import Iterable
from dataclasses import asdict
from uuid import UUID

from sqlalchemy import ARRAY, Exists, Integer, Uuid, any_, delete, exists, func, or_, select, tuple_

from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.intake.model import Claim
from app.intake.tables import documents
from app.intake.tables import payment_claims as claims

_IDS = any_(param("ids", ARRAY(Uuid)))


def _still_approved(document: str, version: str) -> Exists:
    return exists().where(
        mine(documents),
        documents.c.id == claims.c[document],
        documents.c.current_version_id == claims.c[version],
        documents.c.state == "APPROVED",
    )


# Amending the proposal or the document ends a line's claim, without either having to know of the other.
_STANDING = Sql(
    select(claims)
    .where(mine(claims), claims.c.document_id == _IDS, _still_approved("document_id", "document_version_id"))
    .where(or_(claims.c.released, _still_approved("proposal_id", "proposal_version_id")))
)
_lines = (
    func.unnest(param("proposals", ARRAY(Uuid)), param("lines", ARRAY(Integer)))
    .table_valued("proposal_id", "line_no")
    .render_derived()
)
_DROP = Sql(delete(claims).where(mine(claims), claims.c.id == _IDS))
_DROP_LINES = Sql(
    delete(claims).where(
        mine(claims), ~claims.c.released, tuple_(claims.c.proposal_id, claims.c.line_no).in_(select(_lines))
    )
)
_DROP_UNRELEASED = Sql(delete(claims).where(mine(claims, "proposal_id"), ~claims.c.released))


def add(tx: Tx, new: Iterable[Claim]) -> None:
    tx.insert(claims, *map(asdict, new))


def standing(tx: Tx, document_ids: list[UUID]) -> list[Claim]:
    return [from_row(Claim, row) for row in tx.rows(_STANDING, ids=document_ids)]


def drop(tx: Tx, voided: list[Claim]) -> None:
    tx.stage(_DROP, ids=[each.id for each in voided])
    if lines := [each for each in voided if each.proposal_id]:
        tx.stage(_DROP_LINES, proposals=[each.proposal_id for each in lines], lines=[each.line_no for each in lines])


def drop_unreleased(tx: Tx, proposal_id: UUID) -> None:
    tx.stage(_DROP_UNRELEASED, proposal_id=proposal_id)
