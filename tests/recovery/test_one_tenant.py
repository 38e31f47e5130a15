import secrets

import pytest
from psycopg import errors

from app.operations.recovery import staging
from tests.attachments.files import kept, uploads
from tests.recovery.operating import WHY, back_up, restore_over, restore_tenant, run, verify, work_off
from tests.support import paying, retention
from tests.support.company import ok, refusal
from tests.support.deployment import MASTER_KEY, deployed
from tests.support.evidence import as_owner, export_checkpoint
from tests.support.policies import invoice_of
from tests.support.stored import everything_of, nothing_stored, tables_holding


@pytest.fixture
def acme(site):
    return paying.paying_company(site)


def own_backup(company, folder):
    work_off(company.deployment)
    return back_up(company.deployment, folder, "--tenant", company.slug)


def test_a_damaged_tenant_is_put_back_after_a_preview_while_its_neighbour_works(acme, site, tmp_path, monkeypatch):
    neighbour, paid, draft = paying.paying_company(site), paying.approved(acme), acme.erp.drafts(invoice_of("2.00 SEK"))
    release = ok(paying.releases(acme.payer, paid, "400.00 SEK"), 201)
    file, waiting = uploads(acme.erp, draft.path), acme.erp.submits(invoice_of("3.00 SEK"))
    work_off(site)
    backup, before = back_up(site, tmp_path), everything_of(acme)
    acme.hanna.approves(waiting)
    ok(paying.releases(acme.payer, paid, "100.00 SEK"), 201)
    acme.hires("newcomer")
    ok(acme.newcomer.get("/me"))
    uploads(acme.erp, draft.path, b"Later.", "later.txt")
    with as_owner(acme) as sql:
        sql("delete from audit_events where sequence_no = 3")
        sql("delete from payment_releases where id = %s", release["releaseId"])
        sql("update contents set body = 'x' where document_id = %s", paid.id)
    (site.folder / file.key).write_bytes(b"Overwritten.")
    paying.approved(neighbour)

    with nothing_stored(acme):
        preview = restore_tenant(site, backup, acme)
        assert preview.code == 3
        assert "could be given AGAIN: 1" in preview.text
        assert "must be made again: 1" in preview.text
        assert "not the code" in restore_tenant(site, backup, acme, "--confirm", "0" * 12).refused()
    acme.erp.drafts(invoice_of("4.00 SEK"))
    assert "has changed" in restore_tenant(site, backup, acme, "--confirm", preview.after("--confirm")).refused()

    def swap(*arguments, real=staging.swap):
        real(*arguments)
        with site.connect("app") as connection, pytest.raises(errors.LockNotAvailable):
            connection.execute("select pin_tenant(%s, '1ms', '0')", [acme.id])
        paying.approved(neighbour)

    monkeypatch.setattr(staging, "swap", swap)
    restore_over(acme, backup)

    after = everything_of(acme)
    assert {name for name in before | after if before.get(name) != after.get(name)} == {
        "audit_events",
        "contents",
        "outbox_feeds",
    }
    assert (len(neighbour.rows("workflow_decisions")), neighbour.rows("outbox_feeds")[0].held) == (2, False)
    assert [path.name for path in kept(acme) if "attachments" in path.parts] == [file.id]
    # The same process, which had the later directory in its cache.
    assert acme.newcomer.get("/me").status_code in (403, 404)
    acme.hanna.approves(waiting)
    verify(acme).ok()
    verify(neighbour).ok()


def test_what_was_erased_and_a_suspension_outlast_the_restore(acme, site, tmp_path):
    invoice = acme.erp.drafts(invoice_of("1000.00 SEK", displayRef="Zebra-1"))
    uploads(acme.erp, invoice.path)
    ok(invoice.tries_to_submit(), 201)
    paying.approve(acme, invoice)
    reopened = acme.erp.submits(invoice_of("2.00 SEK"))
    backup = own_backup(acme, tmp_path)
    assert tables_holding(acme, "Zebra")
    acme.hanna.rejects(reopened)
    retention.erase(acme, invoice)
    retention.years_pass(acme, reopened)
    assert retention.erases(acme.rita, documentId=reopened.id)["documentsErased"] == 1
    run(site, "app", "tenant", "suspend", acme.slug, *WHY).ok()

    told = restore_over(acme, backup).text

    assert tables_holding(acme, "Zebra") == set()
    assert [path for path in kept(acme) if "attachments" in path.parts] == []
    assert f"document {reopened.id} had been erased, but is in review" in told
    assert "erased on record: 1" in verify(acme).ok()
    assert site.sql("select status from tenants where id = %s", acme.id) == [("SUSPENDED",)]


