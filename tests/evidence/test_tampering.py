"""What the database's owner can do past the triggers, and how `audit verify` names it."""

import uuid

import pytest

from app.audit import merkle, notes, sequencing
from app.audit import service as audit
from app.audit.model import ERASED, Fact
from app.audit.notes import Checkpoint, Signer
from app.audit.rules import covered, hash_of
from app.audit.tiles import Edge
from app.intake.service import access
from tests.attachments.files import uploads
from tests.support import retention
from tests.support.company import ok, refusal
from tests.support.evidence import (
    append_in_clear,
    as_owner,
    export_checkpoint,
    faults_in,
    inspect,
    key_of,
    ledger_faults,
    pack_of,
    story_of,
)
from tests.support.lifecycle import run_timers
from tests.support.policies import invoice_of


@pytest.fixture
def kept(acme, approved, tmp_path):
    """The checkpoints that are kept outside, with everything sealed."""
    return export_checkpoint(acme, tmp_path)


def entry(company, action):
    return company.rows("audit_events", "action = %s order by sequence_no", action)[0]


def names(faults, *parts):
    assert any(all(str(part) in fault for part in parts) for fault in faults), faults


def test_a_sound_ledger_has_no_fault_and_everything_is_counted(acme, kept):
    acme.erp.drafts(invoice_of("1.00 SEK"))
    progress = []

    faults, tally = inspect(acme, kept, progress=lambda *told: progress.append(told))

    entries = len(acme.rows("audit_events"))
    assert faults == []
    assert (tally.entries, tally.unsealed, tally.kept_size) == (entries, 1, entries - 1)
    assert (tally.documents, tally.plans_compiled, tally.decisions, tally.files) == (2, 1, 2, 1)
    assert sum(done for stage, _, done in progress if stage == "tree") == entries - 1


def test_an_altered_decision_is_named(acme, approved, kept):
    first, second = acme.rows("workflow_decisions", "true order by decided_at")
    with as_owner(acme) as sql:
        sql("update workflow_decisions set actor_membership_id = %s where id = %s", acme.bo.id, first.id)
        sql("update contents set body = set_byte(body, 60, get_byte(body, 60) # 1) where id = %s", second.id)

    faults = ledger_faults(acme, kept)

    assert len(faults) == 2
    names(faults, "[row-altered]", approved.id, f"decision {first.id} differs from the ledger in actor_membership_id")
    names(faults, "[content-altered]", approved.id, f"decision {second.id} is not the one")
    names(faults_in(pack_of(approved), key_of(acme)), "[content-altered]", second.id)


def test_a_deleted_entry_is_named(acme, approved, kept):
    gone = entry(acme, "TASK_APPROVED")
    with as_owner(acme) as sql:
        sql("delete from audit_events where id = %s", gone.id)

    faults = ledger_faults(acme, kept)

    assert inspect(acme, kept, entries_only=True)[0] == [fault for fault in faults if "[entry-missing]" in fault]
    names(faults, f"[entry-missing] The entry at position {gone.sequence_no} is missing")
    names(faults, f"[entry-missing] Document {approved.id}: Entry {gone.chain_no} is missing")
    names(faults_in(pack_of(approved), key_of(acme)), f"[entry-missing] Entry {gone.chain_no} is missing")


def test_a_swapped_file_is_named(acme, approved, kept, deployment):
    other = uploads(acme.sam, acme.sam.drafts(invoice_of("1.00 SEK")), b"A forgery.")
    (deployment.folder / approved.file.key).write_bytes((deployment.folder / other.key).read_bytes())
    expected = [
        f"[file-altered] Document {approved.id}: "
        f"The file {approved.file.id} is missing, or is not the one that the ledger recorded."
    ]

    assert ledger_faults(acme, kept) == expected
    names(faults_in(pack_of(approved), key_of(acme)), "[file-missing]", approved.file.id)

    # Also when the row is made to fit the new bytes.
    (deployment.folder / approved.file.key).write_bytes(b"A forgery.")
    with as_owner(acme) as sql:
        fitted = "key_id = null, file_key = null, sha256 = sha256('A forgery.')"
        sql(f"update attachments set {fitted} where id = %s", approved.file.id)
    assert ledger_faults(acme, kept) == expected


