from uuid import UUID

from app.api.views.actions import Unavailable, allowed, unavailable
from app.api.views.common import Person, person
from app.authz.rules.actors import with_every_scope
from app.compiler.model import Share
from app.execution.model import Run, World
from app.execution.rules import bulk, handover
from app.execution.rules.reasons import assignment_reason
from app.kernel.actor import Actor
from app.kernel.model import Instant, Model
from app.kernel.money import Total
from app.queries.inbox import Item, State


class DocumentBrief(Model):
    id: UUID
    type: str
    display_ref: str | None
    case_number: str | None
    legal_entity_ref: str
    supplier_ref: str | None
    supplier_name: str | None
    gross_amount: str | None
    currency: str | None
    is_credit: bool
    routing_amount: list[Total]
    """What limits are compared with: one total, or one per currency of a payment proposal."""
    flags: list[str]
    on_hold: bool


class InboxItem(Model):
    task_id: UUID
    task_version: int
    etag: str
    """The task's tag, which a colleague's approval does not move."""
    state: State
    workflow_id: UUID
    workflow_version: int
    document: DocumentBrief
    submitted_by: str
    step_key: str
    purpose: str
    labels: dict[str, str] | None
    required: bool
    comment_required: bool
    assignment_reason: str
    delegation_id: UUID | None
    acting_for: Person | None
    """Whose task it is, if you stand in for them."""
    shares: list[Share]
    """The part of the document that falls on the cost centres you are asked about."""
    due_at: Instant | None
    late_on_arrival: bool
    can_reassign: bool
    can_bulk: bool
    can_edit: bool
    """Whether you may correct `correctableFields` now."""
    correctable_fields: list[str]
    allowed_actions: list[str]
    unavailable_actions: list[Unavailable]


def document_brief(run: Run) -> DocumentBrief:
    document = run.snapshot.document
    facts = document.routing_facts
    return DocumentBrief(
        id=document.id,
        type=facts["documentType"],
        display_ref=facts.get("displayRef"),
        case_number=run.document.case_number,
        legal_entity_ref=facts["legalEntityRef"],
        supplier_ref=facts.get("supplierRef"),
        supplier_name=facts.get("supplierName"),
        gross_amount=document.stated_gross_amount,
        currency=facts.get("currency"),
        is_credit=facts["isCredit"],
        routing_amount=list(document.routing_amount),
        flags=list(document.flags),
        on_hold=run.document.on_hold,
    )


def inbox_items(items: list[Item], actor: Actor, world: World) -> list[InboxItem]:
    actor = with_every_scope(actor)
    return [_inbox_item(item, actor, world) for item in items]


def _inbox_item(item: Item, actor: Actor, world: World) -> InboxItem:
    run, task, roster = item.run, item.task, world.roster
    step = run.step_of(task)
    plan = run.plan_of(step)
    return InboxItem(
        task_id=task.id,
        task_version=task.version,
        etag=str(task.tag),
        state=item.state,
        workflow_id=run.workflow.id,
        workflow_version=run.workflow.version,
        document=document_brief(run),
        submitted_by=roster.by_id[run.workflow.submitted_by_membership_id].display_name,
        step_key=step.step_key,
        purpose=step.purpose,
        labels=plan.labels,
        required=task.required,
        comment_required=plan.require_comment,
        assignment_reason=assignment_reason(task, actor.membership_id, roster),
        delegation_id=item.delegation.id if item.delegation else None,
        acting_for=person(roster, task.assigned_membership_id) if item.delegation else None,
        can_reassign=handover.against_reassigning(run, task, actor, world) is None,
        can_bulk=item.state == "actionable" and bulk.against_bulk(run, task, None, world) is None,
        can_edit="CORRECT" in allowed(item.actions),
        correctable_fields=list(plan.correctable_fields),
        shares=run.shares_of(task),
        due_at=task.due_at,
        late_on_arrival=step.late_on_arrival,
        allowed_actions=allowed(item.actions),
        unavailable_actions=unavailable(item.actions),
    )
