"""Whether the entries are the leaves of the tree, and the tree the one that was signed, here and elsewhere."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby, islice
from uuid import UUID

from app.audit import ledger, proofs
from app.audit.errors import LedgerDamaged
from app.audit.merkle import HASH_SIZE, leaf_hash
from app.audit.notes import Checkpoint
from app.audit.tiles import WIDTH, Edge, TileId
from app.db.database import Database
from app.db.tx import Tx
from app.records.evidence.model import Fault
from app.records.evidence.rules.chains import numbered

_PAGE = 128 * WIDTH
_UNKNOWN_LEAF = bytes(HASH_SIZE)


def against_entries(
    db: Database, tenant_id: UUID, signed: Checkpoint, advance: Callable[[int], None]
) -> Iterator[Fault]:
    """Builds the tree again from its leaves, holding one page of them at a time."""
    edge, astray, gap = Edge(), False, None
    while edge.size < signed.size:
        start, count = edge.size, min(_PAGE, signed.size - edge.size)
        page = _Page(start, count)
        db.run(tenant_id, partial(page.walk, edge), snapshot=True)
        astray |= page.astray
        yield from page.faults
        # Consecutive positions are named as one stretch, also across pages.
        for _, stretch in groupby(enumerate(page.missing), lambda pair: pair[1] - pair[0]):
            first, *rest = (position for _, position in stretch)
            if gap and gap[1] + 1 != first:
                yield _missing(*gap, signed.size)
                gap = None
            gap = (gap[0] if gap else first, rest[-1] if rest else first)
        advance(count)
    if gap:
        yield _missing(*gap, signed.size)
    stored = db.run(tenant_id, lambda tx: ledger.tiles_of(tx, edge.open), snapshot=True)
    if edge.root != signed.root:
        yield Fault("tree-altered", f"The tree's {signed.size} leaves do not give the root that was signed.")
    elif astray or any(not stored.get(tile, b"").startswith(hashes) for tile, hashes in edge.open.items()):
        yield Fault("tree-altered", "Hashes of the stored tree are wrong or missing, so proofs made from it fail.")


def _missing(first: int, last: int, size: int) -> Fault:
    which = numbered("The entry at position", "The entries at positions", first, last)
    if last == size:
        return Fault("tail-cut", f"The log's tail is cut off. {which} signed for, and gone.")
    return Fault("entry-missing", f"{which} missing from the ledger.")


class _Page:
    def __init__(self, start: int, count: int) -> None:
        self._start, self._count = start, count
        self.missing: list[int] = []
        self.faults: list[Fault] = []
        self.astray = False

    def walk(self, edge: Edge, tx: Tx) -> None:
        start, end = self._start, self._start + self._count
        asked = ledger.ask_entry_hashes(tx, start, self._count)
        tiles = ledger.tiles_of(tx, [TileId(0, number) for number in range(start // WIDTH, (end - 1) // WIDTH + 1)])
        hashes, changed, filled = dict(asked.get()), [], []
        for index in range(start, end):
            at = index % WIDTH * HASH_SIZE
            held = tiles.get(TileId(0, index // WIDTH), b"")[at : at + HASH_SIZE]
            leaf = leaf_hash(hashes[index + 1]) if index + 1 in hashes else None
            if leaf is None:
                self.missing.append(index + 1)
            elif held and held != leaf:
                changed.append(index + 1)
            # The tree's own leaf goes first: if the root then fits, it is the entry that was changed.
            filled += edge.append(held or leaf or _UNKNOWN_LEAF)
        tiles |= ledger.tiles_of(tx, [tile for tile, _ in filled if tile.level])
        self.astray = any(tiles.get(tile) != whole for tile, whole in filled)
        for entry in ledger.ask_at(tx, changed).get() if changed else ():
            covered = entry.covered
            what = f"{covered['action']}, {covered['subjectType'].lower()} {covered['subjectId']}"
            message = f"The entry at position {entry.position} ({what}) is not the one that the tree holds."
            self.faults.append(Fault("entry-replaced", message))


def against_kept(db: Database, tenant_id: UUID, kept: Iterable[tuple[str, Checkpoint]]) -> Iterator[Fault]:
    """One rewriting contradicts many checkpoints. The largest shows what was lost, and the smallest where it began."""
    beyond: tuple[str, Checkpoint, int] | None = None
    forked: tuple[str, Checkpoint] | None = None
    waiting = iter(kept)
    while some := list(islice(waiting, 100)):
        # After they were read, so that a checkpoint exported a moment ago is not taken for a lost tail.
        size, roots = db.run(tenant_id, partial(_roots, [each.size for _, each in some]), snapshot=True)
        for name, checkpoint in some:
            if checkpoint.size > size:
                beyond = beyond if beyond and beyond[1].size > checkpoint.size else (name, checkpoint, size)
            elif roots.get(checkpoint.size) != checkpoint.root:
                forked = forked if forked and forked[1].size < checkpoint.size else (name, checkpoint)
    if beyond:
        name, checkpoint, size = beyond
        told = f"The checkpoint {name} was signed for {checkpoint.size} entries, and the ledger has sealed only {size}."
        yield Fault("tail-cut", f"The log's tail is cut off. {told}")
    if forked:
        name, checkpoint = forked
        told = f"The first {checkpoint.size} entries are not those that the checkpoint {name} was signed for."
        yield Fault("log-rewritten", f"The log was rewritten, or its tail cut off and written anew. {told}")


def _roots(sizes: list[int], tx: Tx) -> tuple[int, dict[int, bytes]]:
    sealed = ledger.ask_checkpoint(tx).get()
    size, roots = sealed.size if sealed else 0, {}
    for wanted in (each for each in sizes if each <= size):
        with suppress(LedgerDamaged):
            roots[wanted] = proofs.roots(tx, {(0, wanted)})[0, wanted]
    return size, roots
