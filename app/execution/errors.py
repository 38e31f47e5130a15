from app.kernel.refusal import Refusal


class NotYourTask(Refusal):
    code = "not-your-task"
    status = 403
    message = "This task is someone else's. Open your inbox for yours."


class TaskNotActionable(Refusal):
    code = "task-not-actionable"
    status = 409
    message = "This task is not open for a decision. Read the workflow for its current state."


class WorkflowPaused(Refusal):
    code = "workflow-paused"
    status = 409
    message = "The workflow is paused for an investigation. Decide once it has been resumed."


class NoSuchDelegation(Refusal):
    code = "delegation-not-applicable"
    status = 403
    message = (
        "No such delegation lets you decide this task now. Leave actingUnderDelegationId out for a task of your own."
    )


class NotUnroutable(Refusal):
    code = "not-unroutable"
    status = 409
    message = "No refused submission of this draft is waiting. Have it submitted in the ordinary way."


class Erased(Refusal):
    code = "erased"
    status = 410
    message = "The content was erased under a retention policy. Only its hashes remain."
