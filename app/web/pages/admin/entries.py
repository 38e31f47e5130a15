"""Changing one entry of the directory from a form."""

from collections.abc import Callable
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from app.db.tx import Tx
from app.directory.model.entries import Windowed
from app.directory.model.roster import Roster
from app.directory.service import edits
from app.directory.service.sync import Run
from app.kernel.actor import Actor
from app.kernel.canonical import Json, canonical, sha256
from app.kernel.clock import rfc3339
from app.kernel.etag import Tag
from app.kernel.model import Model
from app.kernel.refusal import FieldError, Refusal
from app.web import formats
from app.web.page import Page
from app.web.pages.policy.common import typed_days, typed_window

_DAYS = {"/validFrom": "/first", "/validUntil": "/last"}


def tag_of(shown: Model | list[object]) -> Tag:
    """Entries have no version, so their content stands for one: a page left open must not undo a later change."""
    content = shown.to_json() if isinstance(shown, Model) else shown
    return Tag("entry", int.from_bytes(sha256(canonical(content))[:7]))


def zone_of(roster: Roster, entity_ref: str | None) -> str:
    entity = roster.entities.get(entity_ref or "")
    return entity.time_zone if entity else str(formats.zone.get())


def days_of(entry: Windowed | None, zone: str) -> tuple[date | None, date | None]:
    """The first and the last day of its window, whose end is exclusive."""
    start, end = (entry.valid_from, entry.valid_until) if entry else (None, None)
    return (
        start.astimezone(ZoneInfo(zone)).date() if start else None,
        (end - timedelta(milliseconds=1)).astimezone(ZoneInfo(zone)).date() if end else None,
    )


def window(page: Page, before: Windowed | None, zone: str, shown_in: str | None = None) -> Json:
    """The ends that the form changes. One that is left as it was shown keeps its time of day."""
    ends = zip(_DAYS, typed_days(page), days_of(before, shown_in or zone), typed_window(page, zone), strict=True)
    return {at[1:]: rfc3339(moment) if moment else None for at, typed, shown, moment in ends if typed != shown}


def put(
    page: Page, tx: Tx, actor: Actor, section: str, ref: str, fields: Json, field_of: Callable[[str], str] = str
) -> Roster:
    """The directory afterwards. `field_of` turns a fault's pointer into that of the form's field."""
    try:
        return edits.put_entry(tx, actor, section, ref, fields, Run(page.services.trusts_issuer, dry=False)).roster
    except Refusal as refusal:
        pointers = (field_of(error.pointer) for error in refusal.errors)
        refusal.errors = tuple(
            FieldError(_DAYS.get(at, at), error.code, error.message)
            for at, error in zip(pointers, refusal.errors, strict=True)
        )
        raise
