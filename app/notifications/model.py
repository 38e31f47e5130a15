from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, Field, StrictBool, model_validator

from app.directory.model.calendar import WEEKDAYS, Weekday
from app.directory.model.entries import SetOf, TimeZone
from app.kernel.model import Model, fault, patterned
from app.outbox.egress.guard import Url
from app.queries.sentences import Language

Channel = Literal["EMAIL", "CHAT"]
ChatFormat = Literal["SLACK", "TEAMS"]
State = Literal["WAITING", "SENT", "DROPPED", "FAILED"]
Mutable = Literal["ASSIGNMENT", "REMINDER", "OVERDUE", "ANSWER", "REJECTION", "APPROVAL"]
TimeOfDay = Annotated[
    str, *patterned(r"([01][0-9]|2[0-3]):[0-5][0-9]", "invalid-time", 'Send a time of day such as "07:30".')
]
Days = Annotated[tuple[Weekday, ...], AfterValidator(lambda days: tuple(day for day in WEEKDAYS if day in days))]


class Kind(StrEnum):
    ASSIGNMENT = "ASSIGNMENT"
    REMINDER = "REMINDER"
    OVERDUE = "OVERDUE"
    ESCALATION = "ESCALATION"
    ESCALATION_FAILED = "ESCALATION_FAILED"
    RETURNED = "RETURNED"
    QUESTION = "QUESTION"
    ANSWER = "ANSWER"
    REJECTION = "REJECTION"
    APPROVAL = "APPROVAL"
    OVERRIDE_REQUEST = "OVERRIDE_REQUEST"
    OVERRIDE = "OVERRIDE"
    ACKNOWLEDGEMENT = "ACKNOWLEDGEMENT"
    DISPUTE = "DISPUTE"
    REMEDIATION = "REMEDIATION"
    DIGEST = "DIGEST"
    TEST = "TEST"


ABOUT_A_TASK = frozenset({Kind.ASSIGNMENT, Kind.REMINDER, Kind.OVERDUE, Kind.ESCALATION})
# Of these, only a task's latest is worth sending.
NUDGES = frozenset({Kind.REMINDER, Kind.OVERDUE})
# These are a control, so no preference silences or delays them.
ALERTS = frozenset({Kind.OVERRIDE_REQUEST, Kind.OVERRIDE})


def _at_least_one(days: tuple[Weekday, ...]) -> tuple[Weekday, ...]:
    if not days:
        raise fault("no-digest-day", "Choose at least one day.")
    return days


class DigestTime(Model):
    at: TimeOfDay = "08:00"
    days: Annotated[Days, AfterValidator(_at_least_one)] = WEEKDAYS[:5]


class QuietHours(Model):
    from_: TimeOfDay | None = Field(None, alias="from")
    until: TimeOfDay | None = None
    """Exclusive. Earlier than `from` means the next day."""
    days: Days = ()
    """Days that are quiet from midnight to midnight."""

    @model_validator(mode="after")
    def _comes_to_an_end(self) -> Self:
        if (self.from_ is None) != (self.until is None):
            raise fault("incomplete-hours", "Give both the start and the end of the quiet hours, or neither.")
        if self.from_ and self.from_ == self.until:
            raise fault("empty-hours", "The quiet hours must end at another time than they start.")
        if len(self.days) == len(WEEKDAYS):
            raise fault("always-quiet", "Leave at least one day on which messages can arrive.")
        return self


class Preferences(Model):
    language: Language = "en"
    time_zone: TimeZone | None = None
    """For quiet hours, the digest and times in messages. By default that of the tenant's first legal entity."""
    email: StrictBool = True
    """Override alerts are mailed all the same."""
    tasks: Literal["TEMPLATE", "IMMEDIATE", "DIGEST"] = "TEMPLATE"
    """Routine tasks come as their template says, always at once, or in a digest where the template allows."""
    muted: SetOf[Mutable] = ("APPROVAL",)
    digest: DigestTime = DigestTime()
    quiet_hours: QuietHours = QuietHours()


class NewChat(Model):
    format: ChatFormat
    url: Url
    """The incoming webhook's address. It is kept encrypted and never shown again."""


@dataclass(frozen=True, slots=True)
class Chat:
    format: ChatFormat
    host: str
    # It has just been out of service.
    resting_until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Choices:
    """What a member has chosen."""

    preferences: Preferences
    chat: Chat | None = None


@dataclass(frozen=True, slots=True)
class Notification:
    """One message to one member on one channel. It holds ids only: the words are made when it is sent."""

    id: UUID
    recipient_membership_id: UUID
    channel: Channel
    kind: str
    created_at: datetime
    due_at: datetime
    document_id: UUID | None = None
    workflow_instance_id: UUID | None = None
    # The task, step, investigation or remediation case, for the kinds that are about one.
    subject_id: UUID | None = None
    event_sequence: int | None = None
    clearance: str | None = None
    state: State = "WAITING"
    attempt_count: int = 0
    # Why it was dropped, or why the last attempt failed.
    cause: str | None = None
    finished_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Link:
    label: str
    url: str


@dataclass(frozen=True, slots=True)
class Message:
    """Plain text throughout, and each string one line."""

    id: UUID
    language: Language
    subject: str
    lines: tuple[str, ...]
    # A digest's tasks.
    items: tuple[Link, ...]
    action: Link
    footer: str
    preferences: Link


class NotSent(Exception):
    def __init__(self, code: str, *, lasting: bool = False) -> None:
        super().__init__(code)
        self.code = code
        # Trying again cannot help until someone has changed something.
        self.lasting = lasting
