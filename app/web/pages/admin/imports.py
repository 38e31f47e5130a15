"""Importing a spreadsheet. The preview carries the file in its form, so nothing is stored until it is applied."""

import base64
import csv
import io
from typing import Any, Literal

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.model.changes import Change, SyncPlan
from app.directory.model.entries import TimeZone
from app.directory.model.sheets import COLUMNS, Upload
from app.directory.service import imports
from app.directory.service.sync import Run
from app.formats.tables import TableOptions
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.model import Model, Name, parse
from app.kernel.refusal import FieldError, Invalid, NotFound, StaleVersion
from app.web import formats
from app.web.errors import MalformedForm
from app.web.language import _
from app.web.page import Page
from app.web.pages.admin import entries
from app.web.pages.admin.fields import field_name, field_value
from app.web.pages.admin.people import ADMINS, reading
from app.web.routing import Pages

pages = Pages(roles=ADMINS)

_PATH = "/admin/people/import"
_LARGEST = 8_000_000
# A form's field has a limit of its own, well below the file's.
_PART = 1_000_000
_MOST_SHOWN = 200
_LISTS = {"members": "", "authority": "/limits", "costCenters": "/cost-centres"}


class _Options(Model):
    section: Literal["members", "authority", "costCenters"]
    decimal_separator: Literal[".", ","] | None = None
    date_order: Literal["DMY", "MDY", "YMD"] | None = None
    encoding: Name | None = None
    sheet: Name | None = None
    time_zone: TimeZone | None = None
    ignore_unknown_columns: Literal["true"] | None = None


@pages.get(_PATH)
def import_form(page: Page) -> Response:
    return reading(page, "admin/import.html", lambda tx, actor: {"zone": formats.zone.get(), "largest": _LARGEST})


@pages.get(f"{_PATH}/blank")
def blank_sheet(page: Page) -> Response:
    if (section := page.query.get("section")) not in COLUMNS:
        raise NotFound
    text = io.StringIO()
    csv.writer(text).writerow(column.key for column in COLUMNS[section])
    return page.download(text.getvalue().encode(), f"{section}.csv", "text/csv")


@pages.post(f"{_PATH}/preview", again=import_form, upload_limit=_LARGEST)
def preview_import(page: Page) -> Response:
    data = _file(page)
    options, upload = _read(page, data)

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        plan, encoded = _plan(page, tx, actor, upload, dry=True), base64.urlsafe_b64encode(data).decode()
        return {
            "upload": upload,
            "plan": plan,
            "created": sum(change.before is None for change in plan.changes),
            "rows": [(change, _fields(change)) for change in plan.changes[:_MOST_SHOWN]],
            "tag": _tag(plan),
            "options": options.to_json(),
            "file_parts": [encoded[start : start + _PART] for start in range(0, len(encoded), _PART)],
        }

    return reading(page, "admin/import_preview.html", query)


def _afresh(page: Page) -> Response:
    return preview_import(page) if isinstance(page.refusal, StaleVersion) else import_form(page)


@pages.post(_PATH, again=_afresh, upload_limit=_LARGEST * 4 // 3)
def import_sheet(page: Page) -> Response:
    options, upload = _read(page, _file(page))

    def act(tx: Tx, actor: Actor) -> Reply:
        # Before it is staged, which holds back every decision in the tenant.
        page.form.tag.require(_tag(_plan(page, tx, actor, upload, dry=True)))
        changes = _plan(page, tx, actor, upload, dry=False).changes
        created = sum(change.before is None for change in changes)
        notice = _("Imported: {new} new and {changed} changed.").format(new=created, changed=len(changes) - created)
        return page.done(f"/admin/people{_LISTS[options.section]}", notice)

    return page.write(act, configures=True)


def _file(page: Page) -> bytes:
    if sent := page.form.files("file"):
        return sent[0].body.rewound().read()
    if "_part" not in page.form:
        raise Invalid(errors=[FieldError("/file", "no-file", _("Choose a file."))])
    try:
        return base64.urlsafe_b64decode("".join(page.form.all("_part")))
    except ValueError:
        raise MalformedForm from None


def _read(page: Page, data: bytes) -> tuple[_Options, Upload]:
    names = (field.alias or name for name, field in _Options.model_fields.items())
    asked = parse(_Options, {name: page.form.get(name) for name in names if page.form.get(name)})
    options = TableOptions(asked.decimal_separator, asked.date_order, asked.encoding, asked.sheet)
    ignoring = bool(asked.ignore_unknown_columns)
    return asked, imports.read_sheet(asked.section, data, options, asked.time_zone, ignore_unknown_columns=ignoring)


def _plan(page: Page, tx: Tx, actor: Actor, upload: Upload, *, dry: bool) -> SyncPlan:
    return imports.import_sheet(tx, actor, upload, Run(page.services.trusts_issuer, dry))


def _tag(plan: SyncPlan) -> Tag:
    """What the changes start from. What they lead to has new ids and times on every run."""
    return entries.tag_of([[each.section, each.ref, each.before and each.before.to_json()] for each in plan.changes])


def _fields(change: Change) -> list[tuple[str, str, str]]:
    before, after = change.before.to_json() if change.before else {}, change.after.to_json()
    unsaid = ("membershipId", "ref", *(() if before else ("issuer", "status")))
    return [
        (field_name(name), field_value(name, before.get(name)), field_value(name, after.get(name)))
        for name in change.fields
        if name not in unsaid
    ]
