"""The SQL of screening: what each submitted document from a supplier is compared by, and dismissed duplicates."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ARRAY, Date, Select, Text, Uuid, delete, exists, func, or_, select, true, union_all

from app.db import secrets
from app.db.sql import Sql, mine, param
from app.db.tx import Later, Tx
from app.intake.rules import blinding
from app.intake.rules.screening import Purchase
from app.intake.tables import approved_accounts, documents
from app.intake.tables import document_purchases as purchases
from app.intake.tables import duplicate_dismissals as dismissals
from app.kernel.money import Total

_NUMBERS = ("number_key", "number_parts")
_OWN = param("own", Uuid)
_ALIKE = (
    select(purchases.c.document_id)
    .where(mine(purchases, "legal_entity_ref", "is_credit"), purchases.c.document_id != _OWN)
    .where(mine(documents), documents.c.id == purchases.c.document_id)
)
_STANDING = _ALIKE.where(mine(purchases, "supplier_key"), documents.c.state != "CANCELLED")
# Either of the two may have been the one that was stopped.
_dismissed = exists().where(
    mine(dismissals),
    or_(
        (dismissals.c.document_id == _OWN) & (dismissals.c.other_document_id == purchases.c.document_id),
        (dismissals.c.document_id == purchases.c.document_id) & (dismissals.c.other_document_id == _OWN),
    ),
)


def _numbered(name: str) -> Select[UUID]:
    """A range and its order pick the index. Where most suppliers are small, the server would read all of one's rows."""
    wanted = func.unnest(param(name, ARRAY(Text))).table_valued("number").render_derived()
    own, number = purchases.alias(), wanted.c.number
    alike = select(own.c.document_id).where(mine(own, "supplier_key"), own.c[name].between(number, number))
    found = alike.order_by(own.c[name]).correlate(wanted).lateral()
    return select(found.c.document_id).select_from(wanted.join(found, true()))


_TWINS = Sql(
    _ALIKE.add_columns(_dismissed.label("dismissed"))
    # A void is only the payer's word that the money never left.
    .where(or_(documents.c.state != "CANCELLED", documents.c.payment_state != "NONE"))
    .where(purchases.c.document_id.in_(union_all(*map(_numbered, _NUMBERS))))
    .order_by(purchases.c.document_id)
)
_NEIGHBOURS = Sql(
    _STANDING.add_columns(purchases.c.amount, purchases.c.currency)
    .where(purchases.c.issue_date.between(param("first", Date), param("last", Date)), purchases.c.amount.is_not(None))
    .where(mine(documents, "document_type"), ~documents.c.finally_rejected)
)
_KNOWN = select(approved_accounts.c.account).where(mine(approved_accounts, "supplier_key"))
_account = func.unnest(param("accounts", ARRAY(Text))).table_valued("account").render_derived()
_UNKNOWN_ACCOUNTS = Sql(
    select(_account.c.account).where(
        _KNOWN.exists(),
        # The offset keeps it a look-up for each account, and not a join with all that the supplier has had.
        ~_KNOWN.where(approved_accounts.c.account == _account.c.account).correlate(_account).offset(0).exists(),
    )
)
# The empty account marks a supplier as known, also when its documents name none.
_REMEMBER = Sql(
    """
    insert into approved_accounts (tenant_id, supplier_key, account, document_id)
    select tenant_id, supplier_key, unnest(array_append(accounts, '')), document_id
      from document_purchases where tenant_id = :tenant and document_id = :document_id
        on conflict do nothing
    """
)
_FORGET_DISMISSALS = Sql(delete(dismissals).where(mine(dismissals, "document_id")))
_DROP = Sql(delete(purchases).where(mine(purchases, "document_id")))


def save(tx: Tx, document_id: UUID, purchase: Purchase | None, *, first: bool, restricted: bool) -> None:
    if purchase:
        row = {"document_id": document_id, **asdict(purchase)}
        if restricted:
            row |= {name: row[name] and blinding.number(secrets.current_key(tx), row[name]) for name in _NUMBERS}
        tx.upsert(purchases, row)
    elif not first:
        tx.stage(_DROP, document_id=document_id)


def ask_twins(tx: Tx, document_id: UUID, purchase: Purchase) -> Later[dict[UUID, bool]]:
    """The other submitted documents with this number, and whether each has been dismissed as no duplicate."""
    given, keys = asdict(purchase), secrets.every_key(tx)
    given |= {
        name: given[name] and [given[name], *(blinding.number(key, given[name]) for key in keys)] for name in _NUMBERS
    }
    found = tx.ask(_TWINS, own=document_id, **given)
    return found.map(lambda rows: {row.document_id: row.dismissed for row in rows})


def ask_neighbours(tx: Tx, document_id: UUID, document_type: str, purchase: Purchase, days: int) -> Later[list[Total]]:
    """The amounts of the supplier's other invoices that were issued within some days of this one."""
    if purchase.issue_date is None or purchase.is_credit or not days:
        return Later(list)
    window = {"first": purchase.issue_date - timedelta(days), "last": purchase.issue_date + timedelta(days)}
    found = tx.ask(_NEIGHBOURS, own=document_id, document_type=document_type, **window, **asdict(purchase))
    return found.map(lambda rows: [Total(value=row.amount, currency=row.currency) for row in rows])


def ask_unknown_accounts(tx: Tx, purchase: Purchase) -> Later[list[str]]:
    """The accounts that no approved document of the supplier has had, if it has any approved document at all."""
    if not purchase.accounts:
        return Later(list)
    return tx.ask(_UNKNOWN_ACCOUNTS, **asdict(purchase)).map(lambda rows: [row.account for row in rows])


def dismiss(tx: Tx, document_id: UUID, others: Iterable[UUID], member_id: UUID) -> None:
    who = {"document_id": document_id, "dismissed_by_membership_id": member_id, "dismissed_at": tx.now}
    tx.insert(dismissals, *({"other_document_id": other, **who} for other in others))


def forget_dismissals(tx: Tx, document_id: UUID) -> None:
    tx.stage(_FORGET_DISMISSALS, document_id=document_id)


def remember_accounts(tx: Tx, document_id: UUID) -> None:
    tx.stage(_REMEMBER, document_id=document_id)
