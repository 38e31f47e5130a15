"""Putting a message together. Nothing here reads a document's content, so no message can hold any."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID
from zoneinfo import ZoneInfo

from babel.dates import format_datetime

from app.directory.model.entries import Member
from app.directory.model.roster import Roster
from app.execution.model import Run, Task
from app.notifications.model import ABOUT_A_TASK, Kind, Link, Message, Notification
from app.notifications.rules.words import OPENINGS, PHRASES
from app.policy.model.document_type import DocumentType
from app.queries.sentences import LANGUAGES, Language

LISTED_IN_A_DIGEST = 20

_LONGEST_NAME = 120
# These reorder what follows them, so a name could rearrange the sentence it stands in.
_DIRECTIONAL = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def one_line(text: str) -> str:
    """A name may hold U+2028 and its like, at which mail libraries and chat clients break a line."""
    kept = (
        " " if unicodedata.category(each) in ("Cc", "Zl", "Zp") else each
        for each in text
        if unicodedata.bidirectional(each) not in _DIRECTIONAL
    )
    line = " ".join("".join(kept).split())
    return line if len(line) <= _LONGEST_NAME else line[: _LONGEST_NAME - 1] + "…"


@dataclass(frozen=True, slots=True)
class Composer:
    """Writes for one reader."""

    reader: Member
    language: Language
    zone: ZoneInfo
    roster: Roster
    types: Mapping[str, DocumentType]
    public_url: str

    def about(self, notification: Notification, run: Run) -> Message:
        details = [] if run.document.clearance else self._details(notification, run)
        if task := run.tasks.get(notification.subject_id) if notification.subject_id else None:
            details += [self._say("deadline", moment=self._moment(task.due_at))] if task.due_at else []
        is_case = notification.kind == Kind.REMEDIATION
        page = self._page(f"/remediation/{notification.subject_id}") if is_case else self._page_of(run)
        action = Link(self._say("open"), page)
        return self._message(notification, details, action, document=self._name(run))

    def digest(self, notification: Notification, waiting: Sequence[tuple[Run, Task]], *, more: bool) -> Message:
        listed = waiting[:LISTED_IN_A_DIGEST]
        items = [Link(self._entry(run, task), self._page_of(run)) for run, task in listed]
        details = [self._say("more", shown=str(len(listed)))] if more or len(waiting) > len(listed) else []
        return self._message(notification, details, self._inbox(), items, count=f"{len(waiting)}{'+' * more}")

    def test(self, notification: Notification) -> Message:
        return self._message(notification, [], self._inbox())

    def _message(
        self, notification: Notification, details: list[str], action: Link, items: Sequence[Link] = (), **values: str
    ) -> Message:
        opening = OPENINGS[Kind(notification.kind)][LANGUAGES.index(self.language)]
        subject, first = (text.format(**values) for text in opening)
        footer = self._say("footer", name=self.reader.display_name, tenant=self.roster.tenant.display_name)
        preferences = Link(self._say("preferences"), self._page("/notifications"))
        lines = (first, *details)
        return Message(notification.id, self.language, subject, lines, tuple(items), action, footer, preferences)

    def _details(self, notification: Notification, run: Run) -> list[str]:
        if notification.kind == Kind.QUESTION and run.investigation:
            return [self._say("asked", name=self._called(run.investigation.opened_by_membership_id))]
        if notification.kind not in ABOUT_A_TASK or notification.subject_id is None:
            return []
        task = run.tasks[notification.subject_id]
        label, holder = self._labelled(run.plan_of(run.step_of(task)).labels), task.assigned_membership_id
        lent = [] if holder == self.reader.membership_id else [self._say("delegated", name=self._called(holder))]
        return [self._say("step", name=label), *lent] if label else lent

    def _name(self, run: Run) -> str:
        """That a restricted document is a payslip is already more than a mailbox or a channel should learn."""
        document = run.document
        short_id = document.id.hex[-6:].upper()
        if document.clearance:
            return f"{self._say('document')} {short_id}"
        definition = self.types[document.document_type].definition
        kind = self._labelled(definition.labels) or definition.display_name
        return f"{one_line(kind)} {one_line(document.case_number or short_id)}"

    def _entry(self, run: Run, task: Task) -> str:
        name = self._name(run)
        return self._say("due", document=name, moment=self._moment(task.due_at)) if task.due_at else name

    def _labelled(self, labels: Mapping[str, str] | None) -> str | None:
        return next((text for tag, text in sorted((labels or {}).items()) if tag.split("-")[0] == self.language), None)

    def _called(self, member_id: UUID) -> str:
        return self.roster.by_id[member_id].display_name

    def _moment(self, moment: datetime) -> str:
        return format_datetime(moment, "EEE d MMM y, HH:mm", self.zone, self.language) + f" ({self.zone.key})"

    def _say(self, phrase: str, **values: str) -> str:
        text = PHRASES[phrase][LANGUAGES.index(self.language)]
        return text.format(**{name: one_line(value) for name, value in values.items()})

    def _inbox(self) -> Link:
        return Link(self._say("inbox"), self._page("/inbox"))

    def _page_of(self, run: Run) -> str:
        return self._page(f"/documents/{run.document.id}")

    def _page(self, path: str) -> str:
        return f"{self.public_url}/app/{self.roster.tenant.slug}{path}"
