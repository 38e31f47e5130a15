"""Pruning takes what has expired, and nothing that a retry, a guard or evidence needs."""

from datetime import timedelta
from uuid import UUID

import pytest

from app.analysis.service import backtest
from app.db import jobs
from app.operations.reconcile.pruning import prune
from app.workers.supervisor import Workers
from tests.reconcile.faults import OWN
from tests.reconcile.operating import approved, in_review, plant, work_off
from tests.support.company import ok
from tests.support.lifecycle import asks, on_investigation, override_request, overrides, resumes
from tests.support.lifecycle import operator as override_operator
from tests.support.policies import invoice_of, step, template
from tests.support.races import race
from tests.support.stored import event_types


@pytest.fixture
def db(deployment):
    with deployment.database("worker") as db:
        yield db


@pytest.fixture
def prunes(acme, deployment, db):
    def prunes(batch=1000, **later):
        deployment.clock.advance(**later)
        return prune(db, UUID(acme.id), batch=batch)

    return prunes


def backtest_of(acme):
    draft = acme.drafts_template(template(step("one", "bo"), key=f"other-{len(acme.rows('operations'))}", priority=900))
    drafts = [{"templateKey": draft["templateKey"], "versionNo": draft["versionNo"]}]
    return ok(acme.paula.post("/policy/backtests", {"drafts": drafts}), 202)["operationId"]


def test_a_key_replays_for_its_seven_days_and_then_goes_in_batches_from_its_tenant_alone(acme, company, prunes):
    body = invoice_of("100.00 SEK")
    acme.erp.post("/documents", body, key="kept")

    assert prunes(days=6, hours=23) == {}
    assert acme.erp.post("/documents", body, key="kept").headers["Idempotent-Replayed"] == "true"
    old = len(acme.rows("idempotency_keys"))
    acme.erp.drafts(invoice_of("200.00 SEK"))

    assert old > 2
    assert prunes(batch=2, hours=2) == {"idempotency_keys": old}
    assert len(acme.rows("idempotency_keys")) == 1
    assert company.rows("idempotency_keys")


def test_a_used_proof_stays_and_the_evidence_still_verifies(acme, deployment, operator, prunes):
    otto, invoice = override_operator(acme), in_review(acme)
    override_request(otto, invoice)
    ok(overrides(otto, invoice))

    assert "step_up_proofs" not in prunes(hours=23)
    assert prunes(days=400)["step_up_proofs"] == 1

    assert [bool(proof.used_at) for proof in acme.rows("step_up_proofs")] == [True]
    work_off(deployment)
    assert operator.runs("audit", "verify", "--tenant", acme.slug).status == 0


def test_finished_jobs_go_unless_their_key_is_all_that_prevents_a_repeat(acme, db, prunes):
    def queue(tx):
        for kind in ("plain", "failed", "waiting"):
            jobs.enqueue(tx, kind, {}, due_at=tx.now + timedelta(days=900))
        jobs.enqueue(tx, "only-once", {}, dedupe_key="key")

    db.run(UUID(acme.id), queue)
    approved(acme)
    plant(
        acme,
        f"update jobs set state = 'DONE', finished_at = now() where {OWN} and kind in ('plain', 'only-once')",
        f"update jobs set state = 'FAILED', finished_at = now() where {OWN} and kind = 'failed'",
    )

    assert "jobs" not in prunes(days=6)
    assert prunes(days=2)["jobs"] == 2
    assert sorted(job.kind for job in acme.rows("jobs")) == ["failed", "only-once", "waiting"]


def test_a_timer_whose_job_was_pruned_is_neither_lost_nor_fired_again(acme, deployment, operator, db, prunes):
    invoice = in_review(acme)
    (job,) = acme.rows("jobs")
    deployment.clock.advance(days=3)
    work_off(deployment)

    assert prunes(days=8)["jobs"] == 1
    assert operator.findings(acme) == []
    db.run(UUID(acme.id), lambda tx: jobs.enqueue(tx, job.kind, job.payload, dedupe_key=job.dedupe_key))
    work_off(deployment)
    assert event_types(acme, invoice).count("step-overdue") == 1


