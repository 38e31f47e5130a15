"""Receiving a document, and submitting it in the same transaction if the sender asks."""

from dataclasses import dataclass

from app.compiler.errors import CannotRoute
from app.db.tx import Tx
from app.execution.model import Run
from app.execution.service import submit as submission
from app.intake.model import NewDocument
from app.intake.service import drafts
from app.intake.service.drafts import Received
from app.kernel.actor import Actor


@dataclass(frozen=True, slots=True)
class Arrival:
    received: Received
    # The run that this very request started.
    run: Run | None = None


def receive(tx: Tx, actor: Actor, new: NewDocument, *, submit: bool) -> Arrival | CannotRoute:
    received = drafts.create(tx, actor, new)
    document, draft = received.document, received.draft
    # Sending a document again submits only a first draft, never someone's correction that is under way.
    if not submit or draft is None or document.current_version_no:
        return Arrival(received)
    outcome = submission.route(tx, actor, document, draft, actor.membership_id)
    return outcome if isinstance(outcome, CannotRoute) else Arrival(received, outcome)
