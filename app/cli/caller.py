"""Who ran a command, and why, as the audit ledger records it."""

import getpass
import secrets
from contextlib import suppress

from app.kernel.actor import Origin
from app.wiring.errors import CannotRun

# Stands in the audit ledger where a token's issuer would.
COMMAND_LINE = "urn:attestary:cli"


def command_origin() -> Origin:
    return Origin(request_id=f"cli-{secrets.token_hex(13)}", channel="CLI")


def system_user() -> str:
    # A container's user often has no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"


def one_line(text: str, option: str) -> str:
    if not 3 <= len(text.strip()) <= 1000 or not text.isprintable():
        raise CannotRun(f"{option} must be one line of 3 to 1,000 characters. It goes into the audit ledger.")
    return text.strip()
