"""Each event's own members. An event that a test emits and that does not fit its entry here fails the run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from app.kernel.canonical import Json

ID: Json = {"type": "string", "format": "uuid"}
INSTANT: Json = {"type": "string", "format": "date-time"}
TEXT: Json = {"type": "string"}
COUNT: Json = {"type": "integer"}
IDS: Json = {"type": "array", "items": ID}


def one_of(*values: str) -> Json:
    """Not an `enum`: a later release may add a value, and a reader's validation must not fail on it."""
    return {"type": "string", "x-known-values": list(values)}


def holding(optional: Mapping[str, Json] | None = None, /, **required: Json) -> Json:
    return {"type": "object", "properties": {**required, **(optional or {})}, "required": list(required)}


@dataclass(frozen=True, slots=True)
class EventType:
    name: str
    summary: str
    members: Json = field(default_factory=holding)
    version: int = 1


def _workflow(name: str, summary: str, optional: Mapping[str, Json] | None = None, /, **required: Json) -> EventType:
    return EventType(f"attestation.workflow.{name}", summary, holding(optional, **required))


_STEP = {"key": TEXT, "position": COUNT}
_NEW_TASK = {"id": ID, "stepKey": TEXT, "state": one_of("PENDING", "ACTIONABLE")}
_THE = holding(id=ID)
_RELEASE = holding({"lineNo": COUNT}, id=ID, documentId=ID, paidDocumentId=ID)
_CASE = holding(
    id=ID,
    cause=one_of("FAILED", "PAID_WITHOUT_APPROVAL"),
    state=one_of("OPEN", "RETRYING", "RECOVERED", "CLOSED"),
    retryCount=COUNT,
)

EVENT_TYPES = (
    _workflow("submitted", "A version is sealed and its workflow starts", {"priorWorkflowId": ID}),
    _workflow(
        "step-activated",
        "A step's approvers may begin",
        step=holding(**_STEP, dueAt={"type": ["string", "null"], "format": "date-time"}, taskIds=IDS),
    ),
    _workflow(
        "task-decided",
        "Someone approves or rejects a task",
        task=holding(id=ID, stepKey=TEXT, state=one_of("APPROVED", "REJECTED"), decisionId=ID),
    ),
    _workflow(
        "approved",
        "The workflow ends approved. `attributes` are the policy's outcome attributes",
        outcome=holding(
            {"attributes": {"type": "object", "additionalProperties": TEXT}},
            mode=one_of("STANDARD", "AUTOMATIC", "EMERGENCY_OVERRIDE"),
            approvedAt=INSTANT,
        ),
    ),
    _workflow(
        "rejected",
        "The workflow ends rejected",
        {"reasonCode": TEXT},
        outcome=holding(disposition=one_of("RETURN", "FINAL"), rejectedAt=INSTANT),
    ),
    _workflow(
        "withdrawn",
        "The workflow ends, and the document is a draft again",
        reasonCode=one_of("WITHDRAWN_BY_OWNER", "ESCALATED"),
    ),
    _workflow("cancelled", "The workflow ends, and the document is void"),
    _workflow(
        "superseded",
        "A linked workflow takes over, or with `AMENDED` an approval no longer stands",
        {"nextWorkflowId": ID},
        reasonCode=one_of("CORRECTED", "MIGRATED", "AMENDED"),
    ),
    _workflow("document-cancelled", "A document is voided between workflows"),
    _workflow("document-reopened", "A void document is amended"),
    _workflow("annotated", "A line's wording is corrected without a new version"),
    _workflow("paused", "An investigation opens", investigation=_THE, reasonCode=one_of("INVESTIGATION_OPENED")),
    _workflow("investigation-answered", "Its question is answered", investigation=_THE),
    _workflow("investigation-reassigned", "Its question is passed on", investigation=_THE),
    _workflow(
        "resumed",
        "An investigation ends, and the workflow goes on",
        investigation=_THE,
        reasonCode=one_of("INVESTIGATION_ANSWERED", "INVESTIGATION_WITHDRAWN"),
    ),
    _workflow(
        "task-reassigned",
        "A new task supersedes one",
        task=holding(**_NEW_TASK, previousId=ID),
        reasonCode=one_of("REASSIGNED", "ESCALATED", "OFFBOARDED"),
    ),
    _workflow(
        "approver-added",
        "A step needs one more approval",
        task=holding(**_NEW_TASK),
        reasonCode=one_of("ADDED_BY_PARTICIPANT", "ESCALATED"),
    ),
    _workflow("reminder-due", "A reminder falls due", step=holding(**_STEP, taskIds=IDS)),
    _workflow("step-overdue", "A step passes its deadline", step=holding(**_STEP)),
    _workflow(
        "escalated",
        "An escalation falls due",
        step=holding(**_STEP),
        escalation=holding(
            action=one_of("ADD_APPROVER", "REASSIGN", "RETURN_TO_OWNER", "APPROVE"), carriedOut={"type": "boolean"}
        ),
    ),
    _workflow("override-requested", "An override waits for a second operator", override=_THE),
    _workflow(
        "overridden",
        "An override takes effect. `approved` follows, with the mode `EMERGENCY_OVERRIDE`",
        override=holding(id=ID, bypassedTaskIds=IDS),
    ),
    _workflow(
        "override-reviewed",
        "An override's review is done",
        override=holding(id=ID, verdict=one_of("JUSTIFIED", "UNJUSTIFIED")),
    ),
    _workflow("acknowledgement-requested", "An employee is asked to acknowledge a payslip", acknowledgement=_THE),
    _workflow(
        "acknowledgement-changed",
        "That request moves on",
        acknowledgement=holding(id=ID, state=one_of("ACKNOWLEDGED", "DISPUTED", "RESOLVED", "CANCELLED")),
    ),
    _workflow("hold-placed", "A document that has had a workflow is put on payment hold"),
    _workflow("hold-lifted", "Its payment hold is lifted"),
    _workflow(
        "payment-released",
        "A payment is cleared. For a proposal's line, both the proposal and the document it pays get this",
        release=_RELEASE,
    ),
    _workflow("release-voided", "A cleared payment will not be made", release=_RELEASE),
    _workflow(
        "downstream-changed",
        "An acknowledgement or a retry moves the document's downstream state",
        downstream=holding(state=TEXT, previousState=TEXT),
    ),
    _workflow("remediation-opened", "Trouble downstream needs looking into, or a retry failed", remediationCase=_CASE),
    _workflow("remediation-retried", "The system that failed is asked to try again", remediationCase=_CASE),
    _workflow("remediation-recovered", "The document has moved on after a failure", remediationCase=_CASE),
    _workflow("remediation-closed", "A remediation case is closed by hand", remediationCase=_CASE),
)
