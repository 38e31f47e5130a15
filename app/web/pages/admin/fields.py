"""The directory's fields and their values, in the reader's words."""

from typing import Any

from app.web import formats
from app.web.language import N_, _

_NAMES = {
    "ref": N_("Reference"),
    "subject": N_("Login"),
    "issuer": N_("Identity provider"),
    "kind": N_("Kind of member"),
    "displayName": N_("Name"),
    "name": N_("Name"),
    "email": N_("Email"),
    "status": N_("Status"),
    "managerRef": N_("Manager"),
    "employeeRef": N_("Employee number"),
    "roles": N_("Roles"),
    "groups": N_("Groups"),
    "clearances": N_("Clearances"),
    "validFrom": N_("Valid from"),
    "validUntil": N_("Valid until"),
    "ownerRef": N_("Owner"),
    "parentRef": N_("Cost centre above"),
    "memberRef": N_("Person"),
    "maximumAmount": N_("Approval limit"),
    "currency": N_("Currency"),
    "legalEntityRef": N_("Legal entity"),
    "documentType": N_("Document type"),
    "costCenterRef": N_("Cost centre"),
}
_CODES = {
    "HUMAN": N_("Person"),
    "SERVICE": N_("Another system"),
    "ACTIVE": N_("Active"),
    "SUSPENDED": N_("Suspended"),
    "ENDED": N_("Ended"),
}


def field_name(name: str) -> str:
    return _(_NAMES[name]) if name in _NAMES else name


def field_value(name: str, value: Any) -> str:
    """Of an entry's JSON. Empty if there is none."""
    if not value:
        return ""
    if name in ("kind", "status"):
        return _(_CODES[value])
    if name == "maximumAmount":
        return formats.money(value)
    if name in ("validFrom", "validUntil"):
        return formats.moment(value)
    return ", ".join(map(_listed, value)) if isinstance(value, list) else str(value)


def _listed(item: Any) -> str:
    """A role with its legal entity is written as a spreadsheet has it."""
    return item if isinstance(item, str) else "@".join(filter(None, (item["roleKey"], item.get("legalEntityRef"))))
