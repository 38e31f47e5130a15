"""The compiler: the same policy, submission, directory and rates always give the same snapshot."""

from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from app.authz.model import Case, Parties
from app.compiler import errors
from app.compiler.model import (
    FrozenConversion,
    FrozenParties,
    Inputs,
    RuleResult,
    Snapshot,
    SnapshotDocument,
    Submission,
)
from app.compiler.rules.deadlines import local_day
from app.compiler.rules.selection import no_exchange_rate, select, try_rules
from app.compiler.rules.steps import Work, compile_steps, unmet_preconditions
from app.compiler.rules.survey import Survey
from app.directory.model.rates import Exchange, NoRate, RateTable
from app.directory.model.roster import Roster
from app.kernel.canonical import labelled
from app.kernel.money import approximately, plain
from app.kernel.refusal import FieldError
from app.policy.model.content import Content
from app.policy.model.document_type import PAYMENT_PROPOSAL, PAYSLIP, DocumentType
from app.policy.model.facts import Facts
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.facts import facts_of, routing_amount, with_lookups

RatesOn = Callable[[date], RateTable]


def compile_plan(policy: Policy, submission: Submission, roster: Roster, rates_on: RatesOn) -> Snapshot:
    """Raises `CannotRoute`. Rates are asked for only if an amount has to be converted."""
    return _compile(policy, submission, roster, _exchange(submission, roster, rates_on))


def explain_rules(policy: Policy, submission: Submission, roster: Roster, rates_on: RatesOn) -> list[RuleResult]:
    facts, _, _ = _read(submission, roster, _exchange(submission, roster, rates_on))
    return [trial.result() for trial in try_rules(policy, facts, submission.now)]


def compile_again(
    snapshot: Snapshot, considered: list[TemplateVersion], kind: DocumentType, content: Content
) -> Snapshot:
    """Compile from what a snapshot recorded, with the versions it considered and the sealed content."""
    document, selection = snapshot.document, snapshot.selection
    fallbacks = {kind.key: selection.template_key} if selection.selection_mode == "FALLBACK_TEMPLATE" else {}
    submission = Submission(
        tenant_id=snapshot.tenant_id,
        workflow_id=snapshot.workflow_instance_id,
        document_id=document.id,
        version_id=document.version_id,
        version_no=document.version_no,
        content_sha256=bytes.fromhex(document.content_sha256.removeprefix("sha256:")),
        kind=kind,
        content=content,
        clearance=document.clearance,
        concerns=snapshot.parties.concerns,
        parties=Parties(frozenset(snapshot.parties.interested), frozenset(snapshot.parties.coders)),
        now=snapshot.policy_clock,
        salt=snapshot.salt,
        flags=document.flags,
        attachment_count=document.attachment_count,
    )
    policy = Policy(fallbacks=fallbacks).with_versions(considered)
    return _compile(policy, submission, snapshot.inputs, Exchange(None, snapshot.conversions))


def _exchange(submission: Submission, roster: Roster, rates_on: RatesOn) -> Exchange:
    zone = roster.entities[submission.content.legal_entity_ref].time_zone
    return Exchange(lambda: rates_on(local_day(submission.now, zone)))


def _read(submission: Submission, directory: Roster | Inputs, exchange: Exchange) -> tuple[Facts, Case, Survey]:
    kind, content = submission.kind, submission.content
    amount = routing_amount(kind, content)
    case = Case(kind.key, content.legal_entity_ref, submission.clearance, tuple(content.shares()), amount, exchange)
    survey = Survey(directory, case, submission.now)
    groups = survey.groups_of(submission.concerns) if content.employee_ref else None
    return facts_of(kind, content, groups, submission.flags, exchange), case, survey


