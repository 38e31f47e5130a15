"""Back up under load, destroy, restore, verify."""

import itertools
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Semaphore

import psycopg
import pytest

from app.operations.recovery import container
from tests.attachments.files import File, uploads
from tests.recovery.operating import WHY, back_up, moved, run, verify, work_off
from tests.support import paying
from tests.support.company import ok, refusal
from tests.support.deployment import MASTER_KEY, Deployment
from tests.support.evidence import export_checkpoint
from tests.support.policies import invoice_of, payslip_of
from tests.support.stored import everything_of

# A restore adds its entry to the ledger, changes the epoch, and wraps the keys anew.
TOUCHED = {"audit_events", "contents", "outbox_feeds", "data_keys"}
GUARDS = """
    select relname::text, relforcerowsecurity::text from pg_class where relnamespace = 'public'::regnamespace
    union all select conname, pg_get_constraintdef(oid) || convalidated from pg_constraint
    union all select tgrelid::regclass || tgname, tgenabled::text from pg_trigger where not tgisinternal
    order by 1, 2
"""


def pay_an_invoice(company):
    """Gives it with its file, and the file's bytes."""
    invoice, data = (
        company.erp.drafts(invoice_of("1000.00 SEK", payeeAccounts=[paying.IBAN])),
        secrets.token_hex(40_000),
    )
    file = uploads(company.erp, invoice.path, data.encode())
    ok(invoice.tries_to_submit(), 201)
    ok(paying.releases(company.payer, paying.approve(company, invoice)), 201)
    return invoice, file, data.encode()


def destroy(deployment):
    with psycopg.connect(deployment._cluster_url, autocommit=True) as cluster:
        cluster.execute(f"drop database {deployment.name} with (force)")
        cluster.execute(f"create database {deployment.name} owner {deployment.name}_owner")
    shutil.rmtree(deployment.folder)
    deployment.folder.mkdir()


@pytest.fixture
def doomed(postgres_url):
    deployment = Deployment(postgres_url)
    yield deployment
    deployment.drop()


def test_a_backup_taken_under_load_restores_a_destroyed_deployment(doomed, tmp_path, monkeypatch):
    checkpoints = tmp_path / "checkpoints"
    checkpoints.mkdir()
    kept, new_master = {"checkpoint_dir": checkpoints}, secrets.token_hex(32)
    with doomed.serve() as doomed.http:
        busy, quiet = paying.paying_company(doomed), paying.paying_company(doomed)
        paying.approve(quiet, quiet.pia.submits(payslip_of("31000.00 SEK")))
        pay_an_invoice(quiet)
        waiting, paid = busy.erp.submits(invoice_of("5.00 SEK")), [pay_an_invoice(busy)]
        work_off(doomed)
        before, guards, stop, progress = list(paid), doomed.sql(GUARDS), Event(), Semaphore(0)
        quiet_rows = everything_of(quiet)

        def load():
            for _ in itertools.takewhile(lambda _: not stop.is_set(), range(40)):
                paid.append(pay_an_invoice(busy))
                work_off(doomed)
                progress.release()

        def of_table(name, lines, real=container.of_table):
            # Whole payments commit between the tables that would show a backup which is not of one moment.
            if name in ("audit_events", "documents", "payment_releases"):
                while progress.acquire(blocking=False):
                    pass
                assert progress.acquire(timeout=120)
            return real(name, lines)

        with ThreadPoolExecutor(2) as threads, monkeypatch.context() as patch:
            patch.setattr(container, "of_table", of_table)
            clients = [threads.submit(load) for _ in range(2)]
            try:
                backup = back_up(doomed, tmp_path)
            finally:
                stop.set()
            for client in clients:
                client.result()
        export_checkpoint(busy, checkpoints)
        export_checkpoint(quiet, checkpoints)
        work_off(doomed)
        read = ok(busy.erp.get("/events", limit=200))

    destroy(doomed)
    restored = run(doomed, "owner", "restore", backup, *WHY, master_keys=f"{new_master},{MASTER_KEY}", **kept)

    restored.ok()
    assert doomed.sql(GUARDS) == guards
    quiet_now = everything_of(quiet)
    assert {name for name in quiet_rows | quiet_now if quiet_rows.get(name) != quiet_now.get(name)} == TOUCHED
    # The ledger is sound, and the operator is told that its end is lost. The old master key is no longer needed.
    kept["master_keys"], masters = new_master, [bytes.fromhex(new_master)]
    verify(quiet, **kept).ok()
    told = verify(busy, **kept)
    assert "[tail-cut]" in told.refused()
    assert "Faults found: 1." in told.text
    assert "Entries were LOST" in told.text
    accepted = ("--accept-restore", told.after("--accept-restore"))
    assert accepted[1] == restored.after("--accept-restore")
    assert "Entries were LOST" in verify(busy, *accepted, **kept).ok()

    with doomed.serve(master_keys=masters) as http:
        busy = moved(busy, doomed, http)
        survivors = [each for each in paid if busy.erp.get(each[0].path).status_code == 200]
        assert survivors[: len(before)] == before
        assert len(survivors) < len(paid)
        for invoice, file, data in before:
            assert File(busy.erp, file.answer).download().content == data
            assert refusal(paying.releases(busy.payer, invoice, forgotten=True)) == (409, "amount-exceeds-approval")

        changed = busy.erp.get("/events", after=read["next"], epoch=1)
        assert (refusal(changed), changed.json()["streamEpoch"]) == ((409, "epoch-changed"), 2)
        shared = changed.json()["resumeAfter"]
        assert 0 < shared < read["next"]
        busy.hanna.approves(waiting)
        work_off(doomed, master_keys=masters)
        held = ok(busy.erp.get("/events", limit=200, epoch=2))["items"]
        assert [each["eventId"] for each in held] == [each["eventId"] for each in read["items"][:shared]]
        assert f"{busy.slug}: publishing is HELD" in run(doomed, "worker", "recovery", "status", **kept).ok()

        run(doomed, "worker", "recovery", "resume", "--all", "--reason", "Consumers are told.", **kept).ok()
        work_off(doomed, master_keys=masters)
        following = ok(busy.erp.get("/events", after=shared, limit=200, epoch=2))["items"]
        assert (following[0]["position"], following[-1]["eventType"]) == (shared + 1, "attestation.workflow.approved")
    run(doomed, "operator", "reconcile", **kept).ok()
    assert len(busy.rows("audit_events", "action = 'PUBLISHING_RESUMED'")) == 1
    verify(busy, *accepted, **kept).ok()
