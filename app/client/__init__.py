"""A client for the HTTP API. It needs only httpx2 and pydantic, and imports nothing else of the package."""

from .client import Client
from .errors import (
    ClientError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Problem,
    ReleaseVoided,
    Stale,
    Unauthenticated,
    Unavailable,
    UnexpectedAnswer,
    Unreachable,
)
from .models import Acknowledgement, Decision, Document, Event, Feed, InboxItem, Money, Release, Workflow
from .transport import Answer

__all__ = [
    "Acknowledgement",
    "Answer",
    "Client",
    "ClientError",
    "Conflict",
    "Decision",
    "Document",
    "Event",
    "Feed",
    "Forbidden",
    "InboxItem",
    "Invalid",
    "Money",
    "NotFound",
    "Problem",
    "Release",
    "ReleaseVoided",
    "Stale",
    "Unauthenticated",
    "Unavailable",
    "UnexpectedAnswer",
    "Unreachable",
    "Workflow",
]
