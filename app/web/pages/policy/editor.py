"""Writing a draft as YAML or JSON. A fault is shown with the line it is on."""

from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from app.commands import publish
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.formats.errors import EmptyFile, UnreadableFile
from app.formats.positions import Positions
from app.formats.structured import read_structured
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.model import Model, Text, parse
from app.kernel.refusal import FieldError, Invalid
from app.policy.model.policy import TemplateVersion
from app.policy.rules.template_faults import read_template
from app.policy.service import current as policies
from app.policy.service import drafts, exchange
from app.web.language import _, explain_field
from app.web.page import Page
from app.web.pages.policy.common import VERSION, about, attempt, find_version, path_of, show, tag_to_send
from app.web.routing import Pages

pages = Pages(roles=policies.EDITORS)

_AT = "/definition"
_MOST_FAULTS = 50
_STARTER = """\
schemaVersion: workflow-template/1
templateKey: my-template
displayName: Supplier invoices
documentTypes: [SUPPLIER_INVOICE]
matching:
  priority: 100
steps:
  - key: substance
    purpose: VERIFY_SUBSTANCE
    mode: SEQUENTIAL_ONE
    assignees:
      - selector: COST_CENTER_OWNER
  - key: finance
    purpose: AUTHORIZE_PAYMENT
    mode: ANY_OF
    assignees:
      - selector: ROLE
        roleKey: finance-approver
"""


class _Note(Model):
    change_note: Text


@dataclass(frozen=True, slots=True)
class Fault:
    line: int | None
    excerpt: str
    place: str
    message: str


def findings_of(tx: Tx, version: TemplateVersion) -> dict[str, Any]:
    """A draft's document types may have changed since it was saved, and then it cannot be analysed."""
    sound = attempt(lambda: read_template(version.source_json, policies.policy(tx).types))
    if isinstance(sound, Invalid):
        return {"found_in_draft": [], "unsound": sound.errors}
    return {"found_in_draft": publish.findings_of_draft(tx, version), "unsound": ()}


@pages.get("/policy/new")
def new_template(page: Page) -> Response:
    return show(page, "policy/editor.html", lambda tx, actor: {"version": None, "source": _STARTER} | _faults(page))


@pages.get(f"{VERSION}/edit")
def template_editor(page: Page, key: str, number: str) -> Response:
    """A version that is no draft is the start of the next one."""

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        version = find_version(tx, actor, key, number)
        kind: exchange.Format = "json" if page.query.get("format") == "json" else "yaml"
        source = exchange.export(actor, version, kind).decode()
        found = findings_of(tx, version) if version.status == "DRAFT" else {}
        return about(actor, version) | found | {"source": source, "tag": tag_to_send(page, version.tag)} | _faults(page)

    return show(page, "policy/editor.html", query)


@pages.post("/policy/new", again=new_template)
def create_template(page: Page) -> Response:
    return _create(page, None)


@pages.post(f"{VERSION}/next", again=template_editor)
def create_template_version(page: Page, key: str, number: str) -> Response:
    return _create(page, key)


def _create(page: Page, own_key: str | None) -> Response:
    def act(tx: Tx, actor: Actor) -> Reply:
        definition, note = _typed(page, tx)
        key = definition["templateKey"]
        if key != own_key and isinstance(attempt(lambda: drafts.find(tx, key, 1)), TemplateVersion):
            # The API would take it as that template's next version, which is not what this page says.
            message = _("There is already a template with this key. Choose another, or edit that template.")
            raise Invalid(errors=[FieldError(f"{_AT}/templateKey", "key-taken", message)])
        return _saved(page, drafts.create(tx, actor, definition, note))

    return page.write(act, configures=True)


@pages.post(f"{VERSION}/edit", again=template_editor)
def edit_template_version(page: Page, key: str, number: str) -> Response:
    def act(tx: Tx, actor: Actor, version: TemplateVersion) -> Reply:
        return _saved(page, drafts.edit(tx, actor, version, page.form.tag, *_typed(page, tx)))

    return page.write_on(lambda tx, actor: find_version(tx, actor, key, number), act, configures=True)


def _typed(page: Page, tx: Tx) -> tuple[Json, str]:
    source = page.form.raw("definition")
    try:
        definition = read_structured(source.encode())
    except (EmptyFile, UnreadableFile) as unreadable:
        fault = FieldError(_AT, unreadable.code, unreadable.detail)
        raise Invalid(errors=[fault], line=unreadable.facts.get("line")) from None
    if not isinstance(definition, dict):
        message = _("A template is one object, with fields such as schemaVersion, templateKey and steps.")
        raise Invalid(errors=[FieldError(_AT, "not-a-template", message)], line=None)
    read_template(definition, policies.policy(tx).types, _AT)
    return definition, parse(_Note, {"changeNote": page.form.get("changeNote")}).change_note


def _saved(page: Page, version: TemplateVersion) -> Reply:
    as_json = page.form.get("definition").startswith("{")
    notice = _("Draft {number} is saved.").format(number=version.version_no)
    return page.done(f"{path_of(version)}/edit{'?format=json' if as_json else ''}", notice)


def _faults(page: Page) -> dict[str, Any]:
    refusal, source = page.refusal, page.form.raw("definition")
    errors = [error for error in (refusal.errors if refusal else ()) if error.pointer.startswith(_AT)]
    if not (refusal and errors):
        return {"faults": []}
    lines, positions = source.split("\n"), None if "line" in refusal.facts else Positions(source)

    def located(error: FieldError) -> Fault:
        place = error.pointer.removeprefix(_AT)
        line = positions.line_of(place) if positions else refusal.facts["line"]
        excerpt = lines[line - 1].strip()[:200] if line and line <= len(lines) else ""
        # A message that names the nearest spelling or the allowed values says more than a translation of its code.
        message = explain_field(error) if error.code in ("required", "unknown-field") else error.message
        return Fault(line, excerpt, place.strip("/"), message)

    faults = sorted(map(located, errors), key=lambda fault: fault.line or 0)
    return {"faults": faults[:_MOST_FAULTS], "fault_count": len(faults)}
