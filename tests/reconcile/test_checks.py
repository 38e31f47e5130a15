"""`attestary reconcile` finds each fault that is planted for it, and nothing in a healthy tenant."""

import json

import pytest

from app.db.keyring import new_master_key
from app.operations.reconcile.checks import CHECKS
from tests.reconcile import faults
from tests.reconcile.faults import FAULTS, OWN
from tests.reconcile.operating import approved, attached, in_review, plant, work_off
from tests.support.company import Company, ok
from tests.support.deployment import MASTER_KEY
from tests.support.lifecycle import asks, on_run, overrides, reassigns
from tests.support.lifecycle import operator as override_operator
from tests.support.paying import acknowledges
from tests.support.policies import payslip_of
from tests.support.stored import acme_with_payroll, nothing_stored


def test_every_check_has_a_fault_planted_for_it():
    assert set(FAULTS.values()) == set(CHECKS)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_a_fault_is_found_by_its_check_alone_and_told_in_ids(acme, operator, fault):
    planted = fault(acme)

    (finding,) = operator.findings(acme)

    assert (finding["tenant"], finding["check"], finding["id"]) == (acme.slug, FAULTS[fault], planted)
    assert "{" not in finding["remedy"]
    assert [word for word in ("Anna", "Sam", "4711.", "hush") if word in json.dumps(finding)] == []


def test_a_busy_tenant_is_clean_beside_a_broken_one(acme, deployment, operator):
    faults.failed_job(acme)
    busy = acme_with_payroll(deployment)
    paid, waiting, paused, withdrawn, overridden, moved, _ = (in_review(busy) for _ in range(7))
    for invoice in (paid, waiting):
        busy.anna.approves(invoice)
        busy.fia.approves(invoice)
    ok(acknowledges(busy.erp, paid, "PAID"), 201)
    ok(asks(busy.anna, paused, busy.sam), 201)
    ok(on_run(busy.erp, withdrawn, "withdraw", reason="Sent twice."))
    ok(overrides(override_operator(busy), overridden))
    ok(reassigns(busy.anna, moved.task_of("anna"), busy.carl))
    busy.hanna.rejects(busy.pia.submits(payslip_of("31000.00 SEK")))
    attached(busy)
    # Fia can still approve for finance, so no run is blocked.
    busy.changes("filip", status="SUSPENDED")

    with nothing_stored(busy):
        for login in ("operator", "worker", "app"):
            assert operator.reconciles(busy, login=login)["counts"] == dict.fromkeys(CHECKS, 0)
    under_way = {each["check"] for each in operator.findings(busy, "--no-grace")}
    assert under_way == {"unpublished-events", "unacknowledged-approval"}


def test_a_tenant_that_has_never_acknowledged_anything_is_not_expected_to(acme, operator):
    approved(acme)

    assert operator.findings(acme, "--no-grace", "--skip", "unpublished-events") == []


def test_the_runs_that_a_closed_tenant_gave_up_are_no_findings(acme, operator):
    faults.approver_without_the_role(acme)
    faults.quarantined_file(acme)
    plant(acme, f"delete from jobs where {OWN}")
    assert {each["check"] for each in operator.findings(acme)} == {"blocked-run", "lost-timer", "unscanned-file"}

    closed = operator.runs("tenant", "close", acme.slug, "--reason", "Left.", "--abandon-live-workflows", login="app")

    assert (closed.status, operator.findings(acme)) == (0, [])


def test_the_backlog_is_the_one_in_the_view_with_and_without_kafka(acme, deployment, operator):
    def backlog():
        found = operator.findings(acme, "--no-grace", "--check", "unpublished-events")
        count = sum(each["details"]["events"] for each in found)
        assert count == len(acme.rows("outbox_messages", "published_at is null"))
        return count

    events = len(acme.events(approved(acme)))
    assert backlog() == events
    work_off(deployment)
    assert backlog() == 0
    deployment.sql("insert into outbox_destinations values ('kafka', now())")
    try:
        assert backlog() == events
        plant(acme, f"update outbox_streams set sent_sequence = 1, sent_at = now() where {OWN}")
        assert backlog() == events - 1
    finally:
        deployment.sql("delete from outbox_destinations")


