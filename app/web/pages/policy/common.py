"""What the console's pages share."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any, TypeVar

from starlette.responses import Response

from app.audit import service as audit
from app.db.tx import Tx
from app.directory.rules.days import end_of, start_of
from app.directory.service import current as directory
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.model import Day, Model, parse
from app.kernel.refusal import NotFound, Refusal, StaleVersion
from app.policy.model.policy import TemplateVersion
from app.policy.service import current as policies
from app.policy.service import drafts
from app.web import formats
from app.web.page import Page
from app.web.pages.policy.terms import Terms

T = TypeVar("T")

VERSION = "/policy/templates/{key}/{number}"


def show(page: Page, template: str, query: Callable[[Tx, Actor], dict[str, Any]]) -> Response:
    """Draws what the query reads, with `terms` for the same moment of the directory and the policy."""

    def read(tx: Tx, actor: Actor) -> dict[str, Any]:
        return {"terms": terms_of(tx)} | query(tx, actor)

    return page.render(template, **page.read(read))


def terms_of(tx: Tx) -> Terms:
    return Terms(directory.roster(tx), policies.policy(tx))


def attempt(check: Callable[[], T]) -> T | Refusal:
    """What a command's own checks say, so that a page offers only what would be allowed."""
    try:
        return check()
    except Refusal as refusal:
        return refusal


def tag_to_send(page: Page, current: Tag) -> str:
    """A form that comes back for another reason keeps its tag, or it would overwrite a change that nobody showed."""
    unwarned = "_tag" in page.form and not isinstance(page.refusal, StaleVersion)
    return page.form.get("_tag") if unwarned else str(current)


class _Days(Model):
    first: Day | None = None
    last: Day | None = None


def typed_days(page: Page) -> tuple[date | None, date | None]:
    days = parse(_Days, {name: page.form.get(name) or None for name in ("first", "last")})
    return days.first, days.last


def typed_window(page: Page, zone: str | None = None) -> tuple[datetime | None, datetime | None]:
    """From the start of the form's first day to the end of its last."""
    (first, last), zone = typed_days(page), zone or str(formats.zone.get())
    return start_of(first, zone) if first else None, end_of(last, zone) if last else None


def version_number(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise NotFound
    return int(text)


def find_version(tx: Tx, actor: Actor, key: str, number: str) -> TemplateVersion:
    version = drafts.find(tx, key, version_number(number))
    audit.aim_at(tx, "TEMPLATE_VERSION", version.id)
    actor.require(*policies.READERS)
    return version


def path_of(version: TemplateVersion) -> str:
    return VERSION.format(key=version.template_key, number=version.version_no)


def about(actor: Actor, version: TemplateVersion) -> dict[str, Any]:
    """What the frame of a version's pages needs."""
    return {"version": version, "path": path_of(version), "edits": actor.holds(*policies.EDITORS)}
