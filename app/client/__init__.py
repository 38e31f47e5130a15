"""A client for the HTTP API. It needs only httpx2 and pydantic, and imports nothing else of the package."""

from .client import Client
from .errors import (
    ClientError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Problem,
    Stale,
    Unauthenticated,
    Unavailable,
    UnexpectedAnswer,
    Unreachable,
)
from .models import Decision, Document, Event, Feed, InboxItem, Money, Workflow
from .transport import Answer

__all__ = [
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
    "Stale",
    "Unauthenticated",
    "Unavailable",
    "UnexpectedAnswer",
    "Unreachable",
    "Workflow",
]
