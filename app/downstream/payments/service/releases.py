"""Releasing payments, and voiding releases. The caller has the documents from `locking`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from app.db.tx import Tx
from app.downstream.payments import errors
from app.downstream.payments.model import Grant, Payment, Release, Request
from app.downstream.payments.rules import files
from app.downstream.payments.rules import releases as rules
from app.downstream.payments.service.locking import Locked, LockedReleases
from app.downstream.payments.store import releases as store
from app.execution.model import Run
from app.execution.rules.standing import require
from app.execution.service import runs
from app.intake.model import Claim, Document, PaymentState
from app.intake.service import payables
from app.kernel.actor import Actor, Role
from app.kernel.canonical import Json
from app.kernel.ids import new_id
from app.kernel.refusal import FieldError, Invalid
from app.policy.model.content import Content
from app.policy.model.document_type import PAYMENT_PROPOSAL
from app.queries import downstream as queries


def release(tx: Tx, actor: Actor, locked: Locked, request: Request) -> Release:
    _require_releasing(actor, locked)
    grant = rules.judge(locked.asked, request, locked.others, _tally(tx, locked, [request]))
    return _record(tx, actor, locked, [grant])[0]


def release_lines(tx: Tx, actor: Actor, locked: Locked, requests: Sequence[Request]) -> list[Release]:
    """All or nothing, like the two below."""
    _require_proposal(actor, locked)
    return _release_all(tx, actor, locked, requests, lambda index, _: f"/lines/{index}")


def release_as_approved(tx: Tx, actor: Actor, locked: Locked, payment_ref: str) -> list[Release]:
    requests = rules.as_approved(_require_proposal(actor, locked), payment_ref)
    return _release_all(tx, actor, locked, requests, lambda _, each: f"/content/lines/{(each.line_no or 0) - 1}")


def release_file(tx: Tx, actor: Actor, locked: Locked, payments: Sequence[Payment]) -> list[Release]:
    content, document_id = _require_proposal(actor, locked), locked.asked.document.id
    used = rules.Tally(store.concerning(tx, document_id, voided_too=False)).used
    by_line = {line_no: amount for (owner, line_no), amount in used.items() if owner == document_id}
    requests = files.requests_for(content, by_line, payments)
    return _release_all(tx, actor, locked, requests, lambda index, _: f"/payments/{index}")


def void(tx: Tx, actor: Actor, locked: LockedReleases, reason: str) -> list[Release]:
    """Void those of the releases that stand, all or nothing. Their amounts can then be released again."""
    _require_payer(actor, locked.document)
    if not locked.releases:
        message = "This document has no release with that reference."
        raise Invalid(errors=[FieldError("/paymentRef", "unknown-reference", message)])
    standing = [each for each in locked.releases if each.voided_at is None] or locked.releases
    for each in standing:
        require(rules.against_voiding(each, locked.documents))
    ids, approvals = [each.id for each in standing], _approvals(tx, standing)
    still_released = store.with_standing(tx, approvals, ids)
    store.void(tx, ids, actor.membership_id)
    payables.drop_claims(tx, [_claim(each) for each in standing])
    # A restricted proposal's reason is no reading for those who see only an invoice that it pays.
    comments = {
        document_id: run.comment(actor, "REASON", reason)
        for document_id, run in approvals.items()
        if run.sealed and run.document.clearance == locked.document.clearance
    }
    for each in standing:
        for document_id in each.document_ids:
            run = approvals[document_id]
            run.note("RELEASE_VOIDED", **_facts(each), commentId=comments.get(document_id))
            run.announce("release-voided", release=_announced(each))
    for document_id, run in approvals.items():
        run.change_document(
            payment_state=PaymentState.RELEASED if document_id in still_released else PaymentState.VOIDED
        )
        runs.save(tx, actor, run, moves_tag=False)
    return [replace(each, voided_at=tx.now, voided_by_membership_id=actor.membership_id) for each in standing]


def _require_payer(actor: Actor, document: Document) -> None:
    actor.require(Role.INTEGRATION, entity=document.legal_entity_ref)


def _require_releasing(actor: Actor, locked: Locked) -> None:
    _require_payer(actor, locked.asked.document)
    if locked.held and not locked.forgotten:
        raise errors.PaymentsHeld
    # Or a payer could leave it on for good, and would pay straight through the next hold.
    if locked.forgotten and not locked.held:
        raise errors.PaymentsNotHeld


def _require_proposal(actor: Actor, locked: Locked) -> Content:
    _require_releasing(actor, locked)
    content = rules.require_payable(locked.asked)
    if locked.asked.document.document_type != PAYMENT_PROPOSAL:
        message = "Only a payment proposal is released line by line. Ask for a single release."
        raise Invalid(errors=[FieldError("", "not-a-proposal", message)])
    return content


def _release_all(
    tx: Tx, actor: Actor, locked: Locked, requests: Sequence[Request], at: Callable[[int, Request], str]
) -> list[Release]:
    if not requests:
        raise errors.AmountExceedsApproval("No line pays anything, so nothing is released.")
    grants = rules.judge_lines(locked.asked, requests, locked.others, _tally(tx, locked, requests), at)
    return _record(tx, actor, locked, grants)


def _tally(tx: Tx, locked: Locked, requests: Sequence[Request]) -> rules.Tally:
    document = locked.asked.document
    paid = list(locked.others) if document.document_type == PAYMENT_PROPOSAL else [document.id]
    return rules.Tally(store.counting(tx, document.id, (each.line_no for each in requests if each.line_no), paid))


def _record(tx: Tx, actor: Actor, locked: Locked, grants: Sequence[Grant]) -> list[Release]:
    document, occasion = locked.asked.document, {"forgotten": True} if locked.forgotten else {}
    made = [(_release(tx, actor, document, grant), grant) for grant in grants]
    releases = [each for each, _ in made]
    approvals = _approvals(tx, releases)
    store.add(tx, made, restricted=document.clearance is not None)
    payables.add_claims(
        tx, [_claim(each) for each in releases if each.paid_document_id != document.id or not each.line_no]
    )
    for each, grant in made:
        for document_id in each.document_ids:
            run = approvals[document_id]
            payment = grant.request.payment.to_json() if run.document.clearance == document.clearance else {}
            run.note("PAYMENT_RELEASED", **_facts(each), **payment, **occasion)
            run.announce("payment-released", release=_announced(each))
    for run in approvals.values():
        run.change_document(payment_state=PaymentState.RELEASED)
        runs.save(tx, actor, run, moves_tag=False)
    return releases


def _release(tx: Tx, actor: Actor, document: Document, grant: Grant) -> Release:
    assert document.current_version_id is not None
    assert grant.paid.current_version_id is not None
    return Release(
        id=new_id(),
        document_id=document.id,
        document_version_id=document.current_version_id,
        line_no=grant.request.line_no,
        paid_document_id=grant.paid.id,
        paid_version_id=grant.paid.current_version_id,
        released_at=tx.now,
        released_by_membership_id=actor.membership_id,
        payment=grant.request.payment,
    )


def _approvals(tx: Tx, releases: Iterable[Release]) -> dict[UUID, Run]:
    """By document. While a release stands, so do the approvals behind it."""
    ids = list({document_id for each in releases for document_id in each.document_ids})
    return {run.document.id: run for run in runs.load(tx, queries.approving_runs(tx, ids)).values()}


def _claim(release: Release) -> Claim:
    claim = Claim(release.id, release.paid_document_id, release.paid_version_id, released=True)
    if release.line_no is None:
        return claim
    return replace(
        claim, proposal_id=release.document_id, proposal_version_id=release.document_version_id, line_no=release.line_no
    )


def _facts(release: Release) -> Json:
    return {"releaseId": release.id, "lineNo": release.line_no, "paidDocumentId": release.paid_document_id}


def _announced(release: Release) -> Json:
    line = {"lineNo": release.line_no} if release.line_no else {}
    return {
        "id": str(release.id),
        "documentId": str(release.document_id),
        **line,
        "paidDocumentId": str(release.paid_document_id),
    }
