"""What a tenant needs once its rows have gone back in time: a new epoch, a hold, and an entry that says so."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from app.audit import ledger, proofs
from app.audit import service as audit
from app.audit.errors import LedgerDamaged
from app.audit.model import Fact
from app.audit.notes import BadNote, Checkpoint, Note
from app.db import contents
from app.db.keyring import CannotDecrypt
from app.db.sql import Sql
from app.db.tx import Tx, from_row
from app.directory.service import current as directory
from app.operations.recovery.model import Feed, Lost, Manifest, Restore
from app.operations.recovery.objects import Objects

RESTORED, RESUMED = "TENANT_RESTORED", "PUBLISHING_RESUMED"

_CHECKPOINTS_AT_A_TIME = 500
_OWN = "tenant_id = :tenant"
_FEED = Sql(f"select * from outbox_feeds where {_OWN}")
_HOLD = Sql(
    """
    insert into outbox_feeds (tenant_id, stream_epoch, epoch_resume_after, held) values (:tenant, :epoch, :after, true)
    on conflict (tenant_id) do update set stream_epoch = :epoch, epoch_resume_after = :after, held = true
    """
)
_RELEASE = Sql(f"update outbox_feeds set held = false where {_OWN} and held returning *")
_FORGETTING = [
    Sql(statement)
    for statement in (
        # Whoever holds these leases worked on the other history, and must not report on this one.
        f"update jobs set claim_id = null, due_at = least(due_at, :now) where {_OWN} and claim_id is not null",
        f"""update outbox_streams set claim_id = null, due_at = least(due_at, :now)
             where {_OWN} and claim_id is not null""",
        # Some have been signed out since.
        f"delete from browser_sessions where {_OWN}",
        # Storage may be new too.
        f"update ledger_checkpoints set exported_note = null where {_OWN}",
    )
]


@dataclass(frozen=True, slots=True)
class Outside:
    """What storage remembers of a tenant, whatever its rows say."""

    checkpoints: list[tuple[str, Checkpoint]]
    highest_epoch: int


@dataclass(frozen=True, slots=True)
class Occasion:
    id: UUID
    reason: str
    system_user: str
    objects: Objects
    exported_checkpoints: Callable[[UUID], Iterable[tuple[str, bytes]]]
    # The operator's word for the highest epoch that was ever used, where storage has been lost as well.
    last_epoch: int = 0

    def outside(self, tenant_id: UUID) -> Outside:
        found = []
        for name, note in self.exported_checkpoints(tenant_id):
            # No restore explains such a one, so `audit verify` goes on reporting it.
            with suppress(BadNote):
                found.append((name, Checkpoint.parse(Note.parse(note).text)))
        return Outside(found, max(self.last_epoch, self.objects.highest_epoch(tenant_id)))


def next_epoch(restored: Feed, replaced: Feed | None, highest: int) -> tuple[int, int]:
    """An epoch that no consumer has seen, and the last position that it shares with the epoch before it."""
    before = max(restored.stream_epoch, replaced.stream_epoch if replaced else 0, highest)
    if before == restored.stream_epoch:
        return before + 1, restored.last_position
    if replaced and before == replaced.stream_epoch == restored.stream_epoch + 1:
        return before + 1, min(restored.last_position, replaced.epoch_resume_after)
    return before + 1, 0


def feed(tx: Tx) -> Feed | None:
    row = tx.first(_FEED)
    return from_row(Feed, row) if row else None


def mark(
    tx: Tx, occasion: Occasion, outside: Outside, backup: Manifest | None = None, replaced: Feed | None = None
) -> tuple[Restore, bool]:
    """Also tells whether the ledger took its entry. One tenant's damaged key must not stop the others' restore."""
    directory.prepare_to_configure(tx)
    directory.change_configuration(tx)
    epoch, after = next_epoch(feed(tx) or Feed(1, 0, 0), replaced, outside.highest_epoch)
    tx.stage(_HOLD, epoch=epoch, after=after)
    for statement in _FORGETTING:
        tx.stage(statement, now=tx.now)
    size = sealed.size if (sealed := ledger.ask_checkpoint(tx).get()) else 0
    lost = list(_contradicted(tx, size, outside.checkpoints))
    restore = Restore(
        id=occasion.id,
        at=tx.now,
        reason=occasion.reason,
        system_user=occasion.system_user,
        backup_id=backup.id if backup else None,
        backup_taken_at=backup.taken_at if backup else None,
        ledger_size=size,
        lost=Lost(names=[name for _, name in sorted(lost)], largest_size=max(lost)[0] if lost else 0),
        stream_epoch=epoch,
        resume_after=after,
    )
    fact = Fact(RESTORED, "TENANT", tx.tenant_id, restore.model_dump(mode="json"))
    try:
        audit.record(tx, audit.of_configuration(tx), None, [fact])
    except CannotDecrypt:
        return restore, False
    return restore, True


def _contradicted(tx: Tx, size: int, exported: list[tuple[str, Checkpoint]]) -> Iterator[tuple[int, str]]:
    """Not only the larger ones: taking a restore back leaves checkpoints of the short history in between."""
    for start in range(0, len(exported), _CHECKPOINTS_AT_A_TIME):
        some = exported[start : start + _CHECKPOINTS_AT_A_TIME]
        yield from ((each.size, name) for name, each in some if each.size > size)
        # A damaged tree says nothing of them, and is itself a fault.
        with suppress(LedgerDamaged):
            roots = proofs.roots(tx, {(0, each.size) for _, each in some if each.size <= size})
            yield from ((each.size, name) for name, each in some if roots.get((0, each.size), each.root) != each.root)


def resume(tx: Tx, reason: str, system_user: str) -> Feed | None:
    """None if publishing was not held."""
    directory.prepare_to_configure(tx)
    if (row := tx.first(_RELEASE)) is None:
        return None
    facts = {"reason": reason, "systemUser": system_user, "streamEpoch": row.stream_epoch}
    audit.record(tx, audit.of_configuration(tx), None, [Fact(RESUMED, "TENANT", tx.tenant_id, facts)])
    return from_row(Feed, row)


def on_record(tx: Tx) -> list[Restore]:
    """Oldest first. An entry whose facts cannot be read is left to the ledger's own check."""
    found = []
    for entry in ledger.ask_of_configuration(tx, RESTORED, None).get():
        entry_id = UUID(entry.covered["id"])
        with suppress(CannotDecrypt, KeyError, TypeError, ValueError):
            found.append(Restore.model_validate(contents.ask(tx, [entry_id]).get()[entry_id]["facts"]))
    return sorted(found, key=lambda each: each.at)
