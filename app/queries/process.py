"""Which runs go into a figure about the process. A count is a read, so it takes what reading each run would."""

from typing import Any

from sqlalchemy import ARRAY, Text, and_, any_, or_

from app.db.sql import mine, param
from app.execution.tables import workflow_instances as workflows
from app.intake.tables import documents
from app.kernel.actor import Actor, Role
from app.kernel.model import Code, Model, Ref
from app.queries.visible import in_reach

READERS = (Role.WORKFLOW_ADMIN, Role.AUDITOR)


class Slice(Model):
    document_type: Code | None = None
    legal_entity_ref: Ref | None = None


# Joins `workflows` to `documents`; its parameters come from `overseer`. Having had a part in a document is not enough,
# or a figure for one legal entity would take in stray documents of another.
OVERSEEN = and_(
    mine(workflows),
    mine(documents),
    documents.c.id == workflows.c.document_id,
    in_reach("reads"),
    or_(documents.c.clearance.is_(None), documents.c.clearance == any_(param("clearances", ARRAY(Text)))),
    *(or_(param(name, Text).is_(None), documents.c[name] == param(name, Text)) for name in Slice.model_fields),
)


def overseer(actor: Actor, wanted: Slice) -> dict[str, Any]:
    actor.require_anywhere(*READERS)
    return {
        "reads_all": actor.holds(*READERS),
        "reads_entities": [entity for role, entity in actor.roles if role in READERS and entity],
        "clearances": sorted(actor.clearances),
        **{name: getattr(wanted, name) for name in Slice.model_fields},
    }
