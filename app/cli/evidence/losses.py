"""What `attestary audit verify` says of a ledger that has been restored."""

from collections.abc import Collection, Iterable, Iterator
from uuid import UUID

from app.cli.terminal import say
from app.db.database import Database
from app.kernel.clock import rfc3339
from app.operations.recovery import aftermath


class Losses:
    """An entry alone excuses nothing, since whoever cut the log could write one. The person who checks must name it."""

    def __init__(self, db: Database, tenant_id: UUID, accepted: Collection[UUID]) -> None:
        self._restores, self._accepted = db.run(tenant_id, aftermath.on_record, snapshot=True), accepted

    def without_accepted(self, exported: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
        lost = {name for each in self._restores if each.id in self._accepted for name in each.lost.names}
        return ((name, note) for name, note in exported if name not in lost)

    def tell(self) -> None:
        for each in self._restores:
            source = f"a backup of {rfc3339(each.backup_taken_at)}" if each.backup_taken_at else "an earlier moment"
            say(f"  Restored at {rfc3339(each.at)} from {source}, with {each.ledger_size} entries: {each.reason}")
            if not each.lost.names:
                continue
            told = f"{len(each.lost.names)}, which reach entry {each.lost.largest_size}"
            if each.id in self._accepted:
                say(f"    Entries were LOST. Checkpoints of them, left out as you accepted: {told}")
            else:
                say(f"    Entries were LOST. Checkpoints of them: {told}")
                say(f"    If you know that this restore took place, check again with --accept-restore {each.id}")
