"""Checkpoints, proofs and keys over REST, and the sealing and exporting behind them."""

import base64
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg import errors

from app.audit import merkle, sequencing
from app.audit.notes import Checkpoint, Note, VerifierKey
from app.audit.store import entries
from app.records.evidence.service.archive import Archive, export_all
from tests.support.company import Company, ok, pointers, refusal
from tests.support.evidence import export_checkpoint, faults_in, inspect, key_of, ledger_faults, pack_of
from tests.support.policies import invoice_of
from tests.support.stored import content_of


def checkpoint_of(company, key=None):
    answer, key = ok(company.audrey.get("/audit/checkpoint")), key or key_of(company)
    checkpoint = Checkpoint.open(answer["checkpoint"].encode(), f"attestary/{company.id}", [key])
    assert (answer["treeSize"], base64.b64decode(answer["rootHash"])) == (checkpoint.size, checkpoint.root)
    return checkpoint


def hashes(proof):
    return [base64.b64decode(each) for each in proof["hashes"]]


def test_entries_are_proven_in_a_checkpoint_and_a_later_one_extends_it(acme):
    earlier = checkpoint_of(acme)
    acme.hires(*(f"m{number}" for number in range(50)))
    later, rows = checkpoint_of(acme), acme.rows("audit_events", "true order by sequence_no")

    assert (later.size, earlier.size) == (len(rows), len(rows) - 50)
    for checkpoint, position in ((earlier, 1), (earlier, earlier.size), (later, 33), (later, later.size)):
        proof = ok(acme.audrey.get("/audit/proofs/inclusion", position=position, treeSize=checkpoint.size))
        leaf = merkle.leaf_hash(rows[position - 1].event_hash)
        assert base64.b64decode(proof["leafHash"]) == leaf
        assert merkle.is_included(leaf, proof["leafIndex"], checkpoint.size, hashes(proof), checkpoint.root)
    growth = ok(acme.audrey.get("/audit/proofs/consistency", oldSize=earlier.size))
    assert merkle.is_consistent(earlier.size, earlier.root, later.size, later.root, hashes(growth))
    assert pointers(acme.audrey.get("/audit/proofs/inclusion", position=later.size + 1)) == {"/position"}
    assert pointers(acme.audrey.get("/audit/proofs/inclusion", position=1, treeSize=later.size + 1)) == {"/treeSize"}
    assert pointers(acme.audrey.get("/audit/proofs/consistency", oldSize=5, treeSize=4)) == {"/oldSize"}


def test_only_an_auditor_gets_a_pack_and_each_download_is_on_record(acme, approved):
    (elsewhere,) = acme.hires("ella", roles=[{"roleKey": "auditor", "legalEntityRef": "entity-de"}])
    path = f"{approved.path}/evidence"

    assert refusal(acme.wanda.get(path)) == refusal(acme.anna.get(path)) == (403, "missing-role")
    assert refusal(elsewhere.get(path)) == refusal(acme.olle.get(path)) == (404, "not-found")
    answer = acme.audrey.get(path)

    assert answer.headers["content-disposition"] == f'attachment; filename="evidence-{approved.id}.zip"'
    (entry,) = acme.rows("audit_events", "action = 'EVIDENCE_EXPORTED'")
    assert (str(entry.actor_membership_id), str(entry.document_id)) == (acme.audrey.id, approved.id)


def test_after_a_rotation_old_packs_verify_with_the_earlier_key_and_new_ones_with_the_new(acme, approved, tmp_path):
    first, old_pack = key_of(acme), pack_of(approved)
    export_checkpoint(acme, tmp_path)

    rotations = [ok(acme.admin.post("/audit/key/rotate", {"reason": "Yearly."})) for _ in range(2)]

    keys = ok(acme.audrey.get("/audit/key"))
    second, third = (VerifierKey.parse(each["verifierKey"]) for each in rotations)
    assert keys == rotations[1]
    assert keys["earlierKeys"] == [str(second), str(first)]
    for succession, pair in zip(keys["successions"], ((second, third), (first, second)), strict=True):
        assert [Note.parse(succession.encode()).signed_by([key]) for key in pair] == list(pair)
    assert faults_in(old_pack, first) == faults_in(pack_of(approved), third) == []
    assert faults_in(old_pack, third)
    assert faults_in(pack_of(approved), first, second)
    assert [row.sealed_seed is None for row in acme.rows("ledger_keys", "true order by key_no")] == [True, True, False]
    told = [content_of(acme, row.id)["facts"] for row in acme.rows("audit_events", "action = 'SIGNING_KEY_ROTATED'")]
    assert {facts["verifierKey"] for facts in told} == {str(second), str(third)}
    faults, tally = inspect(acme, export_checkpoint(acme, tmp_path))
    assert (faults, tally.kept_checkpoints) == ([], 2)