def test_a_restore_after_both_rotations_needs_no_retired_key_and_keeps_the_new_one(postgres_url, tmp_path):
    new = secrets.token_hex(32)
    with deployed(postgres_url) as site:
        acme = paying.paying_company(site)
        invoice = acme.erp.drafts(invoice_of("1.00 SEK"))
        uploads(acme.erp, invoice.path)
        ok(invoice.tries_to_submit(), 201)
        backup = own_backup(acme, tmp_path)
        for command in ("rewrap", "rotate", "reencrypt"):
            run(site, "eraser", "keys", command, master_keys=f"{new},{MASTER_KEY}").ok()
        keys = acme.rows("data_keys", "true order by generation")

        assert "lacks the master key" in restore_tenant(site, backup, acme).refused()
        restore_over(acme, backup, master_keys=new)

        assert acme.rows("data_keys", "true order by generation") == keys
        assert len(keys) == 2
        assert "Files: 1" in verify(acme, master_keys=new).ok()

        with as_owner(acme) as sql:
            sql("update data_keys set wrapped = 'x' where generation = 1")
        assert "lacks the master key" in restore_tenant(site, backup, acme, master_keys=new).refused()
        restore_over(acme, backup, master_keys=f"{new},{MASTER_KEY}")
        verify(acme, master_keys=new).ok()


def test_a_restore_can_be_taken_back_and_accepting_one_hides_no_other_loss(acme, site, tmp_path):
    early = own_backup(acme, tmp_path)
    invoice = paying.approved(acme)
    late = own_backup(acme, tmp_path)
    export_checkpoint(acme, site.folder)

    first = restore_over(acme, early).after("--accept-restore")
    export_checkpoint(acme, site.folder)
    assert acme.erp.get(invoice.path).status_code == 404
    second = restore_over(acme, late).after("--accept-restore")

    assert invoice.state == "APPROVED"
    assert acme.rows("outbox_feeds")[0].stream_epoch == 3
    assert "[log-rewritten]" in verify(acme, "--accept-restore", first).refused()
    verify(acme, "--accept-restore", second).ok()
    export_checkpoint(acme, site.folder)
    (entry,) = acme.rows("audit_events", "action = 'TENANT_RESTORED'")
    with as_owner(acme) as sql:
        sql("delete from audit_events where sequence_no = %s", entry.sequence_no - 1)
    verify(acme, "--accept-restore", second).refused()


def test_after_a_point_in_time_recovery_mark_raises_the_epoch_and_ends_leases(acme, site):
    paying.approved(acme)
    work_off(site)
    last = ok(acme.erp.get("/events"))["next"]
    lease = "claim_id = gen_random_uuid(), due_at = now() + interval '1 day'"
    site.sql(f"update outbox_streams set {lease} where tenant_id = %s", acme.id)
    mark = ("recovery", "mark", "--tenant", acme.slug, *WHY)

    assert f"epoch 2, resumeAfter {last}, publishing held" in run(site, "worker", *mark).ok()

    assert refusal(acme.erp.get("/events", after=last + 9, epoch=1)) == (409, "epoch-changed")
    assert acme.rows("outbox_streams", "(claim_id is not null or due_at > now())") == []
    # Recovered to the same moment once more. Storage remembers the epoch that the database has forgotten.
    site.sql("update outbox_feeds set stream_epoch = 1, held = false where tenant_id = %s", acme.id)
    assert "epoch 3, resumeAfter 0" in run(site, "worker", *mark).ok()
    assert "epoch 8, resumeAfter 0" in run(site, "worker", *mark, "--last-epoch", 7).ok()
    resume = ("recovery", "resume", "--tenant", acme.slug, *WHY)
    assert "resumed in epoch 8" in run(site, "worker", *resume).ok()
    assert "was not held" in run(site, "worker", *resume).ok()
    assert len(acme.rows("audit_events", "action = 'PUBLISHING_RESUMED'")) == 1


def test_the_guards_give_way_to_the_owners_restore_alone(acme, site):
    paying.approved(acme)
    with site.connect("app", autocommit=False) as connection:
        connection.execute("select set_config('attestary.tenant', %s, true)", [acme.id])
        connection.execute("set local attestary.restoring = 'on'")
        with pytest.raises(errors.IntegrityError, match="what is on record"):
            connection.execute("update workflow_instances set state = 'SUPERSEDED', completed_at = now()")


def test_every_table_can_be_swapped(site):
    """A trigger on inserts or deletes needs `when (not restoring())`, and a foreign key must not act by itself."""
    obstacles = site.sql("""
        select tgname from pg_trigger
         where not tgisinternal and tgtype & 12 <> 0 and pg_get_triggerdef(oid) !~ 'refuse_change|restoring'
        union all select conname from pg_constraint where contype = 'f' and confdeltype <> 'a'
        union all select conname from pg_constraint
         where confrelid = 'principals'::regclass and conrelid <> 'memberships'::regclass
    """)

    assert obstacles == []