def test_an_operation_goes_with_its_rows_a_month_after_it_is_over(acme, db, prunes):
    for _ in range(3):
        approved(acme)
    done = backtest_of(acme)
    Workers(db, kafka=None, handlers={backtest.KIND: backtest.run_slice}).drain()
    failed, waiting = backtest_of(acme), backtest_of(acme)
    plant(acme, f"update jobs set state = 'FAILED', finished_at = now() where {OWN} and dedupe_key = '{failed}'")

    assert "operations" not in prunes(days=29)
    assert ok(acme.paula.get(f"/operations/{done}"))["state"] == "SUCCEEDED"
    deleted = prunes(batch=2, days=2)

    assert (deleted["operations"], deleted["backtest_changes"]) == (1, 3)
    assert acme.paula.get(f"/operations/{done}").status_code == 404
    assert [ok(acme.paula.get(f"/operations/{each}"))["state"] for each in (failed, waiting)] == ["FAILED", "QUEUED"]


def test_what_a_quiet_member_or_webhook_has_left_behind_goes_too(acme, prunes):
    twice = "from (values (now()), (now() + interval '20 days')) moments (at)"
    anyone = "gen_random_uuid()"
    plant(
        acme,
        f"""insert into browser_sessions (tenant_id, token_sha256, holder_membership_id, identity_sha256, scopes,
                                          stepped_up, last_used_at, expires_at)
            select %(tenant)s, sha256(at::text::bytea), {anyone}, sha256(''), '{{}}', false, at, at + '20 days' {twice}
        """,
        f"""insert into notifications (tenant_id, id, recipient_membership_id, channel, kind, created_at, due_at, state,
                                       attempt_count, finished_at)
            select %(tenant)s, {anyone}, {anyone}, 'EMAIL', 'TEST', now(), now(), 'SENT', 1, at {twice}""",
        f"""insert into webhook_attempts (tenant_id, id, webhook_id, document_id, event_id, event_type, event_sequence,
                                          attempt_no, attempted_at, duration_ms, response_status)
            select %(tenant)s, {anyone}, {anyone}, {anyone}, {anyone}, 'type', 1, 1, at, 1, 200 {twice}""",
    )

    deleted = prunes(days=31)

    for table in ("browser_sessions", "notifications", "webhook_attempts"):
        assert (deleted[table], len(acme.rows(table))) == (1, 1)


def test_a_key_that_is_used_anew_while_it_is_being_pruned_stays(acme, deployment, prunes):
    acme.erp.post("/documents", invoice_of("100.00 SEK"), key="again")
    deployment.clock.advance(days=8)
    body, lock = invoice_of("200.00 SEK"), f"select from idempotency_keys where tenant_id = '{acme.id}' for update"

    def send():
        return acme.erp.post("/documents", body, key="again")

    race(deployment, lock, send, prunes, in_order=True)

    assert send().headers["Idempotent-Replayed"] == "true"


def test_a_run_that_resumes_while_its_cancelled_timer_is_being_pruned_gets_a_new_one(acme, deployment, prunes):
    invoice = in_review(acme)
    ok(asks(acme.anna, invoice, acme.sam), 201)
    ok(on_investigation(acme.sam, invoice, "response", response="Yes, it is."))
    deployment.clock.advance(days=8)
    lock = f"select from jobs where tenant_id = '{acme.id}' for update"

    deleted, resumed = race(deployment, lock, prunes, lambda: resumes(acme.anna, invoice), in_order=True)

    assert (deleted["jobs"], resumed.status_code) == (1, 200)
    assert [job.state for job in acme.rows("jobs")] == ["WAITING"]
