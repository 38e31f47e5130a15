"""What a person may submit, and for which companies."""

from app.db.tx import Tx
from app.directory.model.roster import Roster
from app.intake.rules.rights import SUBMITTERS, against_clearance
from app.kernel.actor import Actor
from app.policy.model.document_type import DocumentType
from app.policy.service import current as policies
from app.web import words


def kinds_for(tx: Tx, actor: Actor) -> dict[str, DocumentType]:
    kinds = policies.policy(tx).types
    return {key: kind for key, kind in kinds.items() if not against_clearance(actor, kind.definition.clearance)}


def entities_for(roster: Roster, actor: Actor) -> list[str]:
    return [
        ref for ref, each in roster.entities.items() if each.status == "ACTIVE" and actor.holds(*SUBMITTERS, entity=ref)
    ]


def name_of(kind: DocumentType) -> str:
    return words.labelled(kind.definition.labels, kind.definition.display_name)
