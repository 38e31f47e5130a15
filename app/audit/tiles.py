"""How the tree is stored: every fifth level of it, in tiles of up to 32 hashes. The levels between are worked out.

Tile level 0 holds the leaves' hashes. Each hash of tile level n + 1 is the root of one full tile of level n.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from app.audit.errors import LedgerDamaged
from app.audit.merkle import EMPTY_ROOT, HASH_SIZE, Span, node_hash, split

HEIGHT = 5
WIDTH = 1 << HEIGHT


class TileId(NamedTuple):
    level: int
    number: int


Tiles = Mapping[TileId, bytes]


def needed_for(spans: Iterable[Span]) -> set[TileId]:
    return {tile for span in spans for tile, _, _ in _places(*span)}


def root_of(span: Span, tiles: Tiles) -> bytes:
    roots = []
    for tile, first, count in _places(*span):
        hashes = tiles.get(tile, b"")[first * HASH_SIZE : (first + count) * HASH_SIZE]
        if len(hashes) != count * HASH_SIZE:
            raise LedgerDamaged
        roots.append(_fold(hashes))
    root = roots.pop() if roots else EMPTY_ROOT
    while roots:
        root = node_hash(roots.pop(), root)
    return root


def _places(start: int, end: int) -> Iterator[tuple[TileId, int, int]]:
    """A span's perfect subtrees from left to right, each as a tile, its first hash there, and how many."""
    while start < end:
        width = end - start if (end - start).bit_count() == 1 else split(start, end) - start
        level, within = divmod(width.bit_length() - 1, HEIGHT)
        number, first = divmod(start >> level * HEIGHT, WIDTH)
        yield TileId(level, number), first, 1 << within
        start += width


def _fold(hashes: bytes) -> bytes:
    row = [hashes[at : at + HASH_SIZE] for at in range(0, len(hashes), HASH_SIZE)]
    while len(row) > 1:
        row = [node_hash(row[at], row[at + 1]) for at in range(0, len(row), 2)]
    return row[0]


class Edge:
    """A tree that grows. It keeps only the tiles that are not full, which is all that its root depends on."""

    def __init__(self, size: int = 0, tiles: Tiles | None = None) -> None:
        self.size = size
        self.open: dict[TileId, bytes] = {}
        for tile, first, count in _places(0, size):
            self.open[tile] = (tiles or {}).get(tile, b"")[: (first + count) * HASH_SIZE]

    @property
    def root(self) -> bytes:
        return root_of((0, self.size), self.open)

    def append(self, leaf: bytes) -> list[tuple[TileId, bytes]]:
        """Add a leaf's hash. Gives the tiles that it filled."""
        filled = []
        tile, added = TileId(0, self.size // WIDTH), leaf
        while len(hashes := self.open.pop(tile, b"") + added) == WIDTH * HASH_SIZE:
            filled.append((tile, hashes))
            tile, added = TileId(tile.level + 1, tile.number // WIDTH), _fold(hashes)
        self.open[tile] = hashes
        self.size += 1
        return filled
