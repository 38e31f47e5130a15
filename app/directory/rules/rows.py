"""A spreadsheet's rows as the entries of a sync."""

from datetime import date
from decimal import Decimal
from typing import Any

from app.directory.model.entries import Grant, Member
from app.directory.model.roster import Roster
from app.directory.model.sheets import Upload
from app.directory.rules.days import end_of, start_of
from app.formats.errors import quoted
from app.formats.tables import Problem, Row
from app.kernel.actor import Role
from app.kernel.canonical import Json
from app.kernel.clock import rfc3339
from app.kernel.model import YEARS
from app.kernel.money import plain

# An empty cell clears its field. These cannot be empty, so they keep their value, or take the default if new.
_NEVER_EMPTY = ("ref", "subject", "issuer", "kind", "displayName", "name", "status", "currency")
_LISTS = ("roles", "groups", "clearances")
_CODES = ("status", "kind", "currency", "documentType", "clearances")
_WORDS = {
    "status": {
        "AKTIV": "ACTIVE",
        "AKTIVT": "ACTIVE",
        "AVSTÄNGD": "SUSPENDED",
        "AVSLUTAD": "ENDED",
        "AVSLUTAT": "ENDED",
    },
    "kind": {"PERSON": "HUMAN", "TJÄNST": "SERVICE"},
}
# How HR and finance systems write "no end".
_FOREVER = date(9999, 12, 31)


class _Unusable(Exception):
    def __init__(self, code: str, message: str) -> None:
        self.code, self.message = code, message


class Rows:
    """One entry for each row, in order. A cell with a problem is left out of its entry."""

    def __init__(self, upload: Upload, roster: Roster) -> None:
        self.problems = list(upload.table.problems)
        self._upload, self._roster = upload, roster
        self._stored = roster.sections[upload.section]
        self._lookalikes = {_loosely(ref): ref for ref in self._stored}
        self._unread = {(problem.row, problem.column) for problem in self.problems}
        self._zones = {entity.time_zone for entity in roster.entities.values() if entity.status == "ACTIVE"}
        self.entries = [self._entry(row) for row in upload.table.rows]

    def _entry(self, row: Row) -> Json:
        entry: Json = {}
        stored = self._stored.get(str(row.values["ref"] or ""))
        for key, value in row.values.items():
            heading = self._upload.table.columns[key]
            if (row.number, heading.letter) in self._unread or (value is None and key in _NEVER_EMPTY):
                continue
            try:
                entry[key] = _cleared(key) if value is None else self._field(key, value, row, stored)
            except _Unusable as fault:
                self.problems.append(Problem(row.number, heading.letter, heading.header, fault.code, fault.message))
        if self._upload.section == "authority":
            parts = (("value", "maximumAmount"), ("currency", "currency"))
            given = {part: entry.pop(key) for part, key in parts if key in entry}
            entry["maximumAmount"] = (stored.maximum_amount.to_json() if stored else {}) | given
        return entry

    def _field(self, key: str, value: Any, row: Row, stored: Any) -> Any:
        if isinstance(value, date):
            return self._instant(key, value, row, stored)
        if isinstance(value, Decimal):
            return _amount(value)
        if key == "roles":
            return [grant for text in value for grant in _role_grants(text, stored)]
        if key in _CODES:
            return [_code(key, each) for each in value] if key in _LISTS else _code(key, value)
        if key == "ref" and stored is None:
            _require_unaltered(value, self._lookalikes.get(_loosely(value)))
        if key == "employeeRef" and stored:
            _require_unaltered(value, stored.employee_ref)
        return list(value) if key in _LISTS else value

    def _instant(self, key: str, day: date, row: Row, stored: Any) -> str | None:
        if key == "validUntil" and day == _FOREVER:
            return None
        if day.year not in YEARS:
            raise _Unusable("invalid-date", f"{day} is not between 1900 and 2999. For no limit, leave the cell empty.")
        zone = self._zone(row, stored)
        return rfc3339(end_of(day, zone) if key == "validUntil" else start_of(day, zone))

    def _zone(self, row: Row, stored: Any) -> str:
        ref = row.values.get("legalEntityRef", stored.legal_entity_ref if isinstance(stored, Grant) else None)
        if isinstance(ref, str):
            # The sync refuses an unknown entity, so its zone does not matter.
            return self._roster.entities[ref].time_zone if ref in self._roster.entities else "UTC"
        if self._upload.time_zone:
            return self._upload.time_zone
        if len(self._zones) != 1:
            example = min(self._zones, default="Europe/Stockholm")
            message = (
                f"The legal entities share no time zone for this date. Set the timeZone option, such as {example}."
            )
            raise _Unusable("ambiguous-time-zone", message)
        return min(self._zones)


def _cleared(key: str) -> list[str] | None:
    if key == "maximumAmount":
        raise _Unusable("required", "Write the limit. An empty cell means neither unlimited nor unchanged.")
    return [] if key in _LISTS else None


def _amount(value: Decimal) -> str:
    """The same text however many zeros the spreadsheet shows."""
    whole, _, fraction = plain(value).partition(".")
    if len(whole.lstrip("-")) > 15 or len(fraction.rstrip("0")) > 4:
        raise _Unusable("invalid-amount", f"{quoted(plain(value))} has more than 15 digits or 4 decimals. Round it.")
    return f"{whole}.{fraction.rstrip('0').ljust(2, '0')}"


def _code(key: str, text: str) -> str:
    code = "_".join(text.upper().split())
    return _WORDS.get(key, {}).get(code, code)


def _role_grants(text: str, stored: Member | None) -> list[Json]:
    """`reviewer` or `reviewer@entity-se`. A cell cannot show a window, so a role that has one keeps it."""
    key, limited, entity = (part.strip() for part in text.partition("@"))
    if limited and not entity:
        raise _Unusable("required", f"{quoted(text)} names no legal entity after the @. Add one, or remove the @.")
    # Otherwise "Reviewer" would be a role of the tenant's own, which lets nobody review.
    key = next((role.value for role in Role if role == key.casefold()), key)
    held = [g for g in (stored.roles if stored else ()) if (g.role_key, g.legal_entity_ref or "") == (key, entity)]
    return [grant.to_json() for grant in held] or [{"roleKey": key, "legalEntityRef": entity or None}]


def _loosely(ref: str) -> str:
    return ref.casefold().lstrip("0")


def _require_unaltered(written: str, known: str | None) -> None:
    """Spreadsheets drop leading zeros and add capitals unasked."""
    if known and known != written and _loosely(known) == _loosely(written):
        raise _Unusable(
            "ambiguous-ref",
            f"{quoted(written)} differs from the directory's {quoted(known)} only in capitals or leading zeros. "
            "Format the column as Text and write it the same way. If it really is another, send it through the API.",
        )
