"""Controls that the language can express and this release cannot yet keep. None of them may go live."""

from collections.abc import Iterator

from app.kernel.refusal import FieldError
from app.policy.model.template import Template


def unenforced_controls(template: Template) -> Iterator[FieldError]:
    yield from ()
