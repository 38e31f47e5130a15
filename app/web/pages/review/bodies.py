"""What the forms about a document send."""

from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints

from app.execution.model import Visibility
from app.execution.rules.decide import SHORTEST_REASON, Disposition
from app.kernel.model import Key, Model, Text


class Remark(Model):
    comment: Text | None = None


class Rejection(Remark):
    disposition: Disposition = "RETURN"


class Reasoned(Model):
    reason: Annotated[str, StringConstraints(min_length=SHORTEST_REASON, max_length=10_000)]


class Handing(Reasoned):
    person: UUID
    step_key: Key | None = None


class Question(Model):
    person: UUID
    question: Text


class Answer(Model):
    answer: Text


class NewComment(Model):
    body: Text
    visibility: Visibility = "WORKFLOW_PARTICIPANTS"
