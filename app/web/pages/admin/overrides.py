"""Emergency override: asking for one, confirming a colleague's, and reviewing it afterwards."""

from typing import Any
from uuid import UUID

import structlog
from starlette.responses import Response

from app.authz.model import Sight
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.errors import NothingToReview, WorkflowEnded
from app.execution.model import Override, Run, World
from app.execution.rules import override as rules
from app.execution.service import override as overrides
from app.execution.service import runs, sight
from app.execution.service.override import Justification, ReviewOverride
from app.intake.service import access
from app.kernel.actor import Actor, Role
from app.kernel.model import try_parse
from app.kernel.refusal import FieldError, Invalid, NotFound, Refusal
from app.queries import asides, comments
from app.queries.workflows import live_runs
from app.web.language import N_, _, explain
from app.web.page import Page
from app.web.pages.admin.common import PAGE, brief_of_run
from app.web.pages.policy.common import attempt, show
from app.web.paging import after, cursor
from app.web.routing import Pages

pages = Pages(roles=(*rules.REVIEWERS, Role.OVERRIDE_OPERATOR))
pages.nav(N_("Overrides"), "/admin/overrides", group="manage", order=48)
log = structlog.get_logger()

_OPERATORS = (Role.OVERRIDE_OPERATOR,)
_STATES = ("AWAITING_REVIEW", "AWAITING_CONFIRMATION", "REVIEWED")
_REASONS = {
    "PAYMENT_DEADLINE_INCIDENT": N_("A payment deadline would be missed"),
    "APPROVERS_UNREACHABLE": N_("The approvers cannot be reached"),
    "SYSTEM_OUTAGE": N_("A system is down"),
    "OTHER": N_("Something else"),
}
_TYPED = ("reasonCode", "incidentRef", "reason")
# The address that leads back from signing in has to fit into a cookie.
_LONGEST_KEPT = 1500


def _cause(code: str) -> str:
    return _(_REASONS[code]) if code in _REASONS else code


def _reason_of(tx: Tx, override: Override | None) -> str:
    return comments.bodies(tx, [override.reason_comment_id]).get(override.reason_comment_id) or "" if override else ""


@pages.get("/admin/overrides")
def list_overrides(page: Page) -> Response:
    usual = "AWAITING_REVIEW" if page.actor.holds_anywhere(*rules.REVIEWERS) else "AWAITING_CONFIRMATION"
    state = page.query.get("state") if page.query.get("state") in _STATES else usual

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        found, last = asides.page(tx, actor, Override, [state], after(page), PAGE)
        current = [
            e for e in found if state != "AWAITING_CONFIRMATION" or rules.awaits_confirmation(e.run, e.aside, tx.now)
        ]
        for each in current:
            access.note_read(tx, each.run.document, "OVERRIDES")
        rows = [(each.aside, each.run, brief_of_run(tx, each.run)) for each in current]
        return {"rows": rows, "cursor": cursor(page, last), "state": state, "cause": _cause}

    return show(page, "admin/overrides.html", query)


