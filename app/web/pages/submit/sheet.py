"""A document's content as a form, and back. What the form has no field for is kept as it was."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from app.directory.model.roster import Roster
from app.kernel.canonical import Json
from app.kernel.refusal import FieldError, Invalid
from app.policy.model.document_type import DocumentType
from app.web import language
from app.web.forms import Form
from app.web.language import _
from app.web.pages.submit import layout
from app.web.pages.submit.layout import Slot

MOST_LINES = 50


@dataclass(frozen=True, slots=True)
class Sheet:
    kind: DocumentType
    content: Json
    fields: list[Slot]
    attributes: list[Slot]
    # Empty where the lines cannot be edited.
    columns: list[Slot]

    @classmethod
    def of(cls, kind: DocumentType, content: Json, roster: Roster, entities: Sequence[str], *, new: bool) -> "Sheet":
        lines = content.get("lines", [])
        columns = layout.line_slots(kind, lines, roster) if len(lines) <= MOST_LINES else []
        fields = layout.content_slots(kind, content, roster, entities, new=new)
        return cls(kind, content, fields, list(layout.attribute_slots(kind)), columns)

    def rows(self, form: Form) -> list[Json]:
        """The lines that there are, and a blank one for each that has been added since."""
        lines = self.content.get("lines", [])
        sent = sum(f"lines.{row}.amount" in form for row in range(MOST_LINES)) + ("_addLine" in form)
        return [*lines, *[{}] * (min(sent, MOST_LINES) - len(lines))]

    def read(self, form: Form) -> Json:
        content = _filled(self.content, self.fields, form, "")
        if "supplierRef" in self.kind.definition.required_fields and "supplierName" in content:
            content.setdefault("supplierRef", content["supplierName"][:200].rstrip())
        if self.columns and ((lines := list(self._lines(form).values())) or self.content.get("lines")):
            content["lines"] = lines
        if self.attributes:
            content["attributes"] = _filled(self.content.get("attributes", {}), self.attributes, form, "attributes.")
        return content

    @contextmanager
    def placing_faults(self, form: Form) -> Iterator[None]:
        """Blank and removed rows are no lines, so a fault in the second line may belong beside the third row."""
        try:
            yield
        except Invalid as invalid:
            rows = list(self._lines(form)) if self.columns else []
            raise Invalid(errors=[_placed(error, rows) for error in invalid.errors]) from None

    def _lines(self, form: Form) -> dict[int, Json]:
        removed = form.all("removeLines[]")
        lines = {row: _filled(line, self.columns, form, f"lines.{row}.") for row, line in enumerate(self.rows(form))}
        return {row: line for row, line in lines.items() if line and str(row) not in removed}


def shown(slot: Slot, value: Any) -> str:
    if value is None:
        return ""
    if slot.shape in ("amount", "number"):
        return str(value).replace(".", ",") if language.current.get() == "sv" else str(value)
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if slot.shape in ("list", "prose") else " ".join(text.splitlines())


def _filled(before: Json, slots: Sequence[Slot], form: Form, prefix: str) -> Json:
    after = dict(before)
    for slot in slots:
        name, old = prefix + slot.key, before.get(slot.key)
        if slot.shape == "flag":
            # An attribute may be required, and then unticked has to mean false.
            if name in form or old or prefix:
                after[slot.key] = name in form
        # Left alone, a value keeps what its field cannot show, such as a line break.
        elif name in form and form.get(name) != shown(slot, old).strip():
            after[slot.key] = _typed(slot, form, name) if form.get(name) else None
    return {key: value for key, value in after.items() if value is not None}


def _typed(slot: Slot, form: Form, name: str) -> Any:
    """What cannot be read is passed on as text, for the use case to refuse by name."""
    text = form.get(name)
    match slot.shape:
        case "amount":
            return form.number(name)
        case "number" if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,15})?", number := form.number(name)):
            return float(number) if "." in number else int(number)
        case "currency":
            return text.upper()
        case "list":
            return [line.strip() for line in text.splitlines() if line.strip()]
        case "choice":
            return next((value for sent, _, value in slot.options if sent == text), text)
    return text


def _placed(error: FieldError, rows: list[int]) -> FieldError:
    at = re.sub(
        r"(?<=^/content/lines/)[0-9]+", lambda line: str(rows[int(line[0])]) if rows else line[0], error.pointer
    )
    message = _("Fill this in.") if error.code == "required" else error.message
    return replace(error, pointer=at, message=message)
