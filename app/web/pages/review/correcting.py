"""An approver's correction. The form shows every field, and unlocks those that the step may change."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.model.roster import Roster
from app.execution.errors import Erased
from app.execution.model import Run
from app.execution.rules.correct import against_correcting
from app.execution.rules.standing import require, standing
from app.execution.service import restart, runs, sight
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.model import Reasoned, parse
from app.kernel.refusal import FieldError, Refusal, pointer
from app.policy.model.content import CONTENT_FIELDS, Line
from app.web import briefs, formats, words
from app.web.forms import Form
from app.web.language import _
from app.web.page import Page
from app.web.pages.review import contents
from app.web.pages.review.deciding import TASK, back_to, by_task, of_document
from app.web.pages.review.document import show_document
from app.web.routing import Pages

pages = Pages()

LINES_PER_PAGE = 25
_OWN_FIELDS = [name for name in CONTENT_FIELDS if name not in ("lines", "attributes")]
_LINE_FIELDS = list(dict.fromkeys(["description", *(field.alias or name for name, field in Line.model_fields.items())]))
_OF_PROPOSALS = ("payeeAccount", "documentId", "currency")
_MOST_OPTIONS = 300


@dataclass(frozen=True, slots=True)
class Slot:
    # The field's JSON pointer in the content, which is also its name in the form.
    at: str
    label: str
    text: str
    locked: bool
    kind: str = "text"
    options: Sequence[tuple[str, str]] = ()


@pages.get(f"{TASK}/correct")
def correcting(page: Page, document_id: UUID, task_id: UUID) -> Response:
    start = int(after) if re.fullmatch("[0-9]{1,5}", after := page.query.get("after")) else 0

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run, world = of_document(sight.read_by_task(tx, actor, task_id, "DOCUMENT"), document_id), runs.world(tx)
        task = run.tasks[task_id]
        require(standing(run, task, actor, world))
        require(against_correcting(run, task))
        allowed, content = run.plan_of(run.step_of(task)).correctable_fields, _sealed(tx, run)
        lines, end = content.get("lines", []), start + LINES_PER_PAGE
        # A blank line at the end is how one is added.
        shown: list[tuple[int, Json]] = list(enumerate([*lines, *[{}] * ("lines" in allowed)]))[start:end]
        return {
            "about": briefs.of_run(tx, run),
            "task": task,
            "slots": list(_own_slots(content, allowed, world.roster)),
            "lines": [(i, bool(line), list(_line_slots(i, line, allowed, world.roster))) for i, line in shown],
            "removable": "lines" in allowed,
            "cursor": end if end < len(lines) + ("lines" in allowed) else None,
        }

    return page.render("review/correct.html", **page.read(query))


@pages.post(f"{TASK}/correct", again=(correcting, show_document))
def correct_document(page: Page, document_id: UUID, task_id: UUID) -> Response:
    reason, tag = parse(Reasoned, {"reason": page.form.get("reason")}).reason, page.form.tag

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        content, places = _corrected(_sealed(tx, run), page.form)
        try:
            done = restart.correct(tx, actor, run, task_id, tag, content, reason)
        except Refusal as refusal:
            refusal.errors = tuple(_in_form(error, places) for error in refusal.errors)
            raise
        if done.run is run:
            return back_to(page, document_id, _("The new wording was noted."))
        return back_to(page, document_id, _("The document was corrected, and its approval has started over."))

    return page.write_on(by_task(document_id, task_id), act)


def _sealed(tx: Tx, run: Run) -> Json:
    version = access.current_version(tx, run.document)
    if version is None or version.content is None:
        raise Erased
    return version.content.to_json()


def _own_slots(content: Json, allowed: Sequence[str], roster: Roster) -> Iterator[Slot]:
    for name in _OWN_FIELDS:
        if name in allowed or name in content:
            yield _slot(pointer(name), name, content.get(name), name not in allowed, roster)
    for name, value in content.get("attributes", {}).items():
        locked = "attributes" not in allowed or isinstance(value, list | dict)
        yield Slot(pointer("attributes", name), words.spelled(name), _as_typed("", value), locked)


def _line_slots(index: int, line: Json, allowed: Sequence[str], roster: Roster) -> Iterator[Slot]:
    for name in _LINE_FIELDS:
        named = f"lines.{name}" in allowed
        if name in line or named or ("lines" in allowed and name not in _OF_PROPOSALS):
            yield _slot(pointer("lines", index, name), name, line.get(name), not (named or "lines" in allowed), roster)


def _slot(at: str, name: str, value: Any, locked: bool, roster: Roster) -> Slot:
    label, text = words.field(name), _as_typed(name, value)
    if locked:
        return Slot(
            at, label, text if name in contents.AMOUNTS else contents.text_of(name, value, None, roster), locked
        )
    options: list[tuple[str, str]] = []
    if name in contents.TRUTHS:
        options = [("true", _("Yes")), ("false", _("No"))]
    elif name == "legalEntityRef":
        options = words.entity_choices(roster)
    elif name == "costCenterRef" and len(roster.cost_centers) <= _MOST_OPTIONS:
        usable = (ref for ref, center in roster.cost_centers.items() if center.status == "ACTIVE" or ref == value)
        options = [(ref, words.cost_center(roster, ref)) for ref in sorted(usable)]
    kind = "date" if name in contents.DAYS else "amount" if name in contents.AMOUNTS else "text"
    return Slot(at, label, text, locked, kind, options)


def _as_typed(name: str, value: Any) -> str:
    """As a one-line field holds it."""
    if value is None:
        return ""
    if name in contents.AMOUNTS:
        return formats.number(value, len(value.partition(".")[2]))
    text = ", ".join(value) if name in contents.LISTS else value if isinstance(value, str) else json.dumps(value)
    return re.sub(r"[\r\n]+", " ", text).strip()


def _corrected(sealed: Json, form: Form) -> tuple[Json, list[int]]:
    """With each line's place in the form. What is left out or sent back as it was stays exactly as it is sealed."""
    content, sent = copy.deepcopy(sealed), dict(form.fields)
    lines: list[Json] = [*content.get("lines", []), {}]

    def take(into: Json, name: str, *path: str | int) -> None:
        typed, kind = sent.get(pointer(*path)), "" if path[0] == "attributes" else name
        if typed is None or typed.strip() == _as_typed(kind, into.get(name)):
            return
        if typed.strip():
            into[name] = _read(kind, typed.strip(), into.get(name))
        else:
            into.pop(name, None)

    for name in _OWN_FIELDS:
        take(content, name, name)
    for name in list(content.get("attributes", ())):
        take(content["attributes"], name, "attributes", name)
    for index, line in enumerate(lines):
        for name in _LINE_FIELDS:
            take(line, name, "lines", index, name)
    removed = set(form.all("_remove"))
    places = [index for index, line in enumerate(lines) if line and str(index) not in removed]
    return content | {"lines": [lines[index] for index in places] or None}, places


def _in_form(error: FieldError, places: list[int]) -> FieldError:
    """Once a line is removed, those after it have other numbers in the content than in the form."""
    found = re.match("/content/lines/([0-9]+)", error.pointer)
    if found is None or int(found[1]) >= len(places):
        return error
    return replace(error, pointer=f"/content/lines/{places[int(found[1])]}{error.pointer[found.end() :]}")


def _read(name: str, typed: str, before: Any) -> Any:
    if name in contents.AMOUNTS:
        return formats.read_number(typed)
    if name in contents.LISTS:
        return [each.strip() for each in typed.split(",") if each.strip()]
    if name in contents.TRUTHS:
        return typed == "true"
    if not name and isinstance(before, int | float):
        # An attribute keeps its kind. Anything else stays text, for the type's schema to refuse.
        with suppress(ValueError):
            if re.fullmatch(r"true|false|-?[0-9]{1,15}(\.[0-9]{1,9})?", plain := formats.read_number(typed)):
                return json.loads(plain)
    return typed
