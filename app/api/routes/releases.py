from collections.abc import Callable, Collection
from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response
from pydantic import AfterValidator, Field, StrictBool

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging, Parameters
from app.api.routing import DocumentId, Reasoned, Routes
from app.api.views.downstream import ReleaseView, release_view
from app.attachments.errors import UnsafeAttachment
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.downstream.payments import errors
from app.downstream.payments.model import Payment, PositiveAmount, Release, Request
from app.downstream.payments.service import files, locking, reading, releases
from app.downstream.payments.service.locking import Locked, LockedReleases
from app.execution.errors import Erased
from app.formats import errors as file_errors
from app.intake.errors import AlreadyPaid
from app.kernel.actor import Actor, Role, Scope
from app.kernel.model import Model, Ref, fault
from app.kernel.money import Currency
from app.kernel.refusal import Refusal
from app.policy.model.content import MAXIMUM_LINES

routes = Routes("Payment releases")

ReleaseId = Annotated[UUID, Path(alias="releaseId")]
LineNo = Annotated[int, Field(strict=True, ge=1, le=MAXIMUM_LINES)]
_FORGOTTEN = Field(description="After a restore: this release was given before. Record it again, and do not pay it.")
_RELEASING: tuple[type[Refusal], ...] = (
    *(errors.NotApproved, errors.OnHold, UnsafeAttachment, errors.PaymentRefTaken),
    *(errors.PayeeMismatch, errors.AmountExceedsApproval, AlreadyPaid, Erased),
    *(errors.PaymentsHeld, errors.PaymentsNotHeld),
)
_VOIDING = (errors.AlreadyVoided, AlreadyPaid, Erased)


class PaidAmount(Model):
    value: PositiveAmount
    currency: Currency


class Transfer(Model):
    amount: PaidAmount
    payee_account: Ref
    """Spaces and case make no difference."""

    def request(self, payment_ref: str, line_no: int | None) -> Request:
        payment = Payment(
            amount=self.amount.value,
            currency=self.amount.currency,
            payee_account=self.payee_account,
            payment_ref=payment_ref,
        )
        return Request(payment, line_no)


class NewRelease(Transfer):
    payment_ref: Ref
    """Your name for the payment. A document, or a proposal's line, takes each once."""
    line_no: LineNo | None = None
    """For a payment proposal, counted from 1."""
    forgotten: Annotated[StrictBool, _FORGOTTEN] = False


class LineTransfer(Transfer):
    line_no: LineNo


def _each_once(lines: list[LineTransfer]) -> list[LineTransfer]:
    if len({line.line_no for line in lines}) < len(lines):
        raise fault("repeated", "Name each line once.")
    return lines


class NewReleases(Model):
    payment_ref: Ref
    lines: (
        Annotated[list[LineTransfer], Field(min_length=1, max_length=MAXIMUM_LINES), AfterValidator(_each_once)] | None
    ) = None
    """What you are about to pay. Without it, every line is released as approved, and you pay what the answer says."""
    forgotten: Annotated[StrictBool, _FORGOTTEN] = False


class FileParameters(Parameters):
    payment_ref: Ref
    forgotten: Annotated[bool, _FORGOTTEN] = False


class VoidReleases(Reasoned):
    payment_ref: Ref


class Releases(Page[ReleaseView]):
    pass


def _finding(document_id: UUID, lines: Collection[int] | None, *, forgotten: bool) -> Callable[[Tx, Actor], Locked]:
    return lambda tx, actor: locking.for_paying(tx, actor, document_id, lines, forgotten=forgotten)


def _all_of(found: list[Release], status: int, document_id: UUID) -> Reply:
    return reply(Releases(items=list(map(release_view, found)), next_cursor=None), status, document_id=document_id)


@routes.command(
    "POST", "/documents/{documentId}/releases", Scope.INTEGRATE, status=201, response=ReleaseView, refusals=_RELEASING
)
def release_payment(call: CurrentCall, document_id: DocumentId, body: NewRelease) -> Response:
    """Ask, just before paying, whether this amount to this account is what was approved. Pay only on 201."""

    def act(tx: Tx, actor: Actor, locked: Locked) -> Reply:
        made = releases.release(tx, actor, locked, body.request(body.payment_ref, body.line_no))
        return reply(release_view(made), 201, location=call.link(f"/releases/{made.id}"), document_id=document_id)

    lines = [body.line_no] if body.line_no else []
    return call.write_on(_finding(document_id, lines, forgotten=body.forgotten), act)


