"""For each check, ways to give it something to find. Each gives the id that the finding must have."""

from tests.reconcile.operating import approved, attached, in_review, plant, work_off
from tests.support.company import ok
from tests.support.lifecycle import asks
from tests.support.paying import acknowledges

OWN = "tenant_id = %(tenant)s"


def stalled_run(acme):
    invoice = in_review(acme)
    plant(acme, f"update workflow_task_snapshots set state = 'PENDING' where {OWN}")
    return invoice.workflow_id


def unannounced_approval(acme):
    invoice = approved(acme)
    plant(acme, f"delete from outbox_events where {OWN} and event_type = 'attestation.workflow.approved'")
    return invoice.workflow_id


def unpublished_events(acme):
    invoice = in_review(acme)
    plant(acme, f"update outbox_events set occurred_at = now() - interval '16 minutes' where {OWN}")
    return invoice.id


def unscanned_file(acme, state="PENDING"):
    file = attached(acme)
    plant(
        acme, f"update attachments set scan_state = '{state}', created_at = now() - interval '31 minutes' where {OWN}"
    )
    return file


def quarantined_file(acme):
    return unscanned_file(acme, "QUARANTINED")


def task_without_decision(acme):
    task = approved(acme).workflow["tasks"][0]
    plant(acme, f"delete from workflow_decisions where {OWN}")
    return task["taskId"]


def task_against_its_decision(acme):
    task = approved(acme).workflow["tasks"][0]
    plant(acme, f"update workflow_task_snapshots set state = 'REJECTED' where {OWN}")
    return task["taskId"]


def approver_without_the_role(acme):
    invoice = in_review(acme)
    acme.changes("anna", roles=["submitter"])
    return invoice.workflow_id


def investigator_who_has_left(acme):
    invoice = in_review(acme)
    ok(asks(acme.anna, invoice, acme.sam), 201)
    acme.changes("sam", status="SUSPENDED")
    return invoice.workflow_id


def lost_timer(acme):
    invoice = in_review(acme)
    plant(acme, f"delete from jobs where {OWN}")
    return invoice.workflow_id


def timer_ended_early(acme):
    invoice = in_review(acme)
    plant(acme, f"update jobs set state = 'DONE', finished_at = now() where {OWN}")
    return invoice.workflow_id


def unacknowledged_approval(acme):
    taken_up, left = approved(acme), approved(acme)
    ok(acknowledges(acme.erp, taken_up, "EXPORTED"), 201)
    plant(acme, f"update workflow_instances set completed_at = now() - interval '25 hours' where {OWN}")
    return left.id


def missing_blob(acme):
    file, _ = attached(acme), attached(acme)
    (acme.deployment.folder / acme.rows("attachments", "id = %s", file)[0].object_key).unlink()
    return file


def parked_stream(acme):
    invoice = in_review(acme)
    work_off(acme.deployment)
    plant(
        acme,
        f"""update outbox_streams set parked_at = now(), due_at = null, attempt_count = 8, last_error_code = 'TooLarge'
             where {OWN} and destination = 'kafka'""",
    )
    return invoice.id


def failed_job(acme):
    plant(acme, f"update jobs set state = 'FAILED', finished_at = now(), attempt_count = 10 where {_one_job(acme)}")
    return str(acme.rows("jobs")[0].id)


def overdue_job(acme):
    plant(acme, f"update jobs set due_at = now() - interval '61 minutes' where {_one_job(acme)}")
    return str(acme.rows("jobs")[0].id)


def _one_job(acme):
    in_review(acme)
    return f"{OWN} and kind = 'step-timer'"


FAULTS = {
    stalled_run: "stalled-run",
    unannounced_approval: "unannounced-approval",
    unpublished_events: "unpublished-events",
    unscanned_file: "unscanned-file",
    quarantined_file: "unscanned-file",
    task_without_decision: "task-without-decision",
    task_against_its_decision: "task-without-decision",
    approver_without_the_role: "blocked-run",
    investigator_who_has_left: "blocked-run",
    lost_timer: "lost-timer",
    timer_ended_early: "lost-timer",
    unacknowledged_approval: "unacknowledged-approval",
    missing_blob: "missing-blob",
    parked_stream: "parked-stream",
    failed_job: "failed-job",
    overdue_job: "overdue-job",
}
