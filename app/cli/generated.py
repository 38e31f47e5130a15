"""The generated files of openapi/ and docs/. `attestary openapi` writes whatever has an entry here."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from app.api.application import create_app
from app.api.catalogue import problem_catalogue
from app.outbox.catalogue import documents as events
from app.outbox.catalogue.types import EVENT_TYPES, EventType
from app.policy.service.exchange import template_schema
from app.wiring.errors import CannotRun
from app.wiring.reference import settings_page


def _as_text(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def api_description() -> str:
    return _as_text(create_app(None).openapi())


def _event_schema(kind: EventType) -> str:
    return _as_text(events.schema(kind))


Files = dict[str, Callable[[], str]]

OPENAPI: Files = {
    "openapi.json": api_description,
    "workflow-template.schema.json": lambda: _as_text(template_schema()),
    "asyncapi.json": lambda: _as_text(events.asyncapi()),
    **{f"events/{events.file_name(kind)}": partial(_event_schema, kind) for kind in EVENT_TYPES},
}
DOCS: Files = {
    "integration/problems.md": problem_catalogue,
    "integration/event-types.md": events.page,
    "operations/settings.md": settings_page,
}


def write_all(folder: Path, files: Files) -> list[Path]:
    contents = {folder / name: make() for name, make in files.items()}
    try:
        for path, text in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CannotRun(f"Cannot write in {folder} ({error.strerror}). Choose a folder you can write in.") from None
    return list(contents)
