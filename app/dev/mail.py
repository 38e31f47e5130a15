"""Without an SMTP server, `attestary dev` keeps mail in its data folder and shows it at /dev/mail."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from email import message_from_bytes, policy
from email.message import EmailMessage
from html import escape
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse

from app.kernel.ids import new_id
from app.kernel.refusal import NotFound
from app.notifications.channels.mail import Mailbox

PATH = "/dev/mail"
KEPT = 200

_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'", "Cache-Control": "no-store"}
_STYLE = """
    body { font: 16px/1.5 system-ui, sans-serif; max-width: 40em; margin: 24px auto; padding: 0 16px }
    main { overflow-wrap: anywhere } ol { list-style: none; padding: 0 } small { display: block; color: #555 }
    ol > li, article { border-top: 1px solid #ccc; padding: 12px 0 }
"""


@dataclass(frozen=True, slots=True)
class MailFolder:
    path: Path
    sender = Mailbox("Attestary", "attestary@localhost")

    def send(self, recipient: str, mail: bytes) -> None:
        self.path.mkdir(0o700, exist_ok=True)
        # Under its name only once it is whole.
        partial = self.path / f"{new_id().hex}.part"
        partial.write_bytes(mail)
        partial.rename(partial.with_suffix(".eml"))
        for old in self.newest_first()[KEPT:]:
            old.unlink(missing_ok=True)

    def newest_first(self) -> list[Path]:
        return sorted(self.path.glob("*.eml"), reverse=True)


def add_mail_pages(app: FastAPI, folder: MailFolder, require_loopback: Callable[[Request], None]) -> None:
    """`require_loopback` refuses a request that is addressed to another host."""

    def list_mail(request: Request) -> HTMLResponse:
        require_loopback(request)
        items = "".join(
            f'<li><a href="{PATH}/{file.stem}">{escape(mail["Subject"])}</a>{_envelope(mail)}</li>'
            for file in folder.newest_first()
            if (mail := _read(file))
        )
        none = "<p>Nothing yet. Mail appears here unless ATTESTARY_SMTP_HOST names a server to send it to.</p>"
        return _page("Mail", f"<ol>{items}</ol>" if items else none)

    def show_mail(request: Request, name: str) -> HTMLResponse:
        require_loopback(request)
        mail = _read(folder.path / f"{name}.eml") if re.fullmatch("[0-9a-f]{32}", name) else None
        part = mail.get_body(("html",)) if mail else None
        if mail is None or part is None:
            raise NotFound
        body = re.sub(r"(?s).*?<body[^>]*>|</body>.*", "", part.get_content())
        return _page(mail["Subject"], f'{_envelope(mail)}<p><a href="{PATH}">All mail</a></p><article>{body}</article>')

    app.add_api_route(PATH, list_mail, include_in_schema=False)
    app.add_api_route(PATH + "/{name}", show_mail, include_in_schema=False)


def _read(file: Path) -> EmailMessage | None:
    try:
        return message_from_bytes(file.read_bytes(), policy=policy.default)
    except FileNotFoundError:
        return None


def _envelope(mail: EmailMessage) -> str:
    # Not by name: the standard library puts a space wherever a long encoded one was folded.
    return f"<small>To {escape(mail['To'].addresses[0].addr_spec)}, {escape(mail['Date'])}</small>"


def _page(title: str, content: str) -> HTMLResponse:
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    body = f"<main><h1>{escape(title)}</h1>{content}</main>"
    return HTMLResponse(f'<!doctype html><html lang="en">{head}<style>{_STYLE}</style>{body}</html>', headers=_HEADERS)
