"""Dealing with a downstream failure: have it tried again, close the case, or amend the document."""

from dataclasses import dataclass, replace
from uuid import UUID

from app.audit import service as audit
from app.db.tx import Tx
from app.downstream.payments.model import FAILED, Case, CaseState
from app.downstream.payments.rules import progress
from app.downstream.payments.service import acknowledgements, locking
from app.downstream.payments.store import cases
from app.execution.model import Run
from app.execution.rules.standing import require
from app.execution.service import ending, runs
from app.intake.model import Document
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.refusal import NotFound


@dataclass(frozen=True, slots=True)
class Matter:
    case: Case
    document: Document


def lock(tx: Tx, actor: Actor, case_id: UUID) -> Matter:
    before = cases.find(tx, case_id)
    if before is None:
        raise NotFound
    document = locking.require_full_sight(tx, actor, access.ask_locked(tx, before.document_id).get())
    audit.aim_at(tx, "REMEDIATION_CASE", case_id, document.id)
    return Matter(cases.find(tx, case_id) or before, document)


def retry(tx: Tx, actor: Actor, matter: Matter, reason: str) -> Matter:
    """Ask the other system to try again. The case stays in sight until an acknowledgement says how that went."""
    require(progress.against_retrying(actor, matter.document, matter.case))
    run = _run(tx, matter)
    if run.document.downstream_state == FAILED:
        acknowledgements.move(run, acknowledgements.reached(tx, run))
    case = replace(matter.case, state=CaseState.RETRYING, retry_count=matter.case.retry_count + 1)
    return _save(tx, actor, run, case, "RETRIED", reason)


def close(tx: Tx, actor: Actor, matter: Matter, reason: str) -> Matter:
    """The downstream state stays as it is: only the other system can say that it has moved."""
    require(progress.against_closing(actor, matter.document, matter.case))
    return _save(tx, actor, _run(tx, matter), replace(matter.case, state=CaseState.CLOSED), "CLOSED", reason)


def amend(tx: Tx, actor: Actor, matter: Matter, reason: str) -> Matter:
    """An unresolved case vouches that the approval is still the one that failed, so no tag is needed."""
    require(progress.against_amending(actor, matter.document, matter.case))
    document, _, _ = ending.amend(tx, actor, matter.document, matter.document.tag, reason)
    return Matter(replace(matter.case, state=CaseState.AMENDED), document)


def _run(tx: Tx, matter: Matter) -> Run:
    workflow_id = matter.case.workflow_instance_id
    return runs.load(tx, {workflow_id: matter.document.id})[workflow_id]


def _save(tx: Tx, actor: Actor, run: Run, case: Case, action: str, reason: str) -> Matter:
    # Nothing is added to an erased document's text.
    comment_id = run.comment(actor, "REASON", reason) if run.sealed else None
    case = acknowledgements.change_case(tx, run, case, action, comment_id)
    runs.save(tx, actor, run, moves_tag=False)
    return Matter(case, run.document)
