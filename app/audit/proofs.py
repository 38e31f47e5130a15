"""Proofs from the stored tree. A tile only ever grows, so a proof for a signed size is the same at any later time."""

from collections.abc import Iterable

from app.audit import merkle, tiles
from app.audit.merkle import Span
from app.audit.store import tree
from app.db.tx import Tx


def inclusion(tx: Tx, positions: Iterable[int], size: int) -> dict[int, list[bytes]]:
    paths = {position: merkle.inclusion_spans(position - 1, size) for position in positions}
    found = roots(tx, {span for spans in paths.values() for span in spans})
    return {position: [found[span] for span in spans] for position, spans in paths.items()}


def consistency(tx: Tx, old_size: int, size: int) -> list[bytes]:
    spans = merkle.consistency_spans(old_size, size)
    found = roots(tx, set(spans))
    return [found[span] for span in spans]


def roots(tx: Tx, spans: set[Span]) -> dict[Span, bytes]:
    stored = tree.tiles_of(tx, tiles.needed_for(spans))
    return {span: tiles.root_of(span, stored) for span in spans}
