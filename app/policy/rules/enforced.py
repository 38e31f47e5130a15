"""Controls that the language can express and this release cannot yet keep. None of them may go live."""

from collections.abc import Iterator

from app.kernel.refusal import FieldError
from app.policy.model.template import Condition, Template
from app.policy.rules.conditions import field_tests


def unenforced_controls(template: Template) -> Iterator[FieldError]:
    used = {
        "/bulk": template.bulk,
        "/employeeAcknowledgement": template.employee_acknowledgement,
        "/requireAttachment": template.require_attachment,
    }
    for index, step in enumerate(template.steps):
        used[f"/steps/{index}/escalation"] = bool(step.escalation)
        used[f"/steps/{index}/correctableFields"] = bool(step.correctable_fields)
    for at, value in used.items():
        if value:
            yield FieldError(at, "control-not-enforced", f"This release does not enforce {at.rpartition('/')[2]}.")
    for at, condition in _conditions(template):
        if any(test.field == "flags" for test, _ in field_tests(condition)):
            yield FieldError(at, "control-not-enforced", "This release raises no flags, so a test of them never holds.")


def _conditions(template: Template) -> Iterator[tuple[str, Condition | None]]:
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
