import secrets

import psycopg
import pytest

from app.db.tx import PLATFORM
from app.operations.recovery import container, runs
from app.operations.recovery.aftermath import next_epoch
from app.operations.recovery.model import Feed
from app.operations.recovery.objects import Objects
from tests.attachments.files import uploads
from tests.recovery.operating import BACKUP_KEY, WHY, back_up, moved, restore_tenant, run, verify, work_off
from tests.support import paying
from tests.support.commands import empty_database
from tests.support.company import ok
from tests.support.deployment import deployed
from tests.support.policies import invoice_of
from tests.support.stored import nothing_stored

OTHER_KEY = secrets.token_hex(32)


@pytest.fixture(scope="module")
def acme(postgres_url):
    with deployed(postgres_url) as deployment:
        company = paying.paying_company(deployment)
        company.draft = company.erp.drafts(invoice_of("1.00 SEK"))
        company.sealed = company.erp.drafts(invoice_of("2.00 SEK"))
        company.file = uploads(company.erp, company.sealed.path, secrets.token_hex(100_000).encode())
        ok(company.sealed.tries_to_submit(), 201)
        paying.approve(company, company.sealed)
        work_off(deployment)
        yield company


@pytest.fixture(scope="module")
def backup(acme, tmp_path_factory):
    return back_up(acme.deployment, tmp_path_factory.mktemp("backups"))


@pytest.fixture(scope="module")
def blank_url(postgres_url):
    with empty_database(postgres_url) as url:
        yield url


@pytest.fixture
def refused_restore(acme, blank_url, tmp_path):
    """Restores into a new database and folder, and gives the reason why both are still empty."""

    def restore(path, **settings):
        folder, where = tmp_path / "files", {"database_url": blank_url}
        folder.mkdir()
        told = run(acme.deployment, "owner", "restore", path, *WHY, storage_dir=folder, **where | settings).refused()
        assert list(folder.iterdir()) == []
        assert tables_in(blank_url) == 0
        return told

    return restore


def tables_in(url):
    with psycopg.connect(url) as connection:
        return connection.execute("select from pg_tables where schemaname = 'public'").rowcount


def latest(deployment):
    with deployment.database("worker") as db:
        return db.run(PLATFORM, runs.latest)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


START, CHUNK = 19 + 8 + 29, 65536 + 16
DAMAGE = {
    "a bit of a file": (lambda data: flipped(data, 1000), "damaged or cut short"),
    "a bit at the end": (lambda data: flipped(data, len(data) - 20), "damaged or cut short"),
    "the last byte gone": (lambda data: data[:-1], "damaged or cut short"),
    "cut between chunks": (lambda data: data[: START + 2 * CHUNK], "damaged or cut short"),
    "a chunk gone": (lambda data: data[:START] + data[START + CHUNK :], "damaged or cut short"),
    "a byte added": (lambda data: data + b"\n", "damaged or cut short"),
    "empty": (lambda data: b"", "not a backup"),
    "a later format": (lambda data: data.replace(b"backup 1", b"backup 2", 1), "later release"),
}


