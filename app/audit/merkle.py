"""The Merkle tree of RFC 9162, section 2.1: what a proof consists of, and checking one. Leaves count from 0."""

from collections.abc import Sequence
from hashlib import sha256

HASH_SIZE = 32
EMPTY_ROOT = sha256().digest()

# The leaves from the first up to, and not including, the second. Each hash of a proof is the root of one such span.
Span = tuple[int, int]


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def split(start: int, end: int) -> int:
    """Where a span of several leaves divides: its left part is the largest power of two that leaves a right part."""
    return start + (1 << (end - start - 1).bit_length() - 1)


def inclusion_spans(index: int, size: int) -> list[Span]:
    """The siblings on the way from a leaf to the root."""
    spans, start, end = [], 0, size
    while end - start > 1:
        middle = split(start, end)
        spans.append((middle, end) if index < middle else (start, middle))
        start, end = (start, middle) if index < middle else (middle, end)
    return spans[::-1]


def consistency_spans(old_size: int, size: int) -> list[Span]:
    """What shows that the first `old_size` leaves, at least one, are the start of the larger tree."""
    spans, start, end = [], 0, size
    while end != old_size:
        middle = split(start, end)
        spans.append((middle, end) if old_size <= middle else (start, middle))
        start, end = (start, middle) if old_size <= middle else (middle, end)
    # If the old tree is a whole subtree of the new one, the verifier has its root already.
    return [*spans, (start, end)][::-1] if start else spans[::-1]


def is_included(leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes) -> bool:
    """`leaf` is a leaf's hash."""
    if not 0 <= index < size or not _are_hashes(leaf, *proof):
        return False
    spans = inclusion_spans(index, size)
    if len(spans) != len(proof):
        return False
    for (start, _), sibling in zip(spans, proof, strict=True):
        leaf = node_hash(leaf, sibling) if start > index else node_hash(sibling, leaf)
    return leaf == root


def is_consistent(old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]) -> bool:
    """An empty tree is the start of every tree, so no proof from one is accepted: it would show nothing."""
    if not 0 < old_size <= size or not _are_hashes(*proof):
        return False
    spans = consistency_spans(old_size, size)
    if len(spans) != len(proof):
        return False
    path = list(zip(spans, proof, strict=True))
    old = new = path.pop(0)[1] if spans and spans[0][1] == old_size else old_root
    for (start, _), sibling in path:
        if start >= old_size:
            new = node_hash(new, sibling)
        else:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
    return (old, new) == (old_root, root)


def _are_hashes(*hashes: bytes) -> bool:
    return all(len(each) == HASH_SIZE for each in hashes)
