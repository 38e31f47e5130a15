"""Back-testing: drafts are run over past documents, a slice at a time, to see which would route differently."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from uuid import UUID

from app.analysis import store
from app.analysis.backtest_model import BacktestRequest, BacktestTotals, Comparison, Slice
from app.analysis.rules import backtest as rules
from app.audit import service as audit
from app.audit.model import Fact
from app.authz.model import Parties, Sight
from app.compiler.model import Submission
from app.db import contents, operations
from app.db.database import Database
from app.db.jobs import Job
from app.db.operations import Operation
from app.db.tx import Tx
from app.directory.model.roster import Roster
from app.directory.service import current as directory
from app.intake.model import Document
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.model import Model, suggestion
from app.kernel.refusal import FieldError, Invalid, NotFound, require_valid
from app.policy.model.content import Content
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.template_faults import read_template
from app.policy.service import current as policies
from app.policy.service import drafts, frozen
from app.queries import past_runs

KIND = "policy-backtest"
SLICE = 500
_START = UUID(int=0)


class _Order(Model):
    asked: BacktestRequest
    policy: frozen.FrozenPolicy


class _Checkpoint(Model):
    after: UUID = _START
    totals: BacktestTotals = BacktestTotals()


@dataclass(frozen=True, slots=True)
class Changed:
    comparison: Comparison
    # Only if the reader may see the document.
    seen: tuple[Document, Content] | None


def request(tx: Tx, actor: Actor, asked: BacktestRequest) -> Operation:
    actor.require(*policies.EDITORS)
    policy = policies.policy(tx)
    found = [_version(tx, each.template_key, each.version_no) for each in asked.drafts]
    require_valid(_faults(asked, found, policy))
    order = _Order(asked=asked, policy=frozen.freeze(tx, [version for version in found if version]))
    operation = operations.start(tx, actor, KIND, order.to_json(), policies.EDITORS)
    # Its answers tell something about documents that the requester may not see, so asking goes on record.
    audit.note_access(tx, Fact("BACKTEST_REQUESTED", "OPERATION", operation.id, asked.to_json()))
    return operation


def _version(tx: Tx, template_key: str, version_no: int) -> TemplateVersion | None:
    try:
        return drafts.find(tx, template_key, version_no)
    except NotFound:
        return None


def _faults(asked: BacktestRequest, found: list[TemplateVersion | None], policy: Policy) -> Iterator[FieldError]:
    keys = [each.template_key for each in asked.drafts]
    for index, (named, version) in enumerate(zip(asked.drafts, found, strict=True)):
        at = f"/drafts/{index}"
        if named.template_key in keys[:index]:
            yield FieldError(at, "duplicate", f"Name one version of {named.template_key}, as only one can be live.")
        elif version is None:
            yield FieldError(
                at, "unknown-reference", f"There is no version {named.version_no} of {named.template_key}."
            )
        else:
            try:
                # Its document types may have changed since it was drafted.
                read_template(version.source_json, policy.types)
            except Invalid as invalid:
                for fault in invalid.errors:
                    yield FieldError(at, fault.code, f"This version has a fault at {fault.pointer}: {fault.message}")
    if (key := asked.document_type) and key not in policy.types:
        message = f"There is no document type {key!r}.{suggestion(key, policy.types)}"
        yield FieldError("/documentType", "unknown-document-type", message)
    if asked.from_ and asked.until and asked.until <= asked.from_:
        yield FieldError("/until", "empty-window", "This must be later than from.")


def run_slice(db: Database, job: Job, size: int = SLICE) -> None:
    """The job's handler. Compiling takes no lock; only storing the slice does."""
    operation, found = db.run(job.tenant_id, lambda tx: _compare_next(tx, job, size), snapshot=True)
    db.run(job.tenant_id, lambda tx: _keep(tx, job, operation, found))


