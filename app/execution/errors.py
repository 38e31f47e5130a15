from app.compiler.errors import CannotRoute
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


class PossibleDuplicate(CannotRoute):
    code = "possible-duplicate"
    status = 409
    message = (
        "This supplier's number has been submitted before. If it is no duplicate, ask a workflow-admin to dismiss that."
    )


class UnpayableLines(CannotRoute):
    code = "unpayable-lines"
    message = "The listed lines do not match the approved documents they refer to. Correct or remove them."


class ProposalOutdated(Refusal):
    code = "proposal-outdated"
    status = 409
    message = (
        "Documents that this proposal pays have changed since it was submitted. Reject it, or have them put right."
    )


class Erased(Refusal):
    code = "erased"
    status = 410
    message = "The content was erased under a retention policy. Only its hashes remain."


class WorkflowEnded(Refusal):
    code = "workflow-ended"
    status = 409
    message = "This workflow has ended. Read the document for its current state."


class NotInvestigator(Refusal):
    code = "not-the-investigator"
    status = 403
    message = "Only the person who was asked can answer. Have the investigation reassigned if need be."


class NotYourInvestigation(Refusal):
    code = "not-your-investigation"
    status = 403
    message = "Only the person who opened the investigation or a workflow-admin can do this."


class InvestigationNotOpen(Refusal):
    code = "investigation-not-open"
    status = 409
    message = "This investigation has been answered or has ended. Read the workflow for its current state."


class InvestigationNotAnswered(Refusal):
    code = "investigation-not-answered"
    status = 409
    message = "The investigation has no answer yet. Wait for it, reassign it, or withdraw it."


class NotAParticipant(Refusal):
    code = "not-a-participant"
    status = 403
    message = "Only someone who takes part in this workflow or a workflow-admin can do this."


class AlreadyInStep(Refusal):
    code = "already-in-step"
    status = 409
    message = "This person already has a task or a decision in the step. Choose someone else."


class TargetNotEligible(Refusal):
    code = "target-not-eligible"
    status = 403
    message = "This person may not decide the task. Choose someone else."


class StepNotOpen(Refusal):
    code = "step-not-open"
    status = 409
    message = "This step has ended, or is full. Choose the active step or a later one."


class FieldNotCorrectable(Refusal):
    code = "field-not-correctable"
    status = 403
    message = "This step's approvers may not correct the listed fields. Reject the document instead."


class WrongTaskList(Refusal):
    code = "wrong-task-list"
    status = 409
    message = "List exactly the required tasks that the override would bypass. They are in expectedTaskIds."


class ProofInvalid(Refusal):
    code = "step-up-proof-invalid"
    status = 403
    message = "The proof is used, expired, or not yours for this workflow. Sign in again and request a new one."


class SecondOperatorRequired(Refusal):
    code = "second-operator-required"
    status = 409
    message = "Your override is waiting. Another operator has to confirm it by sending the same request."


class NotIndependent(Refusal):
    code = "not-independent"
    status = 403
    message = "You took part in this override or in the document, so someone else has to review it."


class NothingToReview(Refusal):
    code = "nothing-to-review"
    status = 409
    message = "This override has been reviewed, or never took effect."


class BulkNotAllowed(Refusal):
    code = "bulk-not-allowed"
    status = 409
    message = "This task has to be decided by itself. Open it from the inbox."


class AcknowledgementClosed(Refusal):
    code = "acknowledgement-closed"
    status = 409
    message = "This acknowledgement is not waiting for that. Read it for its current state."


class SubmitterGone(Refusal):
    code = "submitter-gone"
    status = 403
    message = "Whoever asked to submit this could no longer do so when its files were clean. Submit it yourself."
