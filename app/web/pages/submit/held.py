"""Files that wait in storage for their draft. A browser never sends a file twice, so the form carries a ticket."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from pydantic import ConfigDict, TypeAdapter

from app.attachments.model import Incoming, StoredFile
from app.attachments.service import storing
from app.kernel.refusal import FieldError, Invalid
from app.web.language import _
from app.web.page import Page

FIELD, LAPSED = "_held", "file-lapsed"
_TICKET = TypeAdapter(list[StoredFile], config=ConfigDict(ser_json_bytes="hex", val_json_bytes="hex"))
_TIME_TO_ATTACH = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Held:
    ticket: str
    file: StoredFile
    lapsed: bool


def hold(page: Page, files: Sequence[Incoming]) -> list[Held]:
    if not files:
        return []
    stored = storing.put(page.services.gateway.db, page.services.storage, page.roster.tenant.id, files)
    return [Held(page.seal(_purpose(page), _TICKET.dump_json([file]).decode()), file, False) for file in stored]


def carried(page: Page) -> list[Held]:
    """Those that the request has tickets for, and that were not ticked for removal."""
    found = {}
    for ticket in (page.form if page.form.fields else page.query).all(FIELD):
        if written := page.unseal(_purpose(page), ticket):
            (file,) = _TICKET.validate_json(written)
            if str(file.id) not in page.form.all("removeFiles[]"):
                found[file.id] = Held(ticket, file, page.now + _TIME_TO_ATTACH >= file.attach_by)
    return list(found.values())


def carry_on(page: Page, new: Sequence[Held]) -> None:
    """For when the form is drawn again. Not before the command, or a double tap would be two different requests."""
    page.form = replace(page.form, fields=[*page.form.fields, *((FIELD, each.ticket) for each in new)])


def usable(held: Sequence[Held]) -> list[StoredFile]:
    message = _("{name} waited too long to be saved. Choose it again.")
    if lapsed := [each.file.filename for each in held if each.lapsed]:
        raise Invalid(errors=[FieldError("/files", LAPSED, message.format(name=name)) for name in lapsed])
    return [each.file for each in held]


def _purpose(page: Page) -> str:
    # A ticket is of no use to another member, or in another tenant.
    return f"held file of {page.actor.membership_id}"
