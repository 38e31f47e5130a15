"""Notifications and failures in plain words."""

from app.notifications.model import Kind
from app.web.language import N_, _

KINDS: dict[str, str] = {
    Kind.ASSIGNMENT: N_("A new task"),
    Kind.REMINDER: N_("A reminder"),
    Kind.OVERDUE: N_("A task past its deadline"),
    Kind.ESCALATION: N_("An escalated task"),
    Kind.ESCALATION_FAILED: N_("An escalation that failed"),
    Kind.RETURNED: N_("A document returned undecided"),
    Kind.QUESTION: N_("A question"),
    Kind.ANSWER: N_("An answer to a question"),
    Kind.REJECTION: N_("A rejected document"),
    Kind.APPROVAL: N_("An approved document"),
    Kind.OVERRIDE_REQUEST: N_("An override to confirm"),
    Kind.OVERRIDE: N_("An emergency override"),
    Kind.ACKNOWLEDGEMENT: N_("A document to acknowledge"),
    Kind.DISPUTE: N_("A disputed document"),
    Kind.REMEDIATION: N_("A failure in another system"),
    Kind.DIGEST: N_("A digest"),
    Kind.TEST: N_("A test message"),
}
_CAUSES = {
    "outdated": N_("It was no longer needed."),
    "superseded": N_("A later message took its place."),
    "nothing-waiting": N_("Nothing was waiting."),
    "turned-off": N_("It was turned off."),
    "recipient-inactive": N_("The recipient was not active."),
    "no-mail-server": N_("No mail server is set up."),
    "no-public-url": N_("The operator has not set the address that links lead to."),
    "unusable-address": N_("The mail address cannot be used. Correct it in the directory."),
    "address-not-allowed": N_("The address leads to a private network."),
    "https-required": N_("The address must use https."),
    "name-not-resolved": N_("The host name was not found."),
    "connection-failed": N_("The server could not be reached."),
    "tls-failed": N_("No secure connection could be made. Check the server's certificate."),
    "timeout": N_("The server did not answer in time."),
}


def cause(code: str | None) -> str:
    protocol, _dash, status = (code or "").partition("-")
    if protocol == "http":
        return _("The receiver answered {status}.").format(status=status)
    if protocol == "smtp" and status.isdigit():
        return _("The mail server answered {status}.").format(status=status)
    return _(_CAUSES[code]) if code in _CAUSES else code or ""