@routes.command(
    "POST",
    "/documents/{documentId}/releases/batch",
    Scope.INTEGRATE,
    status=201,
    response=Releases,
    refusals=_RELEASING,
)
def release_lines(call: CurrentCall, document_id: DocumentId, body: NewReleases) -> Response:
    """Release the lines of a payment proposal, all or nothing. A refusal's `errors` name every line at fault."""
    requests = [line.request(body.payment_ref, line.line_no) for line in body.lines] if body.lines else []
    lines = {line.line_no for line in body.lines} if body.lines else None

    def act(tx: Tx, actor: Actor, locked: Locked) -> Reply:
        if requests:
            return _all_of(releases.release_lines(tx, actor, locked, requests), 201, document_id)
        return _all_of(releases.release_as_approved(tx, actor, locked, body.payment_ref), 201, document_id)

    return call.write_on(_finding(document_id, lines, forgotten=body.forgotten), act)


@routes.command(
    "POST",
    "/documents/{documentId}/releases/file",
    Scope.INTEGRATE,
    status=201,
    takes_file=True,
    streams=True,
    response=Releases,
    refusals=[
        *_RELEASING,
        *(file_errors.EmptyFile, file_errors.UnreadableFile, file_errors.UnsupportedFormat),
        file_errors.InvalidPaymentFile,
    ],
)
def release_file(call: CurrentCall, document_id: DocumentId, query: Annotated[FileParameters, Query()]) -> Response:
    """Release the pain.001 file that is about to go to the bank, if each payment fits a line of this proposal.

    The file is the body. It is all or nothing, and a refusal's `errors` name the payments at fault, counted from 0.
    """

    def may_pay(tx: Tx, actor: Actor) -> bool:
        return actor.holds(Role.INTEGRATION, entity=locking.visible(tx, actor, document_id).legal_entity_ref)

    # Nobody who is about to be refused gets a file read.
    allowed = call.services.gateway.read(call.caller, may_pay)
    payments = files.payments_in(call.upload, query.payment_ref) if allowed else []

    def act(tx: Tx, actor: Actor, locked: Locked) -> Reply:
        return _all_of(releases.release_file(tx, actor, locked, payments), 201, document_id)

    return call.write_on(_finding(document_id, None, forgotten=query.forgotten), act)


@routes.query("/documents/{documentId}/releases", Scope.READ, Scope.INTEGRATE, response=Releases)
def list_releases(call: CurrentCall, document_id: DocumentId, paging: Annotated[Paging, Query()]) -> Response:
    """The document's releases in all its versions, with those that pay it through a proposal. Oldest first."""

    def query(tx: Tx, actor: Actor) -> Releases:
        document, pager = reading.document(tx, actor, document_id), call.pager(tx, actor, paging)
        found = reading.releases_of(tx, actor, document, pager.after_id, pager.limit + 1)
        items, cursor = pager.cut(found, lambda each: each.id)
        return Releases(items=list(map(release_view, items)), next_cursor=cursor)

    return call.read(query)


@routes.query("/releases/{releaseId}", Scope.READ, Scope.INTEGRATE, response=ReleaseView)
def get_release(call: CurrentCall, release_id: ReleaseId) -> Response:
    return call.read(lambda tx, actor: release_view(reading.release(tx, actor, release_id)))


@routes.command("POST", "/releases/{releaseId}/void", Scope.INTEGRATE, response=ReleaseView, refusals=_VOIDING)
def void_release(call: CurrentCall, release_id: ReleaseId, body: Reasoned) -> Response:
    """Say that the payment will not be made. Its amount can then be released again, under a new reference."""

    def act(tx: Tx, actor: Actor, locked: LockedReleases) -> Reply:
        return reply(release_view(releases.void(tx, actor, locked, body.reason)[0]), document_id=locked.document.id)

    return call.write_on(lambda tx, actor: locking.release(tx, actor, release_id), act)


@routes.command("POST", "/documents/{documentId}/releases/void", Scope.INTEGRATE, response=Releases, refusals=_VOIDING)
def void_releases(call: CurrentCall, document_id: DocumentId, body: VoidReleases) -> Response:
    """Void all that stands of one payment, such as a file that the bank turned away. All or nothing."""

    def act(tx: Tx, actor: Actor, locked: LockedReleases) -> Reply:
        return _all_of(releases.void(tx, actor, locked, body.reason), 200, document_id)

    return call.write_on(lambda tx, actor: locking.releases_by_ref(tx, actor, document_id, body.payment_ref), act)
