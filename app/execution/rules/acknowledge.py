"""An employee's answer to their approved payslip."""

from app.execution import errors
from app.execution.model import Acknowledgement, AcknowledgementState, Run, World
from app.execution.rules.standing import require
from app.intake.errors import NotYourDocument
from app.intake.rules import rights
from app.kernel.actor import Actor
from app.kernel.etag import Tag


def answer(
    run: Run, actor: Actor, asked: Acknowledgement, tag: Tag, dispute: str | None, world: World
) -> Acknowledgement:
    """Acknowledge, or with a reason dispute. Neither touches the approval."""
    if asked.employee_membership_id != actor.membership_id:
        raise errors.NotYourTask("Only the employee can answer for their payslip.")
    _require_state(asked, "OPEN", tag)
    comment_id = run.comment(actor, "REASON", dispute) if dispute else None
    state: AcknowledgementState = "DISPUTED" if dispute else "ACKNOWLEDGED"
    run.note(f"PAYSLIP_{state}", commentId=comment_id)
    return _move(run, run.keep(asked, answered_at=world.now, dispute_comment_id=comment_id), state)


def resolve(run: Run, actor: Actor, disputed: Acknowledgement, tag: Tag, comment: str) -> Acknowledgement:
    """Close a dispute that needs no new payslip."""
    if not rights.keeps(actor, run.document):
        raise NotYourDocument
    require(rights.against_clearance(actor, run.document.clearance))
    _require_state(disputed, "DISPUTED", tag)
    run.note("PAYSLIP_DISPUTE_RESOLVED", commentId=run.comment(actor, "REASON", comment))
    return _move(run, disputed, "RESOLVED")


def close_for_amendment(run: Run, asked: Acknowledgement) -> None:
    if asked.state in ("OPEN", "DISPUTED"):
        _move(run, asked, "CANCELLED" if asked.state == "OPEN" else "RESOLVED")


def _require_state(asked: Acknowledgement, state: AcknowledgementState, tag: Tag) -> None:
    if asked.state != state:
        raise errors.AcknowledgementClosed
    tag.require(asked.tag)


def _move(run: Run, asked: Acknowledgement, state: AcknowledgementState) -> Acknowledgement:
    run.announce("acknowledgement-changed", acknowledgement={"id": str(asked.id), "state": state})
    return run.keep(asked, state=state, version=asked.version + 1)
