"""Finding documents, newest first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal
from uuid import UUID

from pydantic import StringConstraints
from sqlalchemy import ARRAY, Integer, Text, Uuid, any_, func, select

from app.db import secrets
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.execution.service import runs, sight
from app.intake.model import Document
from app.intake.rules import blinding
from app.intake.rules.search import Summary, term, words
from app.intake.service import access
from app.intake.tables import document_participants as participants
from app.intake.tables import document_search_terms as terms
from app.intake.tables import documents
from app.kernel.actor import Actor
from app.kernel.model import Code, Day, Model, Ref
from app.kernel.money import Amount, Currency
from app.queries.leads import Among, Between, Lead, follow
from app.queries.scan import scan
from app.queries.visible import VISIBLE, has, leads_to_visible, reader

_MOST_WORDS = 6
# Sorts after every character, so that a prefix becomes a range.
_HIGHEST = "\U0010ffff"


class Search(Model):
    q: Annotated[str, StringConstraints(max_length=200)] | None = None
    """Beginnings of words in the number, supplier, employee, project, external ref or case number. All must match."""
    state: Literal["DRAFT", "IN_REVIEW", "PAUSED", "REJECTED", "APPROVED", "CANCELLED"] | None = None
    document_type: Code | None = None
    legal_entity_ref: Ref | None = None
    owner_ref: Ref | None = None
    supplier_ref: Ref | None = None
    cost_center_ref: Ref | None = None
    external_system: Ref | None = None
    external_ref: Ref | None = None
    currency: Currency | None = None
    minimum_amount: Amount | None = None
    """Of the gross amount without its sign, in the document's own currency. It never matches a restricted document."""
    maximum_amount: Amount | None = None
    issued_from: Day | None = None
    issued_to: Day | None = None
    """Inclusive."""
    due_from: Day | None = None
    due_to: Day | None = None


@dataclass(frozen=True, slots=True)
class Hit:
    document: Document
    summary: Summary


@lru_cache(maxsize=512)
def _check(columns: tuple[str, ...], ranges: int) -> Sql:
    """Those of some documents that meet a search of this shape. It looks at no others, whatever the statistics say."""
    ids = func.unnest(param("ids", ARRAY(Uuid))).table_valued("id", with_ordinality="place").render_derived()
    match = select(documents.c.id).where(mine(documents, *columns), documents.c.id == ids.c.id, VISIBLE)
    for index in range(ranges):
        in_range = terms.c.term.between(param(f"low{index}", Text), param(f"high{index}", Text))
        blinded = terms.c.term == any_(param(f"blind{index}", ARRAY(Text)))
        match = match.where(has(terms, in_range | blinded))
    kept = select(ids.c.id).where(match.offset(0).correlate(ids).exists())
    return Sql(kept.order_by(ids.c.place).limit(param("limit", Integer)))


def _ranges(wanted: Search) -> Iterator[tuple[str, str]]:
    # A query of punctuation alone matches nothing, rather than everything.
    for word in (words(wanted.q) or ["-"])[:_MOST_WORDS] if wanted.q and wanted.q.strip() else ():
        yield term("word", word), term("word", word + _HIGHEST)
    for kind, low, high in (
        ("supplier", wanted.supplier_ref, wanted.supplier_ref),
        ("center", wanted.cost_center_ref, wanted.cost_center_ref),
        ("external", wanted.external_ref, wanted.external_ref),
        ("currency", wanted.currency, wanted.currency),
        ("amount", wanted.minimum_amount, wanted.maximum_amount),
        ("issued", wanted.issued_from, wanted.issued_to),
        ("due", wanted.due_from, wanted.due_to),
    ):
        if low is not None or high is not None:
            yield term(kind, "" if low is None else low), term(kind, _HIGHEST if high is None else high)


def _leads_by_column(equal: dict[str, object]) -> Iterator[Lead]:
    for name, value in equal.items():
        if name == "owner_membership_id":
            yield [Among(participants.c.membership_id, [value])]
        elif name != "external_system":
            yield [Among(documents.c[name], [value])]


def search(tx: Tx, actor: Actor, wanted: Search, after: UUID | None, limit: int) -> tuple[list[Hit], UUID | None]:
    equal: dict[str, object] = {
        name: getattr(wanted, name) for name in ("state", "document_type", "legal_entity_ref", "external_system")
    }
    if wanted.owner_ref:
        owner = runs.world(tx).roster.members.get(wanted.owner_ref)
        equal["owner_membership_id"] = owner.membership_id if owner else UUID(int=0)
    equal = {name: value for name, value in equal.items() if value is not None}
    ranges = list(_ranges(wanted))
    bounds = {
        f"{side}{index}": bound
        for index, pair in enumerate(ranges)
        for side, bound in zip(("low", "high"), pair, strict=True)
    }
    keys = secrets.every_key(tx)
    blind = {f"blind{index}": blinding.sought(keys, low) for index, (low, _) in enumerate(ranges)}
    who = reader(tx, actor)
    tx.reuse_plans()
    statement, given = _check(tuple(equal), len(ranges)), equal | bounds | blind | who
    leads = [*_leads_by_column(equal), *leads_to_visible(who)]
    leads += [[Between(*pair), Among(terms.c.term, each)] for pair, each in zip(ranges, blind.values(), strict=True)]

    def fetch(start: UUID | None, size: int) -> list[Row]:
        return follow(tx, leads, lambda ids, most: tx.rows(statement, ids=ids, limit=most, **given), start, size)

    def judge(rows: Sequence[Row]) -> Iterator[Hit | None]:
        ids = [row.id for row in rows]
        loaded, summaries = access.ask_documents(tx, ids), access.ask_summaries(tx, ids)
        seen = {each.document.id for each in sight.of_documents(tx, actor, loaded.get().values())}
        return (Hit(loaded.get()[key], summaries.get().get(key, Summary())) if key in seen else None for key in ids)

    hits, last = scan(fetch, judge, lambda row: row.id, after, limit)
    for hit in hits:
        access.note_read(tx, hit.document, "SEARCH")
    return hits, last
