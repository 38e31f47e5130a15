"""A document in a line, and a task in a few: who, what, how much, by when and why me."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from app.compiler.model import Share
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.model import Run, Task
from app.intake.model import Document
from app.intake.rules.search import Summary
from app.kernel.actor import Actor
from app.kernel.money import Total
from app.policy.service import current as policies
from app.web import formats, words
from app.web.language import _


@dataclass(frozen=True, slots=True)
class Brief:
    document: Document
    # The supplier or the employee; failing both, the kind.
    who: str
    kind: str
    number: str | None
    amounts: tuple[Total, ...]
    flags: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return f"/documents/{self.document.id}"

    @property
    def what(self) -> str:
        return " ".join(filter(None, (None if self.kind == self.who else self.kind, self.number)))

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.who, self.number)))


@dataclass(frozen=True, slots=True)
class TaskBrief:
    task: Task
    about: Brief
    step: str
    why: str
    submitter: str
    stands_in: bool
    # Empty where the whole document is theirs.
    shares: list[Share]
    due_at: datetime | None


def of_summary(tx: Tx, document: Document, summary: Summary) -> Brief:
    kind = words.type_name(policies.policy(tx).types, document.document_type)
    employee = summary.employee_ref and words.employee(directory.roster(tx), summary.employee_ref)
    gross, currency = summary.gross_amount, summary.currency
    amounts = (
        (Total(value=-abs(gross) if summary.is_credit else gross, currency=currency),)
        if gross is not None and currency
        else ()
    )
    who = (
        summary.supplier_name
        or employee
        or summary.supplier_ref
        or (_("Erased document") if document.erased_at else kind)
    )
    return Brief(document, who, kind, summary.display_ref or document.case_number, amounts)


def of_run(tx: Tx, run: Run) -> Brief:
    sealed = run.snapshot.document
    facts, gross = sealed.routing_facts, sealed.stated_gross_amount
    summary = Summary.model_construct(
        display_ref=facts.get("displayRef"),
        supplier_ref=facts.get("supplierRef"),
        supplier_name=facts.get("supplierName"),
        employee_ref=facts.get("employeeRef"),
        gross_amount=Decimal(gross) if gross else None,
        currency=facts.get("currency"),
        is_credit=facts["isCredit"],
    )
    plain = of_summary(tx, run.document, summary)
    amounts = amounts_shown(plain.amounts, sealed.routing_amount)
    period = " – ".join(formats.day(facts[end]) for end in ("periodStart", "periodEnd") if facts.get(end))
    return Brief(run.document, plain.who, plain.kind, plain.number or period or None, amounts, sealed.flags)


def amounts_shown(stated: tuple[Total, ...], routed: tuple[Total, ...]) -> tuple[Total, ...]:
    """A document that pays more than its stated total shows what it pays, or it would be approved for less."""
    unsigned = [(abs(total.value), total.currency) for total in stated]
    if unsigned == [(total.value, total.currency) for total in routed] or not routed:
        return stated
    credits_ = any(total.value < 0 for total in stated)
    return tuple(Total(value=-total.value, currency=total.currency) for total in routed) if credits_ else routed


def of_task(tx: Tx, actor: Actor, run: Run, task: Task) -> TaskBrief:
    roster = directory.roster(tx)

    def name(member_id: UUID) -> str:
        return roster.by_id[member_id].display_name

    stands_in = task.assigned_membership_id != actor.membership_id
    own_reasons = "; ".join(dict.fromkeys(words.why_me(basis, roster) for basis in task.bases))
    shares = run.shares_of(task)
    return TaskBrief(
        task=task,
        about=of_run(tx, run),
        step=words.step_name(run.plan_of(run.step_of(task))),
        why=_("You stand in for {person}").format(person=name(task.assigned_membership_id))
        if stands_in
        else own_reasons,
        submitter=name(run.workflow.submitted_by_membership_id),
        stands_in=stands_in,
        shares=shares if len(shares) < len(run.snapshot.document.cost_center_refs) else [],
        due_at=task.due_at,
    )
