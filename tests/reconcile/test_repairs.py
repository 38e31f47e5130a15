"""Each repair is run as its finding prints it."""

from uuid import uuid4

import pytest

from tests.reconcile import faults
from tests.reconcile.faults import OWN
from tests.reconcile.operating import approved, attached, in_review, plant, work_off
from tests.support.company import ok
from tests.support.policies import payslip_of, step, template
from tests.support.stored import event_types, nothing_stored

APPLY = ("--apply", "--reason", "Incident 71.")


def repairs_on_record(auditor):
    return ok(auditor.get("/audit/entries", action="REPAIR_APPLIED"))["items"]


@pytest.mark.parametrize(
    "fault",
    [faults.parked_stream, faults.failed_job, faults.lost_timer, faults.timer_ended_early],
    ids=lambda fault: fault.__name__,
)
def test_a_repair_is_previewed_clears_its_finding_decides_nothing_and_is_on_record(acme, deployment, operator, fault):
    fault(acme)
    (finding,) = operator.findings(acme)

    with nothing_stored(acme):
        preview = operator.follows(finding)
    with nothing_stored(acme, but=("jobs", "outbox_streams", "audit_events", "contents")):
        done = operator.follows(finding, *APPLY)

    assert (preview.status, done.status) == (0, 0)
    assert preview.out.splitlines()[0] == done.out.splitlines()[0]
    assert "Nothing was changed" in preview.out
    assert operator.findings(acme) == []
    work_off(deployment)
    (entry,) = repairs_on_record(acme.audrey)
    assert (entry["channel"], entry["facts"]["reason"]) == ("CLI", "Incident 71.")
    assert entry["facts"]["repair"] == finding["remedy"].split()[2]
    assert operator.runs("audit", "verify", "--tenant", acme.slug).status == 0


def test_a_rearmed_timer_fires_once_and_cannot_be_armed_again(acme, deployment, operator):
    invoice = in_review(acme)
    plant(acme, f"delete from jobs where {OWN}")
    (finding,) = operator.findings(acme)

    operator.follows(finding, *APPLY)
    assert "timer is armed" in operator.follows(finding, *APPLY).said
    deployment.clock.advance(days=5)
    work_off(deployment)

    assert "no timer left" in operator.follows(finding, *APPLY).said
    assert event_types(acme, invoice).count("step-overdue") == 1


def test_a_lost_scan_is_queued_once_and_the_file_is_not_called_clean(acme, operator):
    file = faults.unscanned_file(acme)
    (finding,) = operator.findings(acme)

    first, second = operator.follows(finding, *APPLY), operator.follows(finding, *APPLY)

    assert (first.status, second.status) == (0, 1)
    assert [job.payload["attachmentId"] for job in acme.rows("jobs", "kind = 'scan-attachment'")] == [file]
    assert acme.rows("attachments")[0].scan_state == "PENDING"


def test_a_failed_operation_is_dismissed_and_never_revived(acme, operator):
    draft = acme.drafts_template(template(step("one", "bo")))
    drafts = [{"templateKey": draft["templateKey"], "versionNo": draft["versionNo"]}]
    started = ok(acme.paula.post("/policy/backtests", {"drafts": drafts}), 202)
    plant(acme, f"update jobs set state = 'FAILED', finished_at = now() where {OWN}")
    (finding,) = operator.findings(acme)
    before = ok(acme.paula.get(f"/operations/{started['operationId']}"))

    retried = operator.runs("repair", "retry-job", acme.slug, finding["id"], *APPLY, login="app")
    dismissed = operator.follows(finding, *APPLY)

    assert (retried.status, dismissed.status, operator.findings(acme)) == (1, 0, [])
    assert ok(acme.paula.get(f"/operations/{started['operationId']}")) == before
    assert before["state"] == "FAILED"


def test_the_repair_of_a_payslip_is_hidden_from_an_auditor_without_clearance(acme, deployment, operator):
    timed = step("one", "hanna", deadline={"basis": "ACTIVATED_AT", "after": "P2D"})
    acme.publishes(template(timed, key="payroll", types=["PAYSLIP"]))
    payslip = acme.pia.submits(payslip_of("31000.00 SEK"))
    (cleared,) = acme.hires("clara", roles=["auditor"], clearances=["PAYROLL"])
    plant(acme, f"delete from jobs where {OWN}")

    operator.follows(operator.findings(acme)[0], *APPLY)
    work_off(deployment)

    assert payslip.workflow_id in str(repairs_on_record(cleared))
    assert payslip.workflow_id not in str(repairs_on_record(acme.audrey))
    assert payslip.id not in str(repairs_on_record(acme.audrey))


def test_a_repair_that_does_not_apply_says_why_and_stores_nothing(acme, company, operator):
    job, ended, file, slug = faults.failed_job(acme), approved(acme), attached(acme), acme.slug
    (cancelled,) = acme.rows("jobs", "kind = 'step-timer' and state = 'CANCELLED'")
    refused = [
        (["retry-job", slug, job, "--apply"], {}, "needs a --reason"),
        (["retry-job", slug, job, "--apply", "--reason", "a\0b"], {}, "--reason must be one line"),
        (["retry-job", "nobody", job, *APPLY], {}, "no tenant nobody"),
        (["retry-job", company.slug, job, *APPLY], {}, "no such job"),
        (["retry-job", slug, job, *APPLY], {"login": "operator"}, "only a member of attestary_app"),
        (["retry-job", slug, job, *APPLY], {"region": "eu-north"}, "home region is default"),
        (["retry-job", slug, cancelled.id, *APPLY], {}, "has not failed"),
        (["dismiss-job", slug, job, *APPLY], {}, "use retry-job"),
        (["rearm-timer", slug, ended.workflow_id, *APPLY], {}, "no timer left"),
        (["rearm-timer", slug, uuid4(), *APPLY], {}, "no such workflow"),
        (["rescan-file", slug, file, *APPLY], {}, "waits for no verdict"),
        (["rescan-file", slug, uuid4(), *APPLY], {}, "no such attachment"),
        (["replay-stream", slug, "kafka", *APPLY], {}, "No such stream"),
        (["replay-stream", slug, "mail", *APPLY], {}, "destinations: kafka, notifications"),
    ]

    with nothing_stored(acme):
        for arguments, settings, told in refused:
            result = operator.runs("repair", *arguments, **{"login": "app"} | settings)
            assert (result.status, told in result.said) == (1, True), result.said