def test_a_key_can_be_rotated_before_anything_was_sealed(company):
    keys = ok(company.admin.post("/audit/key/rotate", {"reason": "At once."}))

    assert len(keys["earlierKeys"]) == 1
    assert checkpoint_of(company, VerifierKey.parse(keys["verifierKey"])).size == len(company.rows("audit_events"))


def test_a_command_never_waits_for_sealing(acme, deployment):
    invoice = acme.erp.submits(invoice_of("1.00 SEK"))

    def while_sealing(tx):
        sequencing.sequence(tx)
        tx.flush()
        return acme.anna.approves(invoice)

    with deployment.database("worker") as db:
        assert db.run(uuid.UUID(acme.id), while_sealing)["workflowState"] == "IN_REVIEW"
    assert ledger_faults(acme) == []


def test_workers_readers_writers_and_rotations_at_once_leave_one_tree(acme, deployment):
    def write_and_prove(_):
        return pack_of(acme.erp.submits(invoice_of("1.00 SEK")))

    with deployment.database("worker") as db, ThreadPoolExecutor(6) as pool:
        others = []
        packs = [pool.submit(write_and_prove, number) for number in range(2)]
        for number in range(4):
            others.append(pool.submit(db.run, uuid.UUID(acme.id), lambda tx: sequencing.sequence(tx, 5)))
            others.append(pool.submit(lambda: ok(acme.admin.post("/audit/key/rotate", {"reason": "Racing."}))))
            packs.append(pool.submit(write_and_prove, number))
        for each in others:
            each.result()

    keys = ok(acme.audrey.get("/audit/key"))
    trusted = [VerifierKey.parse(each) for each in (keys["verifierKey"], *keys["earlierKeys"])]
    assert len(trusted) == 5
    assert [faults_in(pack.result(), *trusted) for pack in packs] == [[]] * 6
    assert ledger_faults(acme) == []


def test_a_checkpoint_is_exported_once_and_a_ledger_from_before_the_tree_is_sealed(own_deployment, tmp_path):
    company, folder = Company(own_deployment), tmp_path / "kept"
    tenant_id, archive = uuid.UUID(company.id), Archive(folder)
    with own_deployment.database("worker") as db:
        size = db.run(tenant_id, lambda tx: entries.place(tx, 0, 1000))
        assert ledger_faults(company)[0].startswith("[not-sealed]")

        export_all(db, archive)
        assert not folder.exists()
        folder.mkdir()
        export_all(db, archive)
        ((name, _),) = archive.of(tenant_id)
        assert inspect(company, archive.of(tenant_id))[1].kept_size == size

        next(folder.rglob(name)).unlink()
        export_all(db, archive)
        assert list(archive.of(tenant_id)) == []
        company.hires("new")
        db.run(tenant_id, sequencing.sequence)
        export_all(db, archive)
    faults, tally = inspect(company, archive.of(tenant_id))
    assert (faults, tally.kept_size) == ([], size + 1)


@pytest.mark.slow
def test_checkpoints_are_kept_in_a_bucket(company, minio):
    export_checkpoint(company, minio.bucket)
    company.hires("new")

    faults, tally = inspect(company, export_checkpoint(company, minio.bucket))

    assert (faults, tally.kept_checkpoints, tally.kept_size) == ([], 2, tally.entries)


def test_the_api_can_only_grow_the_tree(company):
    checkpoint_of(company)
    for statement in (
        "update ledger_tiles set hashes = sha256('x')",
        "update ledger_checkpoints set tree_size = tree_size - 1",
        "update ledger_checkpoints set root_hash = sha256('x')",
        "update audit_events set sequence_no = sequence_no + 1000",
    ):
        with company.deployment.connect("app") as connection:
            connection.execute("select set_config('attestary.tenant', %s, false)", [company.id])
            with pytest.raises(errors.IntegrityConstraintViolation):
                connection.execute(statement)
