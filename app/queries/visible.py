"""Narrowing a list to what a member sees. It picks candidates only: `sight` has the last word on each."""

from typing import Any

from sqlalchemy import ARRAY, Boolean, ColumnElement, Table, Text, Uuid, and_, any_, func, or_, select, true

from app.authz import service as delegations
from app.authz.model import Relation
from app.authz.rules.visibility import LIVE_STATES, OVERSEERS, SEEING_RELATIONS
from app.db.schema import Moment
from app.db.sql import mine, param
from app.db.tx import Tx
from app.execution.tables import workflow_instances as workflows
from app.intake.tables import document_participants as participants
from app.intake.tables import documents
from app.kernel.actor import Actor, Role
from app.queries.leads import Among, Lead

_READER = param("reader", Uuid)


def in_reach(name: str) -> ColumnElement[bool]:
    return or_(
        param(f"{name}_all", Boolean), documents.c.legal_entity_ref == any_(param(f"{name}_entities", ARRAY(Text)))
    )


def has(table: Table, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Whether the document has such a row. The offset keeps PostgreSQL from collecting all such rows of the tenant."""
    rows = select(table.c.document_id).where(mine(table), table.c.document_id == documents.c.id, *conditions)
    return rows.offset(0).correlate(documents).exists()


_involved = or_(
    in_reach("oversees"),
    and_(documents.c.state.in_(LIVE_STATES), in_reach("overrides")),
    has(
        participants,
        participants.c.membership_id == _READER,
        participants.c.relation.in_(sorted(relation.value for relation in SEEING_RELATIONS)),
    ),
    and_(
        param("lent_since", Moment).is_not(None),
        has(workflows, func.coalesce(workflows.c.completed_at >= param("lent_since", Moment), true())),
        has(
            participants,
            participants.c.membership_id == any_(param("delegators", ARRAY(Uuid))),
            participants.c.relation == Relation.ASSIGNEE.value,
        ),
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
        "lent_since": min((each.valid_from for each in lent), default=None),
    }
    for name, roles in (
        ("oversees", OVERSEERS),
        ("overrides", (Role.OVERRIDE_OPERATOR,)),
        ("administers", (Role.WORKFLOW_ADMIN,)),
    ):
        values[f"{name}_all"] = actor.holds(*roles)
        values[f"{name}_entities"] = [entity for role, entity in actor.roles if role in roles and entity]
    return values


def leads_to_visible(who: dict[str, Any]) -> list[Lead]:
    """Where all that VISIBLE lets through is found, given the answer of `reader`. None if it may be anywhere."""
    if who["oversees_all"]:
        return []
    overrides = who["overrides_all"] or who["overrides_entities"]
    return [
        [
            Among(participants.c.membership_id, [who["reader"], *who["delegators"]]),
            Among(documents.c.employee_membership_id, [who["reader"]]),
            Among(documents.c.legal_entity_ref, who["oversees_entities"]),
            Among(documents.c.state, LIVE_STATES if overrides else ()),
        ]
    ]
