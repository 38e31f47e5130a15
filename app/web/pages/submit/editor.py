"""The form for a document's facts and files: a new one, a draft, or one that has come back to be corrected."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.attachments.model import LARGEST_FILE, Attachment, StoredFile
from app.attachments.service import records
from app.authz.model import Sight
from app.commands import attachments as file_commands
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.errors import Erased
from app.execution.rules.standing import require
from app.execution.service import runs, sight
from app.intake.model import Document, NewDocument, Seen
from app.intake.rules import rights
from app.intake.service import access, attachments, drafts
from app.kernel.actor import Actor, Role
from app.kernel.refusal import NotFound, Refusal
from app.policy.model.document_type import PAYSLIP
from app.policy.service import current as policies
from app.queries import comments
from app.web.errors import MalformedForm
from app.web.page import Page
from app.web.pages.submit import choices, held, layout
from app.web.pages.submit.sheet import MOST_LINES, Sheet, shown
from app.web.routing import Pages

pages = Pages(roles=[*rights.SUBMITTERS, Role.WORKFLOW_ADMIN])

EXTERNAL_SYSTEM = "web"


@dataclass(frozen=True, slots=True)
class Returned:
    by: str
    comment: str


@pages.get("/submit/new", roles=rights.SUBMITTERS)
def new(page: Page) -> Response:
    sheet, waiting = page.read(lambda tx, actor: _blank(page, tx, actor)), held.carried(page)
    # The same form, or the same upload, makes one document however often it is sent.
    ref = page.form.get("_ref") or (waiting[0].file.id.hex if waiting else secrets.token_hex(16))
    unread = page.unseal("unread", page.query.get("unread"))
    return _draw(page, sheet, "/submit/new", document=None, ref=ref, unread=unread)


@pages.post("/submit/new", again=new, roles=rights.SUBMITTERS, upload_limit=LARGEST_FILE)
def create(page: Page) -> Response:
    if not re.fullmatch("[0-9a-f]{32}", ref := page.form.get("_ref")):
        raise MalformedForm

    def save(stored: Callable[[], list[StoredFile]]) -> Response:
        def act(tx: Tx, actor: Actor) -> Reply:
            sheet = _blank(page, tx, actor)
            with sheet.placing_faults(page.form):
                received = drafts.create(
                    tx, actor, NewDocument(sheet.kind.key, EXTERNAL_SYSTEM, ref, sheet.read(page.form))
                )
            if received.created:
                attachments.attach(tx, actor, received.document, stored())
            return _saved(page, received.document)

        return page.write(act)

    return _keeping_files(page, save, lambda: new(page))


@pages.get("/submit/{document_id:uuid}")
def edit(page: Page, document_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> tuple[Document, Sheet, list[Attachment], Returned | None] | None:
        seen = sight.read_document(tx, actor, document_id)
        document = seen.document
        if seen.sight is not Sight.FULL or rights.against_editing(actor, document):
            return None
        return (
            document,
            _stored(page, tx, actor, document),
            attachments.of_draft(tx, document),
            _returned(page, tx, document),
        )

    if (found := page.read(query)) is None:
        return page.redirect(f"/documents/{document_id}")
    document, sheet, files, returned = found
    # Adding a line must not pass off what someone else has saved meanwhile as seen.
    tag = page.form.tag if "_addLine" in page.form and not page.refusal else document.tag
    return _draw(page, sheet, f"/submit/{document_id}", document=document, tag=tag, files=files, returned=returned)


@pages.post("/submit/{document_id:uuid}", again=edit, upload_limit=LARGEST_FILE)
def save_draft(page: Page, document_id: UUID) -> Response:
    def save(stored: Callable[[], list[StoredFile]]) -> Response:
        def act(tx: Tx, actor: Actor, seen: Seen) -> Reply:
            require(rights.against_editing(actor, seen.document))
            sheet = _stored(page, tx, actor, seen.document)
            with sheet.placing_faults(page.form):
                document = drafts.edit(tx, actor, seen.document, page.form.tag, sheet.read(page.form)).document
            removed = page.form.all("removeFiles[]")
            attachments.detach(
                tx, actor, document, [f for f in attachments.of_draft(tx, document) if str(f.id) in removed]
            )
            attachments.attach(tx, actor, document, [f for f in stored() if not records.find(tx, document.id, f.id)])
            return _saved(page, document)

        return page.write_on(lambda tx, actor: file_commands.lock(tx, actor, document_id), act)

    return _keeping_files(page, save, lambda: edit(page, document_id))


def _keeping_files(
    page: Page, save: Callable[[Callable[[], list[StoredFile]]], Response], draw: Callable[[], Response]
) -> Response:
    """Saves the form or adds a line to it. Whenever the form comes back, the files that were sent come with it."""
    arrived = held.hold(page, page.form.files("files"))
    try:
        if "_addLine" not in page.form:
            return save(lambda: held.usable([*held.carried(page), *arrived]))
    except Refusal:
        held.carry_on(page, arrived)
        raise
    held.carry_on(page, arrived)
    return draw()


def _saved(page: Page, document: Document) -> Reply:
    return page.done(f"/submit/{document.id}/route", document_id=document.id)


def _blank(page: Page, tx: Tx, actor: Actor) -> Sheet:
    asked, roster = page.form if page.form.fields else page.query, page.roster
    kind, entities = choices.kinds_for(tx, actor).get(asked.get("type")), choices.entities_for(roster, actor)
    if kind is None or not entities:
        raise NotFound
    entity = roster.entities[asked.get("entity") if asked.get("entity") in entities else entities[0]]
    content: dict[str, Any] = {"legalEntityRef": entity.ref}
    own = roster.by_id[actor.membership_id].employee_ref
    if own and kind.key != PAYSLIP and "employeeRef" in kind.definition.required_fields:
        content["employeeRef"] = own
    if any(slot.key == "currency" for slot in layout.content_slots(kind, content, roster, entities, new=True)):
        content["currency"] = entity.currency
    return Sheet.of(kind, content, roster, entities, new=True)


def _stored(page: Page, tx: Tx, actor: Actor, document: Document) -> Sheet:
    latest = access.draft_of(tx, document.id) or access.current_version(tx, document)
    if latest is None or latest.content is None:
        raise Erased
    kind, entities = policies.policy(tx).types[document.document_type], choices.entities_for(page.roster, actor)
    return Sheet.of(kind, latest.content.to_json(), runs.world(tx).roster, entities, new=False)


def _returned(page: Page, tx: Tx, document: Document) -> Returned | None:
    run = runs.latest(tx, document)
    for decision in run.decisions if run else ():
        if decision.decision_type == "REJECT":
            comment = comments.bodies(tx, [decision.comment_id]).get(decision.comment_id, "")
            return Returned(runs.world(tx).roster.by_id[decision.actor_membership_id].display_name, comment)
    return None


def _draw(page: Page, sheet: Sheet, action: str, **values: Any) -> Response:
    # A file that has lapsed keeps its ticket until that has been said, so that it is never left out unnoticed.
    told = page.refusal and any(error.code == held.LAPSED for error in page.refusal.errors)
    waiting = [each for each in held.carried(page) if not (told and each.lapsed)]
    tools: dict[str, Any] = {"shown": shown, "place": layout.place, "coding": layout.CODING, "most_lines": MOST_LINES}
    unset: dict[str, Any] = {"tag": None, "files": [], "returned": None, "ref": None, "unread": None}
    return page.render(
        "submit/editor.html",
        sheet=sheet,
        action=action,
        kind_name=choices.name_of(sheet.kind),
        rows=sheet.rows(page.form),
        waiting=waiting,
        **tools | unset | values,
    )
