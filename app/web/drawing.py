"""What the macros in `ui.html` keep track of while one page is drawn."""

import secrets
from dataclasses import dataclass, field

from app.kernel.refusal import Refusal, pointer
from app.web.forms import Form
from app.web.language import explain, explain_field

# What took effort to write. It is shown again even if its form is gone.
_PROSE = ("comment", "reason", "body", "question", "answer", "definition", "changeNote", "purpose", "basis")


@dataclass(frozen=True, slots=True)
class Field:
    id: str
    # What was sent under its name, if its form has come back.
    typed: list[str] | None
    errors: list[str]


@dataclass
class Drawing:
    sent: Form
    refusal: Refusal | None
    _count: int = 0
    _in_sent_form: bool = False
    _drawn: set[str] = field(default_factory=set)
    # For each error that stands beside a field: that field's id and label.
    _placed: dict[str, tuple[str, str]] = field(default_factory=dict)

    def open_form(self, name: str) -> str:
        """Gives the form's idempotency key, which is new each time it is drawn."""
        self._in_sent_form = self.came_back(name)
        return secrets.token_urlsafe(16)

    def close_form(self) -> str:
        self._in_sent_form = False
        return ""

    def came_back(self, name: str) -> bool:
        return self.sent.get("_form") == name

    def new_id(self) -> str:
        self._count += 1
        # Random as well, because htmx puts parts of several drawings into one page.
        return f"f{self._count}-{secrets.token_hex(2)}"

    def field(self, name: str, label: str, at: str | None = None) -> Field:
        field_id = self.new_id()
        if not self._in_sent_form:
            return Field(field_id, None, [])
        self._drawn.add(name)
        at = at or pointer(*name.removesuffix("[]").split("."))
        errors = [e for e in (self.refusal.errors if self.refusal else ()) if f"{e.pointer}/".startswith(f"{at}/")]
        self._placed.update({error.pointer: (field_id, label) for error in errors})
        return Field(field_id, self.sent.all(name), [explain_field(error) for error in errors])

    @property
    def explanation(self) -> list[str]:
        return explain(self.refusal) if self.refusal else []

    @property
    def faults(self) -> list[tuple[str | None, str, str]]:
        """The field's id, label and message of every error. Known once the page's fields are drawn."""
        found = []
        for error in self.refusal.errors[:50] if self.refusal else ():
            field_id, label = self._placed.get(error.pointer) or (None, error.pointer.strip("/"))
            found.append((field_id, label, explain_field(error)))
        return found

    @property
    def unplaced_text(self) -> list[str]:
        return [self.sent.get(name) for name in _PROSE if self.sent.get(name) and name not in self._drawn]
