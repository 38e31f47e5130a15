"""What an owner, an administrator or a payslip's employee does with a document."""

from collections.abc import Callable
from functools import partial
from uuid import UUID

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.model import Acknowledgement, Run, World
from app.execution.rules import acknowledge
from app.execution.service import ending, holds, runs, sight
from app.intake.model import Document
from app.intake.service import lifecycle
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.model import Reasoned
from app.web.language import _
from app.web.page import Page
from app.web.pages.review.deciding import RUN, back_to, by_run, of_document
from app.web.pages.review.document import show_document
from app.web.routing import Pages

pages = Pages()

DOCUMENT = "/documents/{document_id:uuid}"
PAYSLIP = DOCUMENT + "/acknowledgements/{acknowledgement_id:uuid}"


def _change(
    page: Page, document_id: UUID, how: Callable[[Tx, Actor, Document, Tag, str], object], notice: str
) -> Response:
    reason, tag = page.form.parse(Reasoned).reason, page.form.tag

    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        how(tx, actor, document, tag, reason)
        return back_to(page, document_id, notice)

    return page.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)


@pages.post(f"{RUN}/withdraw", again=show_document)
def withdraw_workflow(page: Page, document_id: UUID, workflow_id: UUID) -> Response:
    reason, tag = page.form.parse(Reasoned).reason, page.form.tag

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        ending.withdraw(tx, actor, run, tag, reason)
        return back_to(page, document_id, _("The document is a draft again."))

    return page.write_on(by_run(document_id, workflow_id), act)


@pages.post(f"{DOCUMENT}/cancel", again=show_document)
def cancel_document(page: Page, document_id: UUID) -> Response:
    return _change(page, document_id, ending.cancel_document, _("The document is cancelled."))


@pages.post(f"{DOCUMENT}/amend", again=show_document)
def amend_document(page: Page, document_id: UUID) -> Response:
    return _change(page, document_id, ending.amend, _("The document is a draft again."))


@pages.post(f"{DOCUMENT}/hold", again=show_document)
def place_hold(page: Page, document_id: UUID) -> Response:
    return _change(page, document_id, partial(holds.set_hold, on=True), _("Payment is on hold."))


@pages.post(f"{DOCUMENT}/lift-hold", again=show_document)
def lift_hold(page: Page, document_id: UUID) -> Response:
    return _change(page, document_id, partial(holds.set_hold, on=False), _("The hold is lifted."))


@pages.post(f"{DOCUMENT}/delete", again=show_document)
def delete_document(page: Page, document_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        lifecycle.delete(tx, actor, document, page.form.tag)
        return page.done("/documents", _("The draft was deleted."))

    return page.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id, deleted_too=True), act)


def _on_payslip(
    page: Page,
    document_id: UUID,
    acknowledgement_id: UUID,
    rule: Callable[[Run, Actor, Acknowledgement, World], object],
    notice: str,
) -> Response:
    def find(tx: Tx, actor: Actor) -> tuple[Run, Acknowledgement]:
        run, asked = sight.lock_by_aside(tx, actor, Acknowledgement, acknowledgement_id)
        return of_document(run, document_id), asked

    def act(tx: Tx, actor: Actor, found: tuple[Run, Acknowledgement]) -> Reply:
        run, asked = found
        runs.apply(tx, actor, run, lambda world: rule(run, actor, asked, world))
        return back_to(page, document_id, notice)

    return page.write_on(find, act, for_employee=True)


@pages.post(f"{PAYSLIP}/acknowledge", again=show_document)
def acknowledge_payslip(page: Page, document_id: UUID, acknowledgement_id: UUID) -> Response:
    def rule(run: Run, actor: Actor, asked: Acknowledgement, world: World) -> object:
        return acknowledge.answer(run, actor, asked, page.form.tag, None, world)

    return _on_payslip(page, document_id, acknowledgement_id, rule, _("Thank you. The payslip is acknowledged."))


@pages.post(f"{PAYSLIP}/dispute", again=show_document)
def dispute_payslip(page: Page, document_id: UUID, acknowledgement_id: UUID) -> Response:
    def rule(run: Run, actor: Actor, asked: Acknowledgement, world: World) -> object:
        return acknowledge.answer(run, actor, asked, page.form.tag, page.form.parse(Reasoned).reason, world)

    return _on_payslip(page, document_id, acknowledgement_id, rule, _("Your objection is on record for payroll."))


@pages.post(f"{PAYSLIP}/resolve", again=show_document)
def resolve_payslip_dispute(page: Page, document_id: UUID, acknowledgement_id: UUID) -> Response:
    def rule(run: Run, actor: Actor, asked: Acknowledgement, world: World) -> object:
        return acknowledge.resolve(run, actor, asked, page.form.tag, page.form.parse(Reasoned).reason)

    return _on_payslip(page, document_id, acknowledgement_id, rule, _("The dispute is closed."))
