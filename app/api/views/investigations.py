from uuid import UUID

from app.api.views.common import Person, person
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.model import Investigation, InvestigationState, Run
from app.kernel.model import Instant, Model
from app.queries import comments


class InvestigationView(Model):
    investigation_id: UUID
    state: InvestigationState
    workflow_id: UUID
    workflow_etag: str
    document_id: UUID
    display_ref: str | None
    step_key: str
    opened_by: Person
    investigator: Person
    question: str | None
    response: str | None
    opened_at: Instant
    answered_at: Instant | None


def investigation_views(tx: Tx, found: list[tuple[Run, Investigation]]) -> list[InvestigationView]:
    roster = directory.roster(tx)
    texts = comments.bodies(
        tx, (each for _, case in found for each in (case.question_comment_id, case.response_comment_id))
    )
    return [
        InvestigationView(
            investigation_id=case.id,
            state=case.state,
            workflow_id=run.workflow.id,
            workflow_etag=str(run.workflow.tag),
            document_id=run.document.id,
            display_ref=run.routing_facts.get("displayRef"),
            step_key=run.steps[case.paused_step_snapshot_id].step_key,
            opened_by=person(roster, case.opened_by_membership_id),
            investigator=person(roster, case.investigator_membership_id),
            question=texts.get(case.question_comment_id),
            response=texts.get(case.response_comment_id),
            opened_at=case.opened_at,
            answered_at=case.answered_at,
        )
        for run, case in found
    ]
