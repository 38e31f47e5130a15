"""Suspension, closing, home regions and quotas."""

import json
import uuid

import pytest

from tests.support import lifecycle
from tests.support.commands import attestary
from tests.support.company import Company, ok, pointers, refusal
from tests.support.deployment import MASTER_KEY
from tests.support.policies import invoice_of, payslip_of, step, template
from tests.support.stored import acme_with_payroll


def platform(company, method="GET", slug=None, **body):
    token = company.deployment.token("platform", ("platform",))
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": str(uuid.uuid4())}
    path = f"/v1/platform/tenants/{slug or company.slug}"
    return company.deployment.http.request(method, path, json=body or None, headers=headers)


def change(company, **body):
    return platform(company, "PATCH", reason="Asked for by the customer.", **body)


def test_a_change_of_standing_keeps_the_data_key_and_so_finds_restricted_documents(deployment):
    acme, content = acme_with_payroll(deployment), {"supplierRef": "agency", "displayRef": "Quokka-7"}
    ok(acme.pia.tries_to_submit(payslip_of("1.00 SEK", **content)), 201)

    ok(change(acme, quotas={"documentsPerMonth": 5000}))

    assert len(ok(acme.pia.get("/documents", q="quokka"))["items"]) == 1
    assert refusal(acme.pia.tries_to_submit(payslip_of("1.00 SEK", **content))) == (409, "possible-duplicate")
    assert len(acme.rows("data_keys")) == 1


def test_a_suspension_holds_in_every_process_and_loses_nothing(acme, deployment):
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))
    task, neighbour = acme.anna.task_for(invoice), Company(deployment)
    with deployment.serve() as http:
        elsewhere = acme.through(http)
        ok(elsewhere.anna.get("/me"))

        ok(change(acme, status="SUSPENDED"))

        assert refusal(elsewhere.anna.tries_to_approve(task)) == (403, "tenant-suspended")
        assert refusal(elsewhere.stranger.get("/me")) == (404, "not-found")
        ok(neighbour.anna.get("/me"))
        ok(change(acme, status="ACTIVE"))
        ok(elsewhere.anna.tries_to_approve(task))
    told = [json.loads(row.body)["facts"] for row in acme.rows("contents", "kind = 'AUDIT_FACTS'")]
    assert sorted((each["after"]["status"], each["by"]["subject"]) for each in told if "by" in each) == [
        ("ACTIVE", "platform"),
        ("SUSPENDED", "platform"),
    ]


@pytest.mark.parametrize(
    ("away", "back"),
    [({"status": "SUSPENDED"}, {"status": "ACTIVE"}), ({"homeRegion": "us"}, {"homeRegion": "default"})],
)
def test_no_timer_acts_while_the_people_cannot(company, clock, away, back):
    escalation = [{"after": "PT1H", "action": "RETURN_TO_OWNER"}]
    company.publishes(template(step("only", "anna", escalation=escalation)))
    company.erp.submits(invoice_of("100.00 SEK"))
    ok(change(company, **away))

    clock.advance(hours=2)
    lifecycle.run_timers(company.deployment)
    assert [row.state for row in company.rows("workflow_instances")] == ["IN_REVIEW"]

    ok(change(company, **back))
    clock.advance(minutes=6)
    lifecycle.run_timers(company.deployment)
    assert [row.state for row in company.rows("workflow_instances")] == ["WITHDRAWN"]


def test_closing_is_final_asks_about_waiting_documents_and_leaves_the_records_to_auditors(acme):
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))
    comments = f"/workflows/{invoice.workflow_id}/comments"
    refused = change(acme, status="CLOSED")
    assert (refusal(refused), refused.json()["liveWorkflows"]) == ((409, "workflows-live"), 1)

    ok(change(acme, status="CLOSED", abandonLiveWorkflows=True))

    assert refusal(acme.anna.get("/inbox")) == refusal(acme.erp.get(invoice.path)) == (403, "tenant-closed")
    assert ok(acme.audrey.get(invoice.path))["state"] == "IN_REVIEW"
    assert refusal(acme.audrey.post(comments, {"body": "Too late."})) == (403, "tenant-closed")
    assert refusal(change(acme, status="ACTIVE")) == (409, "tenant-stays-closed")


