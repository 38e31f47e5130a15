"""Payment holds. A hold stops a document from being paid; its approval carries on and stands."""

from dataclasses import replace

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.execution.model import Run
from app.execution.rules.standing import require
from app.execution.service import runs
from app.intake.model import Document
from app.intake.rules import rights
from app.intake.service import sealing
from app.kernel.actor import Actor
from app.kernel.etag import Tag


def set_hold(
    tx: Tx, actor: Actor, document: Document, tag: Tag, reason: str, *, on: bool
) -> tuple[Document, Run | None]:
    """Gives the document with its last run. Once it has had one, other systems know of it and are told."""
    require(rights.against_holding(actor, document, on=on))
    tag.require(document.tag)
    action, last = "HOLD_PLACED" if on else "HOLD_LIFTED", runs.latest(tx, document)
    if last is None:
        audit.record(
            tx, audit.of_document(document.id), actor, [Fact(action, "DOCUMENT", document.id, {"comment": reason})]
        )
        return sealing.save(tx, document, replace(document, on_hold=on)), None
    last.change_document(on_hold=on)
    last.note(action, commentId=last.comment(actor, "REASON", reason))
    last.announce("hold-placed" if on else "hold-lifted")
    runs.save(tx, actor, last, moves_tag=False)
    return last.document, last