def test_a_cut_tail_is_named_and_its_positions_are_not_given_again(acme, kept):
    size = len(acme.rows("audit_events"))
    with as_owner(acme) as sql:
        sql("delete from audit_events where sequence_no > %s", size - 3)
    names(ledger_faults(acme), "[tail-cut]", f"positions {size - 2} to {size} are signed for, and gone")

    acme.erp.drafts(invoice_of("1.00 SEK"))
    run_timers(acme.deployment)

    names(ledger_faults(acme), "[entry-missing]", f"positions {size - 2} to {size} are missing")


def test_a_tail_cut_without_a_trace_shows_only_against_a_checkpoint_kept_elsewhere(acme, kept, tmp_path):
    (earlier,), tiles = acme.rows("ledger_checkpoints"), acme.rows("ledger_tiles")
    acme.hires("mallory")
    later = export_checkpoint(acme, tmp_path)
    with as_owner(acme) as sql:
        sql("delete from audit_events where sequence_no > %s", earlier.tree_size)
        sql("delete from ledger_tiles")
        for tile in tiles:
            sql("insert into ledger_tiles values (%s, %s, %s, %s)", *tile)
        sql("update ledger_checkpoints set tree_size = %s, root_hash = %s, note = %s", *earlier[1:4])

    assert ledger_faults(acme) == ledger_faults(acme, kept) == []
    (cut,) = ledger_faults(acme, later)
    assert cut.startswith("[tail-cut]")
    assert f"signed for {earlier.tree_size + 1} entries, and the ledger has sealed only {earlier.tree_size}" in cut

    # Nor does it heal when the log grows past that size again.
    acme.hires("one", "two")
    (forked,) = ledger_faults(acme, export_checkpoint(acme, tmp_path))
    assert forked.startswith("[log-rewritten]")


def rewrite_the_last_entry(company, sql):
    """Its own hash is made to fit, and nothing follows it in its chain. Gives the ledger's entries as they are then."""
    *others, last = company.rows("audit_events", "true order by sequence_no")
    forged = hash_of(covered(company.id, last._replace(channel="FORGED")))
    sql("update audit_events set channel = 'FORGED', event_hash = %s where id = %s", forged, last.id)
    return [*(each.event_hash for each in others), forged]


def test_an_entry_rewritten_with_its_chain_is_named_by_the_tree(acme, approved, kept):
    with as_owner(acme) as sql:
        size = len(rewrite_the_last_entry(acme, sql))

    (fault,) = ledger_faults(acme)

    assert fault.startswith(
        f"[entry-replaced] The entry at position {size} (WORKFLOW_APPROVED, document {approved.id})"
    )
    names(faults_in(pack_of(approved), key_of(acme)), "[not-in-ledger]", "WORKFLOW_APPROVED")


@pytest.mark.parametrize("own_key", [False, True], ids=["the old signature", "the owner's own key"])
def test_the_owner_cannot_sign_a_rewritten_tree_or_get_a_worker_to(acme, approved, kept, own_key):
    true_key, edge, tiles = key_of(acme), Edge(), {}
    forger = Signer(true_key.name, bytes(32))
    with as_owner(acme) as sql:
        for entry_hash in rewrite_the_last_entry(acme, sql):
            tiles |= edge.append(merkle.leaf_hash(entry_hash))
        for tile, hashes in (tiles | edge.open).items():
            sql("update ledger_tiles set hashes = %s where (level, tile_no) = (%s, %s)", hashes, *tile)
        sql("update ledger_checkpoints set root_hash = %s", edge.root)
        if own_key:
            note = notes.sign(Checkpoint(true_key.name, edge.size, edge.root).text, forger)
            sql("update ledger_checkpoints set note = %s", note)
            sql("update ledger_keys set verifier_key = %s", str(forger.key))
    before = acme.rows("ledger_checkpoints")

    acme.erp.drafts(invoice_of("1.00 SEK"))
    with acme.deployment.database("worker") as db:
        assert db.run(uuid.UUID(acme.id), sequencing.sequence) == 1

    assert acme.rows("ledger_checkpoints") == before
    assert refusal(acme.audrey.get(f"{approved.path}/evidence")) == (409, "ledger-damaged")
    names(ledger_faults(acme), "[keys-altered]" if own_key else "[tree-altered]")
    faults, _ = inspect(acme, kept, [true_key])
    names(faults, "[log-rewritten]")
    names(faults, "[not-sealed]")
    if own_key:
        names(faults, "[checkpoint-invalid]", "not signed by a trusted key")
        assert refusal(acme.audrey.get("/audit/key")) == (409, "ledger-damaged")