def test_a_deployment_serves_only_its_own_regions_tenants(company, deployment):
    with deployment.serve(region="us-east") as http:
        abroad = company.through(http)
        answer = abroad.anna.get("/me")
        assert (refusal(answer), answer.json()["homeRegion"]) == ((421, "wrong-region"), "default")
        assert refusal(abroad.erp.tries_to_submit(invoice_of("1.00 SEK"))) == (421, "wrong-region")
        assert refusal(abroad.stranger.get("/me")) == (404, "not-found")

        ok(change(company, homeRegion="us-east"))

        assert (abroad.anna.get("/me").status_code, company.anna.get("/me").status_code) == (200, 421)


def test_the_request_quota_is_shared_by_the_members_and_a_request_counts_once(acme, clock):
    invoices = [acme.erp.submits(invoice_of("100.00 SEK")) for _ in range(3)]
    items = [{"taskId": task["taskId"], "etag": task["etag"]} for task in map(acme.anna.task_for, invoices)]
    clock.freeze()
    ok(change(acme, quotas={"requestsPerSecond": 2}))

    assert [acme.stranger.get("/me").status_code for _ in range(3)] == [404] * 3
    assert "rate-limited" not in json.dumps(ok(acme.anna.post("/tasks/bulk-approve", {"items": items})))
    ok(acme.bo.get("/me"))
    refused = acme.fia.get("/me")
    assert (refusal(refused), refused.headers["retry-after"]) == ((429, "rate-limited"), "1")
    clock.advance(seconds=1)
    ok(acme.fia.get("/me"))


def test_the_document_quota_stops_new_documents_and_nothing_else_until_the_next_month(acme, clock):
    ok(change(acme, quotas={"documentsPerMonth": 12}))
    body = invoice_of("100.00 SEK") | {"externalRef": "first"}
    first = acme.erp.submits(body)
    for _ in range(11):
        ok(acme.erp.post("/documents", invoice_of("1.00 SEK")), 201)

    refused = acme.erp.post("/documents", invoice_of("1.00 SEK"))

    assert (refusal(refused), refused.json()["quota"]) == ((429, "quota-exceeded"), "documentsPerMonth")
    ok(acme.erp.post("/documents", body))
    acme.anna.approves(first)
    assert ok(platform(acme))["usage"] == {"documentsThisMonth": 12, "storageBytes": 0, "liveWorkflows": 1}
    clock.advance(days=31)
    ok(acme.erp.post("/documents", invoice_of("1.00 SEK")), 201)


def test_the_storage_quota_is_inclusive(acme):
    ok(change(acme, quotas={"storageBytes": 10}))
    path = f"/documents/{ok(acme.erp.post('/documents', invoice_of('1.00 SEK')), 201)['documentId']}/attachments"

    answers = [acme.erp.post(f"{path}?filename=a.txt", content=b"x" * size).status_code for size in (6, 5, 4, 1)]

    assert answers == [201, 429, 201, 429]


def test_bad_changes_are_named(company):
    assert pointers(change(company, status="GONE", homeRegion="US", quotas={"storageBytes": -1})) == {
        "/status",
        "/homeRegion",
        "/quotas/storageBytes",
    }
    assert refusal(platform(company, slug="no-such-tenant")) == (404, "not-found")


@pytest.mark.slow
def test_the_command_line_changes_one_quota_and_keeps_the_others(company, deployment):
    ok(change(company, quotas={"storageBytes": 10, "requestsPerSecond": 5}))
    options = ("--documents-per-month", "7", "--requests-per-second", "none", "--reason", "A new plan.")

    done = attestary(
        "tenant", "quota", company.slug, *options, database_url=deployment.url("app"), master_keys=MASTER_KEY
    )

    assert json.loads(done.stdout)["quotas"] == {"documentsPerMonth": 7, "storageBytes": 10}, done.stderr
