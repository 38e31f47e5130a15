"""The reader's language. Each area has its own catalogue in `locales`, and all are read as one."""

from contextvars import ContextVar
from functools import cache
from pathlib import Path

from babel.messages.pofile import read_po

from app.kernel.refusal import FieldError, Refusal

LOCALES = Path(__file__).parent / "locales"
LANGUAGES = {"en": "English", "sv": "Svenska"}

current: ContextVar[str] = ContextVar("language", default="en")


def choose(chosen: str | None, accepted: str) -> str:
    """The reader's own choice, or else the first that their browser asks for."""
    wanted = [chosen, *(entry.strip()[:2].lower() for entry in accepted.split(","))]
    return next((language for language in wanted if language in LANGUAGES), "en")


@cache
def catalogue(language: str) -> dict[tuple[str | None, str], tuple[str, ...]]:
    """The singular and any plural, by context and English text."""
    found: dict[tuple[str | None, str], tuple[str, ...]] = {}
    for path in sorted((LOCALES / language).glob("*.po"), key=lambda path: (path.stem != "shell", path)):
        with path.open("rb") as file:
            for message in read_po(file, locale=language, abort_invalid=True):
                text = message.id if isinstance(message.id, str) else message.id[0]
                forms = (message.string,) if isinstance(message.string, str) else tuple(message.string or ())
                if text and forms and all(forms):
                    found.setdefault((message.context, text), forms)
    return found


def _look_up(context: str | None, text: str) -> str | None:
    forms = catalogue(current.get()).get((context, text))
    return forms[0] if forms else None


def gettext(text: str) -> str:
    return _look_up(None, text) or text


def pgettext(context: str, text: str) -> str:
    return _look_up(context, text) or text


def ngettext(one: str, many: str, count: int) -> str:
    forms = catalogue(current.get()).get((None, one), (one, many))
    return forms[0] if count == 1 else forms[-1]


_ = gettext


def N_(text: str) -> str:
    """Marks a constant, which is translated where it is shown."""
    return text


def explain(refusal: Refusal) -> list[str]:
    """A refusal is translated by its code. Its detail can name a limit or a person, so it follows as it is."""
    general = _look_up("refusal", refusal.code)
    if general is None:
        return [refusal.detail]
    # English has an entry only where the API's words are for programs, and then so is the detail.
    for_programs = ("refusal", refusal.code) in catalogue("en") and refusal.code != "validation-failed"
    return [general] if for_programs or refusal.detail == refusal.message else [general, refusal.detail]


def explain_code(code: str, detail: str) -> str:
    """For a refusal that was stored."""
    return _look_up("refusal", code) or detail


def explain_field(error: FieldError) -> str:
    return _look_up("field", error.code) or error.message
