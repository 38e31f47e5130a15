"""A message for the incoming webhooks of Slack and Teams. Text goes only into elements that know no markup."""

import json
from dataclasses import replace
from html import escape

from app.kernel.canonical import Json
from app.notifications.model import ChatFormat, Link, Message, NotSent
from app.outbox.egress.client import Egress
from app.outbox.egress.guard import Undeliverable

# Chats share a few threads, so one that hangs must give its thread back soon.
TIMEOUT_SECONDS = 5.0


def post(egress: Egress, chat_format: ChatFormat, url: str, message: Message) -> None:
    body = json.dumps(for_slack(message) if chat_format == "SLACK" else for_teams(message)).encode()
    try:
        with replace(egress, timeout=min(egress.timeout, TIMEOUT_SECONDS)).session() as session:
            answer = session.post(url, {}, body)
    except Undeliverable as error:
        raise NotSent(error.code, lasting=error.code in ("address-not-allowed", "https-required")) from None
    if answer.error_code:
        raise NotSent(answer.error_code, lasting=answer.status < 500 and answer.status not in (408, 429))


def for_slack(message: Message) -> Json:
    def plain(text: str) -> Json:
        return {"type": "plain_text", "text": _without_slack_links(text), "emoji": False}

    def link(target: Link) -> Json:
        # A link button would need an app that answers its clicks.
        element = {"type": "link", "url": target.url, "text": target.label}
        return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [element]}]}

    return {
        "text": _without_slack_links(message.subject),
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "section", "text": plain("\n".join(message.lines))},
            *map(link, (*message.items, message.action)),
            {"type": "context", "elements": [plain(message.footer)]},
        ],
    }


def _without_slack_links(text: str) -> str:
    """Slack reads <!channel> and <https://…|label> in angle brackets, and knows only these three entities."""
    return escape(text, quote=False)


def for_teams(message: Message) -> Json:
    def block(text: str, **style: object) -> Json:
        # A TextBlock would read Markdown. A TextRun reads only {{DATE(…)}} and {{TIME(…)}}.
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text.replace("{{", "{ {"), **style}]}

    card = {
        "type": "AdaptiveCard",
        "version": "1.4",
        "lang": message.language,
        "body": [
            block(message.subject, weight="Bolder"),
            *map(block, message.lines),
            *(block(item.label, selectAction={"type": "Action.OpenUrl", "url": item.url}) for item in message.items),
            block(message.footer, size="Small", isSubtle=True),
        ],
        "actions": [{"type": "Action.OpenUrl", "title": message.action.label, "url": message.action.url}],
    }
    return {
        "type": "message",
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
    }
