"""What the forms about a document send."""

from uuid import UUID

from app.execution.model import Visibility
from app.execution.rules.decide import Disposition
from app.kernel.model import Key, Model, Reasoned, Text


class Remark(Model):
    comment: Text | None = None


class Rejection(Remark):
    disposition: Disposition = "RETURN"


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
