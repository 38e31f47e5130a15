"""A database and files that were written in clear at revision 0001, through migration, encryption and rotation."""

import hashlib
import json
import secrets
import shutil
import zipfile
from itertools import islice
from pathlib import Path
from uuid import UUID

import pytest

from app.db.migrate import upgrade
from app.db.secrets import current_key
from app.db.tx import PLATFORM
from app.records.keys import reencrypt, rotation
from tests.encryption.here import attestary_here
from tests.support.company import Company, Document, ok
from tests.support.deployment import MASTER_KEY, Deployment
from tests.support.dumps import places_showing
from tests.support.evidence import append_in_clear, ledger_faults

OLD = Path(__file__).with_name("revision_0001")
FACTS = json.loads((OLD / "facts.json").read_text())
FILE = b"Net pay: 31415.92 SEK\n"
SECRETS = ("31415.92", "27182.81", "january", hashlib.sha256(FILE).hexdigest())


@pytest.fixture
def acme(postgres_url):
    deployment = Deployment(postgres_url, "0001")
    try:
        deployment.sql("set session_replication_role = replica; " + (OLD / "rows.sql").read_text())
        shutil.copytree(OLD / "files", deployment.folder, dirs_exist_ok=True)
        upgrade(deployment.url("owner"))
        deployment.clock.freeze("2026-12-02T09:00:00Z")
        with deployment.serve() as deployment.http:
            company = Company.__new__(Company)
            vars(company).update(deployment=deployment, http=deployment.http, id=FACTS["tenantId"], slug=FACTS["slug"])
            yield company
    finally:
        deployment.drop()


def everything_opens(acme):
    live, draft = Document(acme.pia, FACTS["inReview"]), Document(acme.pia, FACTS["draft"])
    (file,) = live.read()["attachments"]
    link = ok(acme.pia.get(f"{live.path}/attachments/{file['attachmentId']}/link"))
    replayed = acme.pia.post("/documents", FACTS["draftRequest"], key="january")
    return (
        [each.read()["content"]["grossAmount"] for each in (live, draft)],
        acme.http.get(link["url"]).content,
        [each["grossAmount"] for each in ok(acme.pia.get("/documents", q="janu"))["items"]],
        (replayed.status_code, replayed.headers.get("idempotent-replayed")),
    ) == (["31415.92", "27182.81"], FILE, ["27182.81"], (201, "true"))


def run(acme, *arguments, login="eraser", master_keys=MASTER_KEY):
    deployment = acme.deployment
    return attestary_here(
        *arguments, database_url=deployment.url(login), master_keys=master_keys, storage_dir=deployment.folder
    )


def test_what_was_written_in_clear_opens_before_during_and_after_it_is_encrypted(acme):
    deployment = acme.deployment
    in_clear = {"contents", "document_drafts", "document_summaries", "document_search_terms", "idempotency_keys"}
    assert places_showing(deployment, *SECRETS) == in_clear | {"attachments", "storage"}
    assert everything_opens(acme)

    with deployment.database("eraser") as db:
        stopped = islice(reencrypt.reencrypt(db, deployment.storage.blobs, UUID(acme.id)), 3)
        assert sum(step.done for step in stopped) > 0
    assert everything_opens(acme)
    assert " 0 in clear" not in run(acme, "keys", "status").stdout
    done = run(acme, "keys", "reencrypt")

    assert (done.returncode, done.stderr, "1 files encrypted" in done.stdout) == (0, "", True)
    assert places_showing(deployment, *SECRETS) == set()
    assert everything_opens(acme)
    assert acme.hanna.approves(Document(acme.pia, FACTS["inReview"]))["workflowState"] == "APPROVED"
    assert ledger_faults(acme) == []


@pytest.mark.parametrize("placed", [True, False])
def test_an_entry_added_in_clear_after_the_upgrade_is_never_encrypted(acme, placed):
    payslip, blobs = Document(acme.pia, FACTS["inReview"]), acme.deployment.storage.blobs
    acme.hanna.approves(payslip)
    forged = append_in_clear(acme, payslip.id, "DOCUMENT_RELEASED")

    def is_named():
        ok(acme.audrey.get("/audit/checkpoint"))
        (fault,) = ledger_faults(acme)
        return f"{forged} is not the one that the product wrote" in fault

    assert not placed or is_named()
    with acme.deployment.database("eraser") as db:
        # Stopped half way, old entries are in clear after sealed ones, and must not pass for added.
        list(islice(reencrypt.reencrypt(db, blobs, UUID(acme.id)), 1))
        assert is_named()
        list(reencrypt.reencrypt(db, blobs, UUID(acme.id)))
        assert db.run(UUID(acme.id), reencrypt.backlog).in_clear == 1
    assert is_named()


def test_the_master_key_is_replaced_and_the_tenant_is_exported_under_the_new_one(acme, tmp_path):
    new, path = secrets.token_hex(32), tmp_path / "acme.zip"
    export = ("tenant", "export", acme.slug, path, "--purpose", "Moving house")
    with acme.deployment.database("eraser") as db:
        db.run(PLATFORM, current_key)
        db.run(UUID(acme.id), rotation.rotate)
    acme.hanna.approves(Document(acme.pia, FACTS["inReview"]), comment="Checked against the contract.")

    too_soon = run(acme, "keys", "rotate", master_keys=new)
    assert (too_soon.returncode, too_soon.stdout, "lacks the master key" in too_soon.stderr) == (1, "", True)
    assert run(acme, "keys", "rewrap", master_keys=f"{new},{MASTER_KEY}").returncode == 0
    exported = run(acme, *export, login="app", master_keys=new)

    assert (exported.returncode, path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0, 0o600, [path])
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    assert {each["name"]: each["sha256"] for each in manifest["members"]} == {
        name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in members.items()
    }
    assert [data for name, data in members.items() if name.startswith("files/")] == [FILE]
    bodies = {row["id"]: row["body"] for row in map(json.loads, members["tables/contents.jsonl"].splitlines())}
    entries = [json.loads(line) for line in members["tables/audit_events.jsonl"].splitlines()]
    assert all(hashlib.sha256(bodies[each["id"]].encode()).hexdigest() == each["facts_sha256"] for each in entries)
    assert {"DATA_KEY_ROTATED", "MASTER_KEY_ROTATED", "TENANT_EXPORTED"} <= {each["action"] for each in entries}
    assert "Checked against the contract." in str(bodies)
    assert b"27182.81" in members["tables/document_drafts.jsonl"]
