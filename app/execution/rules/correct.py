"""What an approver may correct, and when a correction makes everyone decide again."""

from collections.abc import Iterable

from app.execution.errors import FieldNotCorrectable
from app.execution.model import Run, Task
from app.intake.rules.differences import Difference
from app.kernel.refusal import FieldError, Invalid, Refusal
from app.policy.model.template import Template
from app.policy.rules.conditions import conditions_of, field_tests

_WORDING = "lines.description"


def against_correcting(run: Run, task: Task) -> Refusal | None:
    if run.plan_of(run.step_of(task)).correctable_fields:
        return None
    return FieldNotCorrectable("This step's approvers may not correct anything. Reject the document instead.")


def require_correctable(run: Run, task: Task, changes: list[Difference]) -> None:
    allowed = run.plan_of(run.step_of(task)).correctable_fields
    if not changes:
        raise Invalid(
            errors=[FieldError("/content", "unchanged", "This is the content as it stands. Change something.")]
        )
    # "lines" allows any change to the lines, also adding and removing them.
    if refused := [change for change in changes if {change.field, change.field.partition(".")[0]}.isdisjoint(allowed)]:
        message = f"This step may correct only {', '.join(allowed)}."
        raise FieldNotCorrectable(
            errors=[FieldError(f"/content{each.pointer}", "not-correctable", message) for each in refused]
        )


def is_material(changes: list[Difference], templates: Iterable[Template]) -> bool:
    """Everything is, except the wording of lines where no policy that could apply looks at it."""
    return any(change.field != _WORDING for change in changes) or any(
        in_line and test.field == "description"
        for template in templates
        for _, condition in conditions_of(template)
        for test, in_line in field_tests(condition)
    )
