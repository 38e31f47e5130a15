"""A message as a mail, in plain text and in HTML."""

import re
from dataclasses import dataclass
from datetime import datetime
from email import policy
from email.base64mime import header_encode
from email.message import EmailMessage
from email.utils import format_datetime
from html import escape
from typing import Protocol

import idna

from app.notifications.model import Link, Message, NotSent

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LOCAL_PART = re.compile(rf"{_ATOM}(\.{_ATOM})*")
_PLAIN_SUBJECT = re.compile(r"[A-Za-z0-9 .,:+-]{1,68}")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9 ]{1,40}")
_BUTTON = "display:inline-block;padding:12px 20px;border-radius:6px;background:#17635a;color:#fff;text-decoration:none"


@dataclass(frozen=True, slots=True)
class Mailbox:
    name: str
    address: str


class Mailer(Protocol):
    @property
    def sender(self) -> Mailbox: ...

    def send(self, recipient: str, mail: bytes) -> None:
        """Raises NotSent."""


def usable(address: str) -> str:
    """The directory takes nearly anything with an @. Only what a header and an envelope read as one address passes."""
    local, _, domain = address.rpartition("@")
    try:
        if _LOCAL_PART.fullmatch(local) and "=?" not in local and not domain.endswith("."):
            return f"{local}@{idna.encode(domain, uts46=True, std3_rules=True).decode()}"
    except UnicodeError:
        pass
    raise NotSent("unusable-address", lasting=True)


def written(message: Message, sender: Mailbox, recipient: Mailbox, now: datetime) -> bytes:
    body = EmailMessage(policy.SMTP)
    body.set_content(_as_text(message), cte="quoted-printable")
    body.add_alternative(_as_html(message), subtype="html", cte="quoted-printable")
    headers = {
        "From": f"{_encoded(sender.name, _PLAIN_NAME)} <{sender.address}>",
        "To": f"{_encoded(recipient.name, _PLAIN_NAME)} <{recipient.address}>",
        "Subject": _encoded(message.subject, _PLAIN_SUBJECT),
        "Date": format_datetime(now),
        # The same in a repeat, which lets a mailbox show it once.
        "Message-ID": f"<{message.id}@{sender.address.rpartition('@')[2]}>",
        "Content-Language": message.language,
        # No out-of-office replies.
        "Auto-Submitted": "auto-generated",
    }
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode("ascii") + body.as_bytes()


def _encoded(text: str, plain: re.Pattern[str]) -> str:
    """Not left to EmailMessage, which decodes a name that looks like =?utf-8?q?=0A?= and writes out its line break."""
    if plain.fullmatch(text):
        return text
    words = [""]
    # Some readers decode twice, so what looks encoded is taken apart.
    for character in text.replace("=?", "= ?"):
        # 39 bytes keep a header's first line within the 76 characters of RFC 2047.
        if len((words[-1] + character).encode()) > 39:
            words.append("")
        words[-1] += character
    return "\r\n ".join(header_encode(word.encode(), "utf-8") for word in words)


def _as_text(message: Message) -> str:
    parts = [
        "\n".join(message.lines),
        *(f"{link.label}\n{link.url}" for link in (*message.items, message.action)),
        f"-- \n{message.footer}\n{message.preferences.label}: {message.preferences.url}",
    ]
    return "\n\n".join(parts) + "\n"


def _as_html(message: Message) -> str:
    items = "".join(f'<li style="margin:6px 0">{_anchor(item)}</li>' for item in message.items)
    parts = [
        f'<!doctype html><html lang="{message.language}"><head><meta charset="utf-8">',
        f'<meta name="viewport" content="width=device-width"><title>{escape(message.subject)}</title></head>',
        '<body style="font:16px/1.5 system-ui,sans-serif;max-width:36em;margin:24px auto;padding:0 16px">',
        *(f"<p>{escape(line)}</p>" for line in message.lines),
        f"<ul>{items}</ul>" if items else "",
        f"<p>{_anchor(message.action, _BUTTON)}</p>",
        f'<p style="font-size:14px">{escape(message.footer)} {_anchor(message.preferences)}</p></body></html>',
    ]
    return "\n".join(parts) + "\n"


def _anchor(link: Link, style: str = "") -> str:
    styled = f' style="{style}"' if style else ""
    return f'<a href="{escape(link.url)}"{styled}>{escape(link.label)}</a>'