def test_findings_come_a_page_at_a_time_and_each_once(acme, operator, monkeypatch):
    monkeypatch.setattr("app.operations.reconcile.model.PAGE", 2)
    ids = sorted(in_review(acme).workflow_id for _ in range(5))
    plant(acme, f"delete from jobs where {OWN}", f"update workflow_task_snapshots set state = 'PENDING' where {OWN}")

    found = [(each["check"], each["id"]) for each in operator.findings(acme)]

    assert found == [(check, each) for check in ("stalled-run", "lost-timer") for each in ids]


def test_the_table_covers_all_tenants_and_names_the_command_that_frees_a_run(acme, deployment, operator):
    workflow_id = faults.approver_without_the_role(acme)
    (task,) = acme.rows("workflow_task_snapshots")

    result = operator.runs("reconcile", "--check", "blocked-run")

    assert result.status == 1
    assert f"{acme.slug}  blocked-run  workflow {workflow_id}  documentId=" in result.out
    assert f"    -> A workflow-admin sends POST /tasks/{task.id}/reassign.\n" in result.out
    assert f"FINDINGS. Tenants: {len(deployment.sql('select id from tenants'))}." in result.out


def test_what_could_not_be_checked_is_never_called_clean(acme, operator):
    faults.failed_job(acme)

    report = operator.reconciles(acme, master_keys=new_master_key())

    assert report["status"] == "INCOMPLETE"
    assert {each["check"] for each in report["unchecked"]} == {"blocked-run", "lost-timer"}
    assert "ATTESTARY_MASTER_KEYS lacks the master key" in report["unchecked"][0]["cause"]
    assert report["counts"]["failed-job"] == 1


def test_a_bucket_that_is_gone_is_not_a_bucket_that_has_lost_its_files(deployment, operator, minio):
    company, bucket = Company(deployment), minio.bucket
    kept, lost = attached(company), attached(company)
    minio.objects.put(company.rows("attachments", "id = %s", kept)[0].object_key, b"Sealed.")
    s3 = {
        "storage_dir": None,
        "s3_endpoint": bucket.endpoint,
        "s3_access_key_id": bucket.access_key_id,
        "s3_secret_access_key": bucket.secret_access_key,
    }

    assert [each["id"] for each in operator.findings(company, s3_bucket=bucket.name, **s3)] == [lost]
    report = operator.reconciles(company, s3_bucket="misspelt", **s3)
    assert (report["findings"], [each["cause"] for each in report["unchecked"]]) == ([], ["storage-unavailable"])


@pytest.mark.parametrize(
    ("options", "settings", "told"),
    [
        (["--tenant", "nobody"], {}, "There is no tenant nobody."),
        (["--tenant", "\udcff"], {}, "There is no tenant"),
        (["--check", "blobs"], {}, "There is no check blobs. The checks are: stalled-run,"),
        (["--check", "lost-timer", "--skip", "lost-timer"], {}, "leaves no check"),
        (["--data-dir", "no-such-folder"], {}, "No `attestary dev` is running"),
        ([], {"login": "app"}, "This login sees no tenant."),
        ([], {"login": "stranger"}, "ATTESTARY_DATABASE_URL cannot be reached"),
        ([], {"master_keys": None}, "ATTESTARY_MASTER_KEYS is not set."),
    ],
)
def test_a_run_that_cannot_start_exits_with_2(operator, options, settings, told):
    result = operator.runs("reconcile", *options, **settings)

    assert (result.status, result.out) == (2, "")
    assert told in result.said


def test_a_development_folder_needs_no_settings(acme, deployment, operator, tmp_path):
    file = attached(acme)
    (tmp_path / "files").mkdir()
    (tmp_path / "master.key").write_text(MASTER_KEY)
    (tmp_path / "dev.json").write_text(json.dumps({"operatorDatabaseUrl": deployment.url("operator")}))

    found = operator.findings(acme, "--data-dir", tmp_path, database_url=None, master_keys=None, storage_dir=None)

    assert [(each["check"], each["id"]) for each in found] == [("missing-blob", file)]