def _compile(policy: Policy, submission: Submission, directory: Roster | Inputs, exchange: Exchange) -> Snapshot:
    facts, case, survey = _read(submission, directory, exchange)
    version, selection = select(policy, facts, submission.now)
    template = version.definition
    work = Work(submission, template, with_lookups(facts, template.lookups), case, survey)
    try:
        _require_preconditions(work)
        steps, omitted = compile_steps(work)
        if not steps and (obstacle := _obstacle_to_automatic(work)):
            raise errors.NoApplicableStep(
                f"No step of {version.template_key} applies, and {obstacle}. Have a step added."
            )
        attributes = dict(_outcome_attributes(work))
    except (NoRate, errors.CannotRoute) as cause:
        refusal = no_exchange_rate(cause) if isinstance(cause, NoRate) else cause
        refusal.facts["templateKey"] = version.template_key
        raise refusal from None
    return Snapshot(
        salt=submission.salt,
        tenant_id=submission.tenant_id,
        workflow_instance_id=submission.workflow_id,
        document=_document(work),
        selection=selection,
        compiled_at=submission.now,
        policy_clock=submission.now,
        submission_day=local_day(submission.now, survey.inputs.time_zone),
        conversions=tuple(_conversions(case)),
        parties=FrozenParties(
            concerns=submission.concerns,
            interested=tuple(sorted(submission.parties.interested)),
            coders=tuple(sorted(submission.parties.coders)),
        ),
        steps=tuple(steps),
        omitted_steps=tuple(omitted),
        automatic=not steps,
        automatic_cap=template.auto_approve.maximum_amount if template.auto_approve else None,
        bulk_cap=template.bulk.maximum_amount if template.bulk else None,
        skip_repeated_approver=template.skip_repeated_approver,
        employee_acknowledgement=template.employee_acknowledgement,
        notifications=template.notifications,
        outcome_attributes=attributes,
        inputs=survey.inputs,
    )


def _require_preconditions(work: Work) -> None:
    if found := list(unmet_preconditions(work.template.preconditions, work.facts)):
        first = found[0]
        refusal = errors.unmet(first.code, first.message, **({"labels": first.labels} if first.labels else {}))
        refusal.errors = tuple(FieldError("/content", each.code, f"{each.message} ({each.because})") for each in found)
        raise refusal
    if work.template.require_attachment and not work.submission.attachment_count:
        raise errors.AttachmentRequired


def _obstacle_to_automatic(work: Work) -> str | None:
    case, cap = work.case, work.template.auto_approve
    if cap is None:
        return "the template does not approve automatically"
    if case.document_type in (PAYSLIP, PAYMENT_PROPOSAL):
        return "payslips and payment proposals are never approved automatically"
    if work.submission.flags:
        return "a flagged document is never approved automatically"
    if case.exchange.value(case.amount, cap.maximum_amount.currency) > cap.maximum_amount.value:
        return f"the amount is above its cap for automatic approval, {cap.maximum_amount}"
    return None


def _outcome_attributes(work: Work) -> Iterator[tuple[str, str]]:
    for name, attribute in work.template.outcome_attributes.items():
        value = attribute.value or work.facts.values.get(f"lookups.{attribute.lookup}")
        if value is None:
            raise errors.MissingFact(
                f"No row of the lookup {attribute.lookup} matches, so the outcome attribute {name} has no value. "
                "Correct the document, or have the lookup given a default."
            )
        yield name, value


def _conversions(case: Case) -> Iterator[FrozenConversion]:
    parts = {part.currency: part for part in case.amount}
    for (source, target), conversion in sorted(case.exchange.used.items()):
        part = parts.get(source)
        yield FrozenConversion(
            from_=source,
            to=target,
            rate=conversion.rate,
            date=conversion.date,
            legs=conversion.legs,
            amount=plain(part.value) if part else None,
            result=approximately(case.exchange.value([part], target)) if part else None,
        )


def _document(work: Work) -> SnapshotDocument:
    submission, gross = work.submission, work.submission.content.gross_amount
    facts = {name: _as_json(value) for name, value in work.facts.values.items() if name not in ("lines", "flags")}
    return SnapshotDocument(
        id=submission.document_id,
        version_id=submission.version_id,
        version_no=submission.version_no,
        schema_version=submission.kind.schema_version,
        content_sha256=labelled(submission.content_sha256),
        clearance=submission.clearance,
        routing_facts=facts,
        routing_amount=work.case.amount,
        stated_gross_amount=None if gross is None else plain(gross),
        cost_center_refs=work.case.cost_centers,
        flags=submission.flags,
        attachment_count=submission.attachment_count,
    )


def _as_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return plain(value[0].value) if len(value) == 1 else " + ".join(map(str, value))
    if isinstance(value, frozenset):
        return sorted(value)
    return str(value) if isinstance(value, date | Decimal) else value
