"""Handing mail to an SMTP server. A mistake in the settings stops the process at its start, and names the variable."""

import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from app.notifications.channels.mail import Mailbox, usable
from app.notifications.model import NotSent

PORTS = {"starttls": 587, "tls": 465, "none": 25}
TIMEOUT_SECONDS = 20

_SENDER = re.compile(r'\s*(?:"?(?P<name>[^<>"]*?)"?\s*<(?P<inner>[^<>]+)>|(?P<bare>[^<>\s]+))\s*')


@dataclass(frozen=True)
class Smtp:
    host: str
    mail_from: str | None
    port: int | None = None
    security: str = "starttls"
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_.-]+|[0-9A-Fa-f]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*", self.host):
            raise _wrong("HOST", "must be a host name or an address, with no scheme or port")
        if self.security not in PORTS:
            raise _wrong("SECURITY", f"must be one of {', '.join(PORTS)}")
        if bool(self.username) != bool(self.password):
            raise _wrong("PASSWORD" if self.username else "USERNAME", "must be set, since a login takes both")
        if not f"{self.username}{self.password}".isascii():
            raise _wrong("USERNAME", "and ATTESTARY_SMTP_PASSWORD must be ASCII")
        if self.security == "none" and (self.password or self.ca_file):
            raise _wrong("SECURITY", "must be starttls or tls when a password or a certificate file is set")
        _ = self.sender, self._tls

    @cached_property
    def sender(self) -> Mailbox:
        with suppress(NotSent):
            if found := _SENDER.fullmatch(self.mail_from or ""):
                return Mailbox(found["name"] or "Attestary", usable(found["inner"] or found["bare"]))
        raise _wrong("MAIL_FROM", "must name the sender, such as: Approvals <approvals@acme.example>")

    @cached_property
    def _tls(self) -> ssl.SSLContext | None:
        try:
            return None if self.security == "none" else ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise _wrong("CA_FILE", f"must name a readable file of PEM certificates ({error.strerror})") from error

    def send(self, recipient: str, mail: bytes) -> None:
        """Only what the server holds against this recipient or this mail is lasting. All else is an outage."""
        with self._session() as server:
            server.sendmail(self.sender.address, [recipient], mail)

    def check(self) -> None:
        """Go as far as naming the sender, and send nothing. Raises NotSent."""
        with self._session() as server:
            server.ehlo_or_helo_if_needed()
            status, answer = server.mail(self.sender.address)
            if status != 250:
                raise smtplib.SMTPSenderRefused(status, answer, self.sender.address)

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        try:
            with closing(self._connect()) as server:
                if self.security == "starttls":
                    # Raises if it is not on offer, so nobody can strip it and read along.
                    server.starttls(context=self._tls)
                if self.username and self.password:
                    server.login(self.username, self.password)
                yield server
                # The mail is taken, whatever becomes of the goodbye.
                with suppress(OSError):
                    server.quit()
        except smtplib.SMTPRecipientsRefused as error:
            ((status, _),) = error.recipients.values()
            raise NotSent(f"smtp-{status}", lasting=status >= 500 and status != 530) from None
        except smtplib.SMTPResponseException as error:
            lasting = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
            raise NotSent(f"smtp-{error.smtp_code}", lasting=lasting) from None
        except smtplib.SMTPNotSupportedError:
            raise NotSent("smtp-extension-missing") from None
        except ssl.SSLError:
            raise NotSent("tls-failed") from None
        except (OSError, UnicodeError):
            raise NotSent("connection-failed") from None

    def _connect(self) -> smtplib.SMTP:
        # Given no name to greet with, smtplib looks this machine's up for every mail.
        port, greeting = self.port or PORTS[self.security], self.sender.address.rpartition("@")[2]
        if self.security == "tls":
            return smtplib.SMTP_SSL(self.host, port, greeting, timeout=TIMEOUT_SECONDS, context=self._tls)
        return smtplib.SMTP(self.host, port, greeting, TIMEOUT_SECONDS)


def _wrong(name: str, rule: str) -> ValueError:
    return ValueError(f"ATTESTARY_SMTP_{name} {rule}.")
