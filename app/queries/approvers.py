"""Who could approve what at a moment, by the directory, document types and rates as they were known then."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from zoneinfo import ZoneInfo

from sqlalchemy import select

from app.authz.model import Bar, Case
from app.authz.rules import eligibility
from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.directory.model.entries import Grant, Member
from app.directory.model.rates import Exchange
from app.directory.model.roster import Roster
from app.directory.rules.days import last_moment_of
from app.directory.service import history
from app.kernel.actor import Role
from app.kernel.money import Total
from app.policy.model.document_type import BUILT_IN, TypeDefinition
from app.policy.tables import document_types as types

_TYPES = Sql(
    select(types.c.type_key, types.c.definition)
    .where(mine(types), types.c.created_at <= param("moment"))
    .order_by(types.c.version_no)
)
# No legal entity has this ref, so only a role across the whole tenant holds for it.
_ANY_ENTITY = ""


@dataclass(frozen=True, slots=True)
class Question:
    """What is left out may be anything."""

    when: date | datetime | None = None
    time_zone: str | None = None
    legal_entity_ref: str | None = None
    document_type: str | None = None
    cost_center_ref: str | None = None
    amount: Total | None = None


@dataclass(frozen=True, slots=True)
class Approver:
    member: Member
    # Those that fit the question.
    grants: list[Grant]


@dataclass(frozen=True, slots=True)
class Answer:
    moment: datetime
    roster: Roster
    approvers: list[Approver]
    # Knows the rates that were used, and those that were lacking.
    exchange: Exchange


def approvers(tx: Tx, question: Question) -> Answer:
    """In order of ref. An amount needs a grant that covers it; a cost centre needs a grant or ownership."""
    moment, day = _moment_and_day(tx, question)
    known_at = moment if question.when else None
    roster = history.roster_at(tx, known_at)
    exchange = Exchange(cache(lambda: history.rates_at(tx, roster, day, known_at)))
    clearances = _clearances(tx, moment)
    owners = {center.owner_ref for center in roster.lineage(question.cost_center_ref)}

    def case(entity: str, grant: Grant | None = None) -> Case:
        """The document asked about, filled in where the question is silent with whatever suits the grant."""
        kind = question.document_type or (grant and grant.document_type) or ""
        center = question.cost_center_ref or (grant.cost_center_ref if grant else None)
        amount = (question.amount,) if question.amount else ()
        return Case(kind, entity, clearances.get(kind), (center,), amount, exchange)

    def covers(member: Member, grant: Grant, document: Case) -> bool:
        if eligibility.unfit(roster, member, document, moment):
            return False
        fitting = eligibility.authorities(roster, member, document, None, moment)
        return not isinstance(eligibility.covering_grant((a for a in fitting if a.ref == grant.ref), document), Bar)

    def found() -> Iterator[Approver]:
        for member in roster.by_role.get(Role.REVIEWER, ()):
            held = {role.legal_entity_ref or _ANY_ENTITY for role in member.roles if role.role_key == Role.REVIEWER}
            entities = {question.legal_entity_ref} if question.legal_entity_ref else held
            if all(eligibility.unfit(roster, member, case(entity), moment) for entity in entities):
                continue
            grants = [
                grant
                for grant in roster.grants_by_member.get(member.ref, ())
                if any(
                    covers(member, grant, case(entity, grant)) for entity in _entities_for(grant, entities, question)
                )
            ]
            if grants or (not question.amount and (not question.cost_center_ref or member.ref in owners)):
                yield Approver(member, grants)

    existed = (
        question.legal_entity_ref in (None, *roster.entities)
        and question.cost_center_ref in (None, *roster.cost_centers)
        and question.document_type in (None, *clearances)
    )
    return Answer(moment, roster, list(found()) if existed else [], exchange)


def _entities_for(grant: Grant, entities: set[str], question: Question) -> set[str]:
    return {grant.legal_entity_ref} if grant.legal_entity_ref and not question.legal_entity_ref else entities


def _moment_and_day(tx: Tx, question: Question) -> tuple[datetime, date]:
    when, entity = question.when or tx.now, question.legal_entity_ref
    roughly = when.date() if isinstance(when, datetime) else when
    zone = question.time_zone or (history.zone_on(tx, entity, roughly) if entity else "UTC")
    if isinstance(when, datetime):
        return when, when.astimezone(ZoneInfo(zone)).date()
    return last_moment_of(when, zone), when


def _clearances(tx: Tx, moment: datetime) -> dict[str, str | None]:
    """What each document type asked of its reviewers."""
    own = {row.type_key: row.definition for row in tx.rows(_TYPES, moment=moment)}
    return {key: kind.definition.clearance for key, kind in BUILT_IN.items()} | {
        key: TypeDefinition.model_validate(definition).clearance for key, definition in own.items()
    }