def test_an_entry_that_the_owner_appends_is_sealed_and_still_named(acme, approved, kept):
    """Here an erasure, to excuse what they have removed. Every hash fits, but the owner cannot encrypt its facts."""
    with as_owner(acme) as sql:
        sql("update contents set body = null, key_id = null, erased_at = now() where kind in ('GROUNDS', 'ORIGIN')")
        # As if the tenant were from before encryption.
        sql("update contents set key_id = null where id = %s", entry(acme, "TENANT_CREATED").id)
    append_in_clear(acme, approved.id, ERASED)

    for faults in (faults_in(pack_of(approved), key_of(acme)), ledger_faults(acme, kept)):
        names(faults, "[content-altered]", "changed or added in the database", ERASED)
        names(faults, "[content-missing]", "The decision")
    names(faults, "[content-missing]", "The stored origin")


def test_a_decision_that_is_altered_after_an_erasure_is_named(acme, approved):
    retention.erase(acme, approved)
    assert ledger_faults(acme) == []

    with as_owner(acme) as sql:
        sql(
            "update workflow_decisions set actor_membership_id = %s where actor_membership_id = %s",
            acme.bo.id,
            acme.anna.id,
        )

    names(ledger_faults(acme), "[row-altered]", approved.id, "who decided what")


def test_rows_and_contents_changed_behind_the_ledger_are_each_named(acme, approved, kept):
    waiting, draft = acme.erp.submits(invoice_of("5.00 SEK")), acme.erp.drafts(invoice_of("6.00 SEK"))
    task, run = waiting.task_of("anna")["taskId"], waiting.workflow_id
    (comment,), published = acme.rows("workflow_comments"), entry(acme, "TEMPLATE_DRAFTED")
    with as_owner(acme) as sql:
        sql("update documents set state = 'APPROVED' where id = %s", waiting.id)
        sql("update workflow_instances set state = 'CANCELLED', completed_at = now() where id = %s", run)
        sql("update workflow_task_snapshots set assigned_membership_id = %s where id = %s", acme.bo.id, task)
        sql("update document_versions set gross_amount = 9 where document_id = %s", approved.id)
        sql("update contents set body = null, key_id = null, erased_at = now() where id = %s", comment.id)
        sql("update contents set body = '{}', key_id = null where id = %s", published.id)
        sql("update audit_events set request_id = 'other' where action = 'TENANT_CREATED'")
        sql("update workflow_template_versions set source_json = '{}'")
        sql("delete from audit_events where subject_id = %s", draft.id)

    faults = ledger_faults(acme, kept)

    names(faults, waiting.id, "is stored as APPROVED, and by the ledger it is not approved")
    names(faults, f"The run {run} differs from the ledger in state")
    names(faults, f"The task {task} differs from the ledger in assigned_membership_id")
    names(faults, approved.id, "differs from the ledger in gross_amount")
    names(faults, "[content-missing]", comment.id, "with no erasure on record")
    names(faults, "[content-altered] Configuration:", published.id)
    names(faults, "[entry-altered] Configuration: Entry 1 (TENANT_CREATED)")
    names(faults, "[content-altered]", approved.id, "The policy")
    names(faults, "[row-unrecorded]", draft.id)


def test_missing_contents_are_a_fault_until_an_erasure_is_on_record(acme, approved, kept, deployment):
    pack_of(approved)
    live = acme.erp.submits(invoice_of("5.00 SEK"))
    with as_owner(acme) as sql:
        sql("update contents set body = null, key_id = null, erased_at = now() where document_id = %s", approved.id)

    def record_erasure(document):
        def work(tx):
            access.ask_locked(tx, document_id).get()
            audit.record(tx, audit.of_document(document_id), None, [Fact(ERASED, "DOCUMENT", document_id)])

        document_id = uuid.UUID(document.id)
        with deployment.database() as db:
            db.run(uuid.UUID(acme.id), work)

    faults = ledger_faults(acme, kept)
    names(faults, "[content-missing] Document", "TASK_APPROVED")
    names(faults, "[content-missing] Access by member", "EVIDENCE_EXPORTED")

    record_erasure(approved)
    faults, tally = inspect(acme, kept)
    assert (faults, tally.erased_documents) == ([], 1)
    assert inspect(acme, entries_only=True)[0] == []
    assert "Its contents were erased at" in story_of(approved)

    record_erasure(live)
    names(ledger_faults(acme), "[erased-while-live]", live.id)
    assert ok(acme.audrey.get("/audit/checkpoint"))["treeSize"] == len(acme.rows("audit_events"))
