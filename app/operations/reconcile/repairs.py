"""An operator's repairs. Each only queues work that the product had already set itself, and none decides anything.

A repair looks, under the locks that it needs, and gives a plan. The preview shows the plan, and `carry_out` runs it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from app.attachments.model import ScanState
from app.attachments.service import records
from app.audit import service as audit
from app.audit.model import Fact
from app.db import jobs
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.service import runs
from app.intake.service import access
from app.kernel.canonical import Json
from app.kernel.clock import rfc3339
from app.operations.reconcile.live_runs import next_timer
from app.outbox.model import KAFKA, NOTIFICATIONS
from app.outbox.service import repairs as streams
from app.outbox.service import subscriptions
from app.queries import faults

REPAIRED = "REPAIR_APPLIED"


class CannotRepair(Exception):
    """The message tells the operator why."""


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    # What it does, as a sentence.
    effect: str
    facts: Json
    stage: Callable[[], object]
    # The ledger shows an entry about a restricted document only to those who are cleared for it.
    document_id: UUID | None = None


Repair = Callable[[Tx], Plan]


def preview(tx: Tx, repair: Repair) -> Plan:
    # Repairs go on the configuration's chain, and this also keeps two operators from doing the same one.
    directory.prepare_to_configure(tx)
    directory.rely_on_configuration(tx)
    return repair(tx)


def carry_out(tx: Tx, repair: Repair, by: Json, reason: str) -> Plan:
    plan = preview(tx, repair)
    plan.stage()
    facts = {"repair": plan.name, "by": by, "reason": reason, **plan.facts}
    entry = Fact(REPAIRED, "TENANT", tx.tenant_id, facts, plan.document_id)
    audit.record(tx, audit.of_configuration(tx), None, [entry])
    return plan


def replay_stream(destination: str, document_id: UUID | None, tx: Tx) -> Plan:
    known = [KAFKA, NOTIFICATIONS, *subscriptions.of_tenant(tx)]
    if destination not in known:
        raise CannotRepair(f"Name one of this tenant's destinations: {', '.join(known)}.")
    count, events = faults.replayable(tx, destination, document_id)
    if not count:
        raise CannotRepair(f"No such stream to {destination} is parked or waiting for another try.")
    return Plan(
        "replay-stream",
        f"Send to {destination} again, from the event that failed. Streams: {count}. Events waiting: {events}.",
        {"destination": destination, "streams": count},
        lambda: streams.replay(tx, destination, document_id),
        document_id,
    )


def retry_job(job_id: UUID, tx: Tx) -> Plan:
    kind, of_an_operation, facts = _failed(tx, job_id)
    if of_an_operation:
        raise CannotRepair(
            "Whoever started this operation has been told that it failed, and may have started another. "
            "It is theirs to repeat. Clear the finding with dismiss-job."
        )
    effect = f"Queue the {kind} job again, with {jobs.MAX_ATTEMPTS} new attempts."
    return Plan("retry-job", effect, facts, lambda: jobs.retry(tx, job_id))


def dismiss_job(job_id: UUID, tx: Tx) -> Plan:
    kind, of_an_operation, facts = _failed(tx, job_id)
    if not of_an_operation:
        raise CannotRepair(f"Nothing else would ever do this {kind} job's work. Remove the cause, and use retry-job.")
    effect = f"Give up the {kind} job. Its operation stays FAILED."
    return Plan("dismiss-job", effect, facts, lambda: jobs.dismiss(tx, job_id))


def _failed(tx: Tx, job_id: UUID) -> tuple[str, bool, Json]:
    job = faults.job(tx, job_id)
    if job is None:
        raise CannotRepair("The tenant has no such job.")
    if job.state != "FAILED":
        raise CannotRepair(f"This job has not failed: it is {job.state}.")
    return job.kind, job.of_an_operation, {"jobId": str(job_id), "kind": job.kind, "errorCode": job.error_code}


def rearm_timer(workflow_id: UUID, tx: Tx) -> Plan:
    document_id = faults.document_of_run(tx, workflow_id)
    if document_id is None:
        raise CannotRepair("The tenant has no such workflow.")
    run = runs.lock(tx, workflow_id, document_id)
    found = next_timer(run, runs.world(tx))
    if found is None:
        raise CannotRepair("This run has no timer left to fire: it has ended, is paused, or they have all fired.")
    step, timer = found
    if faults.job_states(tx, runs.STEP_TIMER, [str(step.id)]).get(str(step.id)) == "WAITING":
        raise CannotRepair("This run's timer is armed.")
    payload = {"documentId": str(document_id), "workflowId": str(workflow_id), "stepId": str(step.id)}
    action = timer.escalation.action if timer.escalation else "DEADLINE"
    late = " Every timer that is past fires at once, as the run's plan says." if timer.at <= tx.now else ""
    return Plan(
        "rearm-timer",
        f"Arm the timers of step {step.position}. The first is {action}, at {rfc3339(timer.at)}.{late}",
        {"workflowId": str(workflow_id), "stepId": str(step.id), "dueAt": rfc3339(timer.at)},
        lambda: jobs.requeue(tx, runs.STEP_TIMER, payload, timer.at, str(step.id)),
        document_id,
    )


def rescan_file(attachment_id: UUID, tx: Tx) -> Plan:
    document_id = faults.document_of_file(tx, attachment_id)
    file = document_id and access.ask_locked(tx, document_id).get() and records.find(tx, document_id, attachment_id)
    if not file:
        raise CannotRepair("The tenant has no such attachment.")
    if file.scan_state not in (ScanState.PENDING, ScanState.ERROR):
        raise CannotRepair(f"This file waits for no verdict: it is {file.scan_state}. Its owner can ask for a rescan.")
    if faults.scan_waits(tx, records.SCAN, attachment_id):
        raise CannotRepair("Its scan is queued. Check that a worker runs, and `attestary doctor` reaches the scanner.")
    effect = "Queue a scan of the file. Its state stays until the scanner gives a verdict."
    facts = {"attachmentId": str(attachment_id)}
    return Plan("rescan-file", effect, facts, lambda: records.request_scan(tx, file), document_id)