def _keep(tx: Tx, job: Job, operation: Operation, found: Slice) -> None:
    if found.last_document_id is None:
        operations.succeed(tx, job, operation, found.totals.to_json())
        return
    checkpoint, done = _Checkpoint(after=found.last_document_id, totals=found.totals), found.totals.compared
    # A submission that was committing while they were counted adds one.
    total = max(operation.total or 0, done)
    operations.advance(tx, job, replace(operation, checkpoint=checkpoint.to_json(), done=done, total=total))
    store.add_changes(tx, operation.id, found.changed)


def _compare_next(tx: Tx, job: Job, size: int) -> tuple[Operation, Slice]:
    operation = operations.of_job(tx, job)
    order = _Order.model_validate(operation.request)
    asked = order.asked
    period = past_runs.Period(operation.created_at, operation.clearances, asked.document_type, asked.from_, asked.until)
    if operation.total is None:
        counts = past_runs.count(tx, period)
        # Losing a clearance that no document here needs shall not hide the result.
        operation = replace(operation, total=sum(counts.values()), clearances=sorted(filter(None, counts)))
        period = replace(period, clearances=operation.clearances)
    live, drafted = frozen.thaw(tx, order.policy)
    people = rules.people_at(directory.roster(tx), tx.now)
    so_far = _Checkpoint.model_validate(operation.checkpoint or {})
    runs = past_runs.following(tx, period, so_far.after, size)
    return operation, rules.tally(so_far.totals, (_compare(tx, live, drafted, people, run) for run in runs))


def _compare(tx: Tx, live: Policy, drafted: Policy, people: Roster, run: past_runs.PastRun) -> Comparison:
    then, kind = run.circumstances, live.types[run.document_type]
    document = then.document
    submission = Submission(
        tenant_id=tx.tenant_id,
        workflow_id=then.workflow_instance_id,
        document_id=document.id,
        version_id=document.version_id,
        version_no=document.version_no,
        content_sha256=bytes.fromhex(document.content_sha256.removeprefix("sha256:")),
        kind=kind,
        content=run.content if document.schema_version == kind.schema_version else rules.as_read_by(kind, run.content),
        clearance=document.clearance,
        concerns=then.parties.concerns,
        parties=Parties(frozenset(then.parties.interested), frozenset(then.parties.coders)),
        now=then.policy_clock,
        salt="",
        flags=document.flags,
        attachment_count=document.attachment_count,
    )
    return rules.compare(
        live,
        drafted,
        submission,
        people,
        lambda day: rules.RatesAsSubmitted(then.conversions, lambda on: directory.rates_on(tx, on), day),
    )


def asked_of(operation: Operation) -> BacktestRequest:
    return _Order.model_validate(operation.request).asked


def totals_of(operation: Operation) -> BacktestTotals:
    """So far, if it has not succeeded."""
    if operation.result is not None:
        return BacktestTotals.model_validate(operation.result)
    return _Checkpoint.model_validate(operation.checkpoint or {}).totals


def changes_of(
    tx: Tx, actor: Actor, operation_id: UUID, after: UUID | None, limit: int
) -> tuple[list[Changed], UUID | None]:
    """A page of what has been found so far, and where the next one starts. Erased documents leave it shorter."""
    operation = operations.own(tx, actor, operation_id)
    if operation.kind != KIND:
        raise NotFound
    operations.require_readable(actor, operation)
    found = store.changes_of(tx, operation_id, after or _START, limit + 1)
    page = found[:limit]
    documents = access.ask_documents(tx, [each.document_id for each in page])
    sealed = contents.ask_bodies(tx, (each.version_id for each in page)).get()
    listed = []
    for each in page:
        document = documents.get()[each.document_id]
        if each.version_id in sealed and document.clearance in (None, *actor.clearances):
            access.note_read(tx, document, "BACKTEST")
            seen = access.sight(actor, document) is Sight.FULL
            listed.append(Changed(each, (document, past_runs.content_of(sealed[each.version_id])) if seen else None))
    return listed, page[-1].document_id if len(found) > limit else None
