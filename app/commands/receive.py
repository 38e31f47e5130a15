"""Receiving a document, and submitting it in the same transaction if the sender asks."""

from dataclasses import dataclass

from app.compiler.errors import CannotRoute
from app.db.tx import Tx
from app.execution.model import Run
from app.execution.rules.standing import require
from app.execution.service import submit as submission
from app.intake.model import NewDocument
from app.intake.rules import rights
from app.intake.service import drafts
from app.intake.service.drafts import Received
from app.kernel.actor import Actor
from app.kernel.model import try_parse
from app.policy.model.content import Content


@dataclass(frozen=True, slots=True)
class Arrival:
    received: Received
    # The run that this very request started.
    run: Run | None = None


def receive(tx: Tx, actor: Actor, new: NewDocument, *, submit: bool) -> Arrival | CannotRoute:
    received = drafts.create(tx, actor, new)
    document, draft = received.document, received.draft
    if not submit or draft is None:
        return Arrival(received)
    if not received.created:
        # There is no If-Match here, so sending a document again submits only a first draft that nobody has changed.
        if document.current_version_no or draft.content != try_parse(Content, new.content)[0]:
            return Arrival(received)
        require(rights.against_submitting(actor, document, has_draft=True))
    outcome = submission.route(tx, actor, document, draft, actor.membership_id)
    return outcome if isinstance(outcome, CannotRoute) else Arrival(received, outcome)
