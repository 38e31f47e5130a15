from collections.abc import Callable
from typing import Annotated, Literal
from uuid import UUID

from fastapi import Path, Query, Response

from app.api.call import Call, CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import DocumentId, Reasoned, Routes
from app.api.views import downstream as views
from app.api.views.downstream import AcknowledgementRecord, DownstreamDocument, RemediationCaseView
from app.authz.errors import HumansOnly, OwnDocument
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.downstream.payments.errors import CaseResolved, NothingToRedo
from app.downstream.payments.model import UNRESOLVED, CaseState, Report
from app.downstream.payments.service import acknowledgements, locking, reading, remediation
from app.downstream.payments.service.remediation import Matter
from app.execution.errors import Erased
from app.intake.errors import AlreadyPaid, NotYourDocument, ReleaseStands
from app.intake.model import Document, PaymentState
from app.intake.service import access
from app.kernel.actor import Actor, Scope
from app.kernel.model import Code, Instant, Model, Ref, Text
from app.kernel.money import Total
from app.kernel.refusal import FieldError, Invalid
from app.policy.service import current as policies

routes = Routes("Downstream")

CaseId = Annotated[UUID, Path(alias="caseId")]
_READERS = (Scope.READ, Scope.INTEGRATE)
_HANDLERS = (Scope.ADMIN, Scope.INTEGRATE)


class NewAcknowledgement(Model):
    event_id: UUID
    """The event that you acted on, usually `attestation.workflow.approved`."""
    document_version_id: UUID
    """That event's `document.versionId`."""
    state: Code
    """One of the type's downstream states, or FAILED."""
    downstream_ref: Ref | None = None
    """Your system's name for the result, such as a voucher number. Only FAILED may go without."""
    error_code: Code | None = None
    message: Text | None = None


class AcknowledgementReceived(AcknowledgementRecord):
    downstream_state: str
    """The document's, after this."""
    remediation_case_id: UUID | None
    """The case that this opened, added to or ended."""


class AcknowledgementRecords(Page[AcknowledgementRecord]):
    pass


class BalanceView(Model):
    approved: Total
    released: Total
    remaining: Total


class DownstreamView(Model):
    document_id: UUID
    downstream_state: str
    payment_state: PaymentState
    path: list[str]
    approval_event_id: UUID | None
    """With `approvedVersionId`, what an acknowledgement names. Null unless an approval stands."""
    approved_version_id: UUID | None
    balances: list[BalanceView]
    """One for each currency that there is something to pay in."""
    remediation_cases: list[RemediationCaseView]
    """The unresolved ones."""


class CaseFilter(Paging):
    state: CaseState | Literal["UNRESOLVED"] = "UNRESOLVED"
    """UNRESOLVED is OPEN and RETRYING together."""


class RemediationCases(Page[RemediationCaseView]):
    pass


class UnacknowledgedFilter(Paging):
    approved_until: Instant | None = None
    """Leaves out what was approved later, and may simply be on its way."""
    document_type: Code | None = None


class UnacknowledgedApproval(Model):
    document: DownstreamDocument
    document_version_id: UUID
    event_id: UUID
    approved_at: Instant


class UnacknowledgedApprovals(Page[UnacknowledgedApproval]):
    pass


class StalledFilter(Paging):
    moved_until: Instant | None = None
    """Leaves out what has moved since."""
    document_type: Code | None = None


class StalledApproval(UnacknowledgedApproval):
    moved_at: Instant
    """When an acknowledgement was last applied."""


class StalledApprovals(Page[StalledApproval]):
    pass


@routes.command(
    "POST",
    "/documents/{documentId}/acknowledgements",
    Scope.INTEGRATE,
    status=201,
    response=AcknowledgementReceived,
    refusals=[Erased],
)
def acknowledge_document(call: CurrentCall, document_id: DocumentId, body: NewAcknowledgement) -> Response:
    """Report where an approved document has got to. A late or backward report is recorded and not applied."""
    report = Report(downstream_ref=body.downstream_ref, error_code=body.error_code, message=body.message)

    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        received, after, case = acknowledgements.acknowledge(
            tx, actor, document, body.event_id, body.document_version_id, body.state, report
        )
        view = AcknowledgementReceived(
            **dict(views.acknowledgement_record(received)),
            downstream_state=after.downstream_state,
            remediation_case_id=case.id if case else None,
        )
        return reply(view, 201, document_id=document_id)

    return call.write_on(
        lambda tx, actor: locking.require_full_sight(tx, actor, access.ask_locked(tx, document_id).get()), act
    )


@routes.query("/documents/{documentId}/acknowledgements", *_READERS, response=AcknowledgementRecords)
def list_downstream_acknowledgements(
    call: CurrentCall, document_id: DocumentId, paging: Annotated[Paging, Query()]
) -> Response:
    """All that other systems have reported, applied or not. Oldest first."""

    def query(tx: Tx, actor: Actor) -> AcknowledgementRecords:
        document, pager = reading.document(tx, actor, document_id), call.pager(tx, actor, paging)
        found = reading.acknowledgements_of(tx, document, pager.after_id, pager.limit + 1)
        items, cursor = pager.cut(found, lambda each: each.id)
        return AcknowledgementRecords(items=list(map(views.acknowledgement_record, items)), next_cursor=cursor)

    return call.read(query)


