"""Controls that the language can express and this release cannot yet keep. None of them may go live."""

from collections.abc import Iterator

from app.kernel.refusal import FieldError
from app.policy.model.template import Condition, Template
from app.policy.rules.conditions import field_tests


def unenforced_controls(template: Template) -> Iterator[FieldError]:
    if template.require_attachment:
        yield FieldError("/requireAttachment", "control-not-enforced", "This release takes no attachments.")
    for at, condition in conditions_of(template):
        if any(test.field == "flags" for test, _ in field_tests(condition)):
            yield FieldError(at, "control-not-enforced", "This release raises no flags, so a test of them never holds.")


def conditions_of(template: Template) -> Iterator[tuple[str, Condition | None]]:
    yield "/matching", template.matching
    yield from ((f"/rules/{index}", rule) for index, rule in enumerate(template.rules))
    yield from ((f"/steps/{index}/includeWhen", step.include_when) for index, step in enumerate(template.steps))
    holders = {"": template.preconditions} | {
        f"/steps/{n}": step.preconditions for n, step in enumerate(template.steps)
    }
    for at, preconditions in holders.items():
        for index, precondition in enumerate(preconditions):
            yield f"{at}/preconditions/{index}/when", precondition.when
            yield f"{at}/preconditions/{index}/require", precondition.require
