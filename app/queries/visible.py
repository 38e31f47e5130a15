"""Narrowing a list to what a member sees. It picks candidates only: `sight` has the last word on each."""

from typing import Any

from sqlalchemy import ARRAY, Boolean, ColumnElement, Text, Uuid, and_, any_, exists, or_

from app.authz import service as delegations
from app.authz.model import Relation
from app.authz.rules.visibility import LIVE_STATES, OVERSEERS, SEEING_RELATIONS
from app.db.sql import mine, param
from app.db.tx import Tx
from app.intake.tables import document_participants as participants
from app.intake.tables import documents
from app.kernel.actor import Actor, Role

_READER = param("reader", Uuid)


def in_reach(name: str) -> ColumnElement[bool]:
    return or_(
        param(f"{name}_all", Boolean), documents.c.legal_entity_ref == any_(param(f"{name}_entities", ARRAY(Text)))
    )


_involved = or_(
    in_reach("oversees"),
    and_(documents.c.state.in_(LIVE_STATES), in_reach("overrides")),
    exists().where(
        mine(participants),
        participants.c.document_id == documents.c.id,
        participants.c.membership_id == any_(param("delegators", ARRAY(Uuid))),
        participants.c.relation == Relation.ASSIGNEE.value,
    ),
    exists().where(
        mine(participants),
        participants.c.document_id == documents.c.id,
        participants.c.membership_id == _READER,
        participants.c.relation.in_(sorted(relation.value for relation in SEEING_RELATIONS)),
    ),
)
_unrestricted = documents.c.clearance.is_(None)

# A condition on `documents`; its parameters come from `reader`.
VISIBLE = (documents.c.state != "DELETED") & or_(
    and_(_involved, or_(_unrestricted, documents.c.clearance == any_(param("clearances", ARRAY(Text))))),
    and_(documents.c.employee_membership_id == _READER, or_(_unrestricted, documents.c.state == "APPROVED")),
)


def reader(tx: Tx, actor: Actor) -> dict[str, Any]:
    lent = delegations.standing(tx).held_by(actor.membership_id, tx.now)
    values: dict[str, Any] = {
        "reader": actor.membership_id,
        "clearances": sorted(actor.clearances),
        "delegators": [each.delegator_membership_id for each in lent],
    }
    for name, roles in (
        ("oversees", OVERSEERS),
        ("overrides", (Role.OVERRIDE_OPERATOR,)),
        ("administers", (Role.WORKFLOW_ADMIN,)),
    ):
        values[f"{name}_all"] = actor.holds(*roles)
        values[f"{name}_entities"] = [entity for role, entity in actor.roles if role in roles and entity]
    return values