@routes.query("/documents/{documentId}/downstream", *_READERS, response=DownstreamView)
def get_downstream(call: CurrentCall, document_id: DocumentId) -> Response:
    """Where the document stands in other systems, and how much of it is left to release."""

    def query(tx: Tx, actor: Actor) -> DownstreamView:
        document = reading.document(tx, actor, document_id)
        found = reading.standing(tx, actor, document)
        return DownstreamView(
            document_id=document.id,
            downstream_state=document.downstream_state,
            payment_state=PaymentState(document.payment_state),
            path=list(found.path),
            approval_event_id=found.approval.event_id if found.approval else None,
            approved_version_id=found.approval.document_version_id if found.approval else None,
            balances=[
                BalanceView(
                    approved=Total(value=each.approved, currency=each.currency),
                    released=Total(value=each.released, currency=each.currency),
                    remaining=Total(value=each.remaining, currency=each.currency),
                )
                for each in found.balances
            ],
            remediation_cases=list(map(views.case_view, found.cases)),
        )

    return call.read(query)


@routes.query("/unacknowledged-approvals", *_READERS, response=UnacknowledgedApprovals)
def list_unacknowledged_approvals(call: CurrentCall, filters: Annotated[UnacknowledgedFilter, Query()]) -> Response:
    """Approved documents that no other system has taken any further, of those you see. Oldest document first."""

    def query(tx: Tx, actor: Actor) -> UnacknowledgedApprovals:
        _require_known(tx, filters.document_type)
        pager, until = call.pager(tx, actor, filters), filters.approved_until or tx.now
        found = reading.unacknowledged(tx, actor, filters.document_type, until, pager.after_id, pager.limit + 1)
        waiting, cursor = pager.cut(found, lambda each: each.document.id)
        return UnacknowledgedApprovals(items=list(map(_approval_view, waiting)), next_cursor=cursor)

    return call.read(query)


@routes.query("/stalled-approvals", *_READERS, response=StalledApprovals)
def list_stalled_approvals(call: CurrentCall, filters: Annotated[StalledFilter, Query()]) -> Response:
    """Approved documents that are partway along their downstream path, of those you see. Oldest document first."""

    def query(tx: Tx, actor: Actor) -> StalledApprovals:
        _require_known(tx, filters.document_type)
        pager, until = call.pager(tx, actor, filters), filters.moved_until or tx.now
        found = reading.stalled(tx, actor, filters.document_type, until, pager.after_id, pager.limit + 1)
        waiting, cursor = pager.cut(found, lambda each: each.document.id)
        items = [StalledApproval(**dict(_approval_view(each)), moved_at=each.since) for each in waiting]
        return StalledApprovals(items=items, next_cursor=cursor)

    return call.read(query)


def _require_known(tx: Tx, document_type: str | None) -> None:
    if document_type and document_type not in policies.policy(tx).types:
        raise Invalid(errors=[FieldError("/documentType", "unknown-document-type", "There is no such document type.")])


def _approval_view(waiting: reading.Waiting) -> UnacknowledgedApproval:
    return UnacknowledgedApproval(
        document=views.downstream_document(waiting.document, waiting.summary),
        document_version_id=waiting.approval.document_version_id,
        event_id=waiting.approval.event_id,
        approved_at=waiting.approval.approved_at,
    )


@routes.query("/remediation-cases", *_READERS, response=RemediationCases)
def list_remediation_cases(call: CurrentCall, filters: Annotated[CaseFilter, Query()]) -> Response:
    """The cases of the documents that you see. Oldest first."""
    states = UNRESOLVED if filters.state == "UNRESOLVED" else (CaseState(filters.state),)

    def query(tx: Tx, actor: Actor) -> RemediationCases:
        pager = call.pager(tx, actor, filters)
        found = reading.case_page(tx, actor, states, pager.after_id, pager.limit + 1)
        items, cursor = pager.cut(found, lambda each: each.case.id)
        return RemediationCases(items=list(map(views.case_view, items)), next_cursor=cursor)

    return call.read(query)


@routes.query("/remediation-cases/{caseId}", *_READERS, response=RemediationCaseView)
def get_remediation_case(call: CurrentCall, case_id: CaseId) -> Response:
    return call.read(lambda tx, actor: views.case_view(reading.case(tx, actor, case_id)))


def _handle(call: Call, case_id: UUID, command: Callable[[Tx, Actor, Matter, str], Matter], reason: str) -> Response:
    def act(tx: Tx, actor: Actor, matter: Matter) -> Reply:
        after = command(tx, actor, matter, reason)
        (shown,) = reading.show(tx, actor, [after.case], [after.document])
        return reply(views.case_view(shown), document_id=after.document.id)

    return call.write_on(lambda tx, actor: remediation.lock(tx, actor, case_id), act)


@routes.command(
    "POST",
    "/remediation-cases/{caseId}/retry",
    *_HANDLERS,
    response=RemediationCaseView,
    refusals=[CaseResolved, NothingToRedo, OwnDocument, HumansOnly],
)
def retry_remediation_case(call: CurrentCall, case_id: CaseId, body: Reasoned) -> Response:
    """Ask the other system, by an event, to try again. The document goes back to the state it had reached."""
    return _handle(call, case_id, remediation.retry, body.reason)


@routes.command(
    "POST",
    "/remediation-cases/{caseId}/close",
    *_HANDLERS,
    response=RemediationCaseView,
    refusals=[CaseResolved, OwnDocument, HumansOnly],
)
def close_remediation_case(call: CurrentCall, case_id: CaseId, body: Reasoned) -> Response:
    """Say that the matter was dealt with in another way. The document stays as it is."""
    return _handle(call, case_id, remediation.close, body.reason)


@routes.command(
    "POST",
    "/remediation-cases/{caseId}/amend",
    Scope.SUBMIT,
    response=RemediationCaseView,
    refusals=[CaseResolved, NothingToRedo, NotYourDocument, ReleaseStands, AlreadyPaid],
)
def amend_remediation_case(call: CurrentCall, case_id: CaseId, body: Reasoned) -> Response:
    """Supersede the approval and open the document's next version, to be corrected and approved anew."""
    return _handle(call, case_id, remediation.amend, body.reason)