@pages.get("/admin/overrides/open", roles=_OPERATORS)
def list_overridable_workflows(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        found, last = live_runs(tx, actor, after(page), PAGE, blocked=None, outdated=None)
        rows = [
            (each.run, brief_of_run(tx, each.run)) for each in found if not rules.against_operating(each.run, actor)
        ]
        return {"rows": rows, "cursor": cursor(page, last)}

    return show(page, "admin/overridable.html", query)


@pages.get("/admin/override/{document_id:uuid}", roles=_OPERATORS)
def override_form(page: Page, document_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        seen = sight.read_document(tx, actor, document_id, "OVERRIDES")
        run, world = runs.latest(tx, seen.document), runs.world(tx)
        if run is None or seen.sight is not Sight.FULL:
            raise NotFound
        if not run.workflow.is_live:
            raise WorkflowEnded
        pending, barred = rules.pending_request(run, world), rules.against_overriding(run, actor, world)
        step_up = attempt(lambda: rules.require_step_up(actor.identity, "", tx.now))
        given = {"reasonCode": pending.reason_code, "incidentRef": pending.incident_ref} if pending else {}
        return {
            "run": run,
            "brief": brief_of_run(tx, run),
            "tasks": [run.tasks[task_id] for task_id in rules.bypassed(run)],
            "pending": pending,
            "pending_reason": _reason_of(tx, pending),
            "lapses_at": pending and pending.requested_at + rules.CONFIRMATION_WINDOW,
            "needs_second": pending is None and _needs_second(run, actor, world),
            "barred": explain(barred) if barred else [],
            "step_up": _step_up_address(page, document_id) if isinstance(step_up, Refusal) else None,
            "given": given | (page.unseal(f"override {document_id} {actor.ref}", page.query.get("kept")) or {}),
            "causes": [(code, _cause(code)) for code in dict.fromkeys([*_REASONS, given.get("reasonCode", "OTHER")])],
            "cause": _cause,
            "word": _("OVERRIDE"),
        }

    return show(page, "admin/override.html", query)


def _needs_second(run: Run, actor: Actor, world: World) -> bool:
    authority = rules.authority_of(run, actor, world)
    return not isinstance(authority, Refusal) and bool(authority["needsSecondOperator"])


def _step_up_address(page: Page, document_id: UUID) -> str:
    """A sign-in can grow too old while the form is filled in. What was typed then comes along, sealed."""
    typed = {name: page.form.get(name) for name in _TYPED if page.form.get(name)}
    kept = page.seal(f"override {document_id} {page.actor.ref}", typed) if typed else ""
    back = page.url(f"/admin/override/{document_id}", kept=kept if len(kept) <= _LONGEST_KEPT else "")
    return page.url("/sign-in", next=back, step_up=1)


@pages.post("/admin/override/{document_id:uuid}/{workflow_id:uuid}", again=override_form, roles=_OPERATORS)
def override_approval(page: Page, document_id: UUID, workflow_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        if sight.require_run(tx, actor, run).document.id != document_id:
            raise NotFound
        signed_in = rules.require_step_up(actor.identity, "", tx.now)
        _asked, decision = overrides.prove_and_override(tx, actor, run, _emergency(page), signed_in)
        # Without the document's id, because its operator may no longer see it when a second tap is replayed.
        if decision is None:
            return page.done(f"/admin/override/{document_id}", _("A second operator has to confirm your request."))
        return page.done("/admin/overrides", _("The document is approved by override. Someone else will review it."))

    response = page.write_on(lambda tx, actor: sight.lock_overridden_too(tx, actor, workflow_id), act)
    log.warning("emergency_override", workflow_id=str(workflow_id), status=response.status_code)
    return response


def _emergency(page: Page) -> rules.Emergency:
    form, word = page.form, _("OVERRIDE")
    said, faults = try_parse(Justification, {name: form.get(name) for name in _TYPED if form.get(name)})
    if form.get("confirmation").casefold() != word.casefold():
        faults.append(FieldError("/confirmation", "not-confirmed", _("Type {word} to confirm.").format(word=word)))
    if said is None or faults:
        raise Invalid(errors=faults)
    shown = frozenset(filter(None, map(_id, form.all("taskIds[]"))))
    return rules.Emergency(form.tag, said.reason_code, said.reason, said.incident_ref, shown)


def _id(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None


@pages.get("/admin/overrides/{workflow_id:uuid}")
def read_override(page: Page, workflow_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run, seen = sight.read_run(tx, actor, workflow_id, "OVERRIDES")
        done = overrides.of_run(tx, run)
        if done is None or seen is not Sight.FULL:
            raise NotFound
        barred = rules.against_reviewing(run, done, actor)
        return {
            "run": run,
            "brief": brief_of_run(tx, run),
            "override": done,
            "waiting": rules.awaits_confirmation(run, done, tx.now),
            "reason": _reason_of(tx, done),
            "tasks": [run.tasks[task_id] for task_id in done.task_ids],
            "barred": explain(barred) if barred else [],
            "cause": _cause,
        }

    return show(page, "admin/override_review.html", query)


@pages.post("/admin/overrides/{workflow_id:uuid}/review", again=read_override, roles=rules.REVIEWERS)
def review_override(page: Page, workflow_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        if (done := overrides.of_run(tx, run)) is None:
            raise NothingToReview
        body, tag = page.form.parse(ReviewOverride), page.form.tag
        runs.apply(tx, actor, run, lambda world: rules.review(run, actor, done, tag, body.verdict, body.comment, world))
        return page.done("/admin/overrides", _("Your review is recorded."), document_id=run.document.id)

    return page.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)
