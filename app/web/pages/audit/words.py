"""The reports' codes, in words."""

import re

from app.web.language import N_, _

TITLES = {
    "audit": N_("Audit search"),
    "population": N_("Population"),
    "exceptions": N_("Exceptions"),
    "unapproved": N_("Unapproved amounts"),
    "ageing": N_("Ageing"),
    "cycle-time": N_("Cycle time"),
}
LEADS = {
    "population": N_("Every document, with its state and who approved it."),
    "exceptions": N_("Whatever went another way than the plain one."),
    "unapproved": N_("What had arrived by a date, and was still waiting for approval."),
    "ageing": N_("What is in review now, and how long it has waited."),
    "cycle-time": N_("How long each review took, from submission to its end."),
}
STATES = {
    "DRAFT": N_("Draft"),
    "IN_REVIEW": N_("In review"),
    "RETURNED": N_("Returned"),
    "REJECTED": N_("Rejected"),
    "APPROVED": N_("Approved"),
    "CANCELLED": N_("Cancelled"),
}
OUTCOMES = {
    **{code: STATES[code] for code in ("APPROVED", "REJECTED", "CANCELLED")},
    "WITHDRAWN": N_("Withdrawn"),
    "SUPERSEDED": N_("Superseded"),
}
KINDS = {
    "OVERRIDE": N_("Emergency override"),
    "AUTOMATIC_APPROVAL": N_("Automatic approval"),
    "DELEGATED_APPROVAL": N_("Approval by a delegate"),
    "REASSIGNMENT": N_("Reassignment"),
    "DUPLICATE_DISMISSED": N_("Duplicate warning dismissed"),
    "SELF_BENEFIT": N_("Change that benefits its author"),
    "SELF_PUBLISHED": N_("Policy published by its editor"),
}
PERIODS = {"CREATED": N_("Date created"), "SUBMITTED": N_("Date submitted"), "DECIDED": N_("Date decided")}
CHAINS = {
    "DOCUMENT": N_("Documents"),
    "CONFIGURATION": N_("Directory and policy"),
    "ACCESS": N_("Sign-ins, reads and refusals"),
}
ORDERS = {"NEWEST_FIRST": N_("Newest first"), "OLDEST_FIRST": N_("Oldest first")}
FORMATS = {"XLSX": N_("Excel workbook, with control totals"), "CSV": N_("CSV"), "JSONL": N_("JSON Lines")}
_OTHERS = {
    "AUTOMATIC": KINDS["AUTOMATIC_APPROVAL"],
    "EMERGENCY_OVERRIDE": KINDS["OVERRIDE"],
    "AWAITING_REVIEW": N_("Not yet reviewed"),
    "JUSTIFIED": N_("Found justified"),
    "UNJUSTIFIED": N_("Found unjustified"),
    "QUEUED": N_("Queued"),
    "RUNNING": N_("Being written"),
    "READY": N_("Ready"),
    "FAILED": N_("Failed"),
    "OUT_OF_REACH": N_("No longer open to you"),
    "EXPIRED": N_("Expired"),
    "DELETED": N_("Deleted"),
    "ERASED": N_("Removed by an erasure"),
}
_ALL = STATES | OUTCOMES | KINDS | _OTHERS
_TONES = {
    **dict.fromkeys(("APPROVED", "READY", "JUSTIFIED"), "good"),
    **dict.fromkeys(("REJECTED", "FAILED", "UNJUSTIFIED"), "bad"),
    **dict.fromkeys(("RETURNED", "AWAITING_REVIEW", "OUT_OF_REACH"), "warn"),
    **dict.fromkeys(("IN_REVIEW", "QUEUED", "RUNNING"), "info"),
}


def of(code: str) -> str:
    """A state, an outcome, a kind of exception or a band of age."""
    if band := re.fullmatch(r"([0-9+-]+) days", code):
        span = band[1].replace("-", "\N{EN DASH}")
        return _("Under a day") if span == "0" else _("{span} days").format(span=span)
    return _(_ALL.get(code, code))


def tone(code: str) -> str:
    return _TONES.get(code, "neutral")


def choices(names: dict[str, str]) -> list[tuple[str, str]]:
    return [(code, _(name)) for code, name in names.items()]