@pytest.mark.parametrize(("damage", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_backup_is_refused_before_anything_changes(backup, refused_restore, tmp_path, damage, cause):
    (damaged := tmp_path / "damaged").write_bytes(damage(backup.read_bytes()))

    assert cause in refused_restore(damaged)


@pytest.mark.parametrize("setting", ["backup_keys", "master_keys"])
def test_a_wrong_key_is_refused_before_anything_changes(backup, refused_restore, setting):
    told = refused_restore(backup, **{setting: OTHER_KEY})

    assert f"ATTESTARY_{setting.upper()} lacks" in told
    assert OTHER_KEY not in told


def test_one_tenants_backup_is_not_taken_for_everything(acme, refused_restore, tmp_path):
    before = latest(acme.deployment)

    assert f"Add --tenant {acme.slug}" in refused_restore(back_up(acme.deployment, tmp_path, "--tenant", acme.slug))
    assert latest(acme.deployment) == before


@pytest.mark.parametrize(
    ("login", "arguments", "cause"),
    [
        ("owner", ["restore", "{backup}", *WHY], "The database has tenants"),
        ("worker", ["restore", "{backup}", *WHY], "the login that owns"),
        ("owner", ["restore", "{backup}", "--tenant", "nobody", *WHY], "no tenant nobody"),
        ("owner", ["restore", "{backup}", "--reason", "\n"], "--reason must be"),
        ("owner", ["restore", "{backup}.gone", *WHY], "No such file"),
        ("app", ["backup", "{backup}.new", "--tenant", "x"], "only a member of attestary_operator"),
        ("operator", ["backup", "{backup}", "--tenant", "x"], "exists"),
        ("operator", ["backup", "{backup}.new", "--tenant", "x"], "no tenant x"),
        ("worker", ["recovery", "resume", *WHY], "either --tenant or --all"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(acme, backup, login, arguments, cause):
    with nothing_stored(acme):
        assert cause in run(acme.deployment, login, *(each.format(backup=backup) for each in arguments)).refused()
    assert list(backup.parent.iterdir()) == [backup]


def test_a_backup_is_private_shows_nothing_and_opens_after_its_key_is_replaced(acme, backup):
    told = run(acme.deployment, "app", "recovery", "check", backup, backup_keys=f"{OTHER_KEY},{BACKUP_KEY}").ok()

    assert acme.slug in told
    assert "1 file," in told
    assert acme.id.encode() not in backup.read_bytes()
    assert backup.stat().st_mode & 0o077 == 0


def test_a_backup_can_go_to_standard_output(acme, tmp_path):
    (saved := tmp_path / "saved").write_bytes(run(acme.deployment, "operator", "backup", "-").stdout)

    assert "is whole" in run(acme.deployment, "app", "recovery", "check", saved).ok()


def test_a_table_that_operators_cannot_read_whole_stops_the_backup(acme, tmp_path):
    acme.deployment.sql("create table notes (tenant_id uuid); alter table notes enable row level security")
    try:
        assert "hides rows of notes" in run(acme.deployment, "operator", "backup", tmp_path).refused()
    finally:
        acme.deployment.sql("drop table notes")
    assert list(tmp_path.iterdir()) == []


def test_a_file_removed_right_after_the_snapshot_leaves_no_row_without_its_file(acme, tmp_path, monkeypatch):
    deployment, late, real = acme.deployment, [], Objects.read

    def read(self, key):
        if not late:
            # After the first listing, so that only the snapshot names it.
            late.append(uploads(acme.erp, acme.draft.path, b"Too late.", "late.txt"))
            late.append(late[0].key)
        elif key == late[1]:
            assert late[0].tries_to_remove().is_success
            (deployment.folder / key).unlink(missing_ok=True)
        return real(self, key)

    monkeypatch.setattr(Objects, "read", read)
    with back_up(deployment, tmp_path).open("rb") as file:
        manifest = container.Backup(file, [bytes.fromhex(BACKUP_KEY)]).manifest

    assert not (deployment.folder / late[1]).exists()
    assert (manifest.files, manifest.tables["attachments"].rows, manifest.missing_files) == (1, 1, [])


def test_a_lost_file_fails_the_backup_and_its_test_until_it_is_put_back(acme, backup, postgres_url, tmp_path):
    deployment, scratch = acme.deployment, {"drill_database_url": postgres_url}
    (deployment.folder / acme.file.key).unlink()

    assert f"Storage lacked {acme.file.key}" in run(deployment, "operator", "backup", tmp_path).refused()
    assert "[file-altered]" in run(deployment, "operator", "recovery", "drill", tmp_path, **scratch).refused()
    failed = latest(deployment)
    assert failed["BACKUP", False] > failed["BACKUP", True]
    assert ("RESTORE_TEST", True) not in failed

    assert "Files missing: 1. Put back: 1." in run(deployment, "operator", "recovery", "files", backup).ok()
    assert acme.file.download().status_code == 200
    assert "test passed" in run(deployment, "operator", "recovery", "drill", backup, **scratch).ok()
    assert latest(deployment)["RESTORE_TEST", True] > failed["RESTORE_TEST", False]
    assert deployment.sql("select from pg_database where datname ^@ 'attestary_drill'") == []


def test_a_tenant_moves_to_a_deployment_that_knows_its_people_and_keeps_files_in_a_bucket(
    acme, backup, site, minio, tmp_path
):
    neighbour, bucket = paying.paying_company(site), minio.bucket
    in_s3 = {
        "storage_dir": None,
        "s3_bucket": bucket.name,
        "s3_endpoint": bucket.endpoint,
        "s3_access_key_id": bucket.access_key_id,
        "s3_secret_access_key": bucket.secret_access_key,
    }
    people = site.sql("select * from principals order by id")

    with nothing_stored(neighbour):
        restore_tenant(site, backup, acme, **in_s3).ok()

    here = moved(acme, site)
    assert site.sql("select * from principals order by id") == people
    assert "Files: 1" in verify(here, **in_s3).ok()
    assert ok(here.erp.get(acme.draft.path))["documentId"] == acme.draft.id
    again = back_up(site, tmp_path, "--tenant", acme.slug, **in_s3)
    assert "Put back: 1." in run(site, "operator", "recovery", "files", again).ok()
    assert "Files: 1" in verify(here).ok()


@pytest.mark.parametrize("alone", [False, True], ids=["everything", "one tenant"])
def test_the_planner_knows_the_restored_rows(acme, backup, postgres_url, alone):
    with deployed(postgres_url) as new:
        run(new, "owner", "restore", backup, *WHY, *["--tenant", acme.slug] * alone).ok()

        # Autovacuum leaves tables of so few rows alone.
        known = new.sql("select reltuples from pg_class where relname = 'documents'")
        assert known[0].reltuples == len(new.sql("select id from documents")) > 0


@pytest.mark.parametrize(
    ("replaced", "highest", "expected"),
    [
        (None, 0, (4, 50)),
        (Feed(3, 90, 7), 3, (4, 50)),
        (Feed(2, 90, 7), 3, (4, 50)),
        # The epoch before the new one began at a restore of its own, to an earlier or a later position.
        (Feed(4, 90, 20), 4, (5, 20)),
        (Feed(4, 90, 70), 4, (5, 50)),
        # Nothing says what that epoch shares with the backup's.
        (None, 4, (5, 0)),
        (Feed(5, 90, 70), 5, (6, 0)),
        (Feed(4, 90, 70), 6, (7, 0)),
    ],
)
def test_the_epoch_is_new_and_consumers_resume_within_what_they_share(replaced, highest, expected):
    assert next_epoch(Feed(3, 50, 7), replaced, highest) == expected
