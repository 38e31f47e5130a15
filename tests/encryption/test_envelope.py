import os
import tracemalloc

import pytest

from app.attachments.blobs import Blobs
from app.attachments.errors import AttachmentDamaged
from app.db import envelope
from app.db.envelope import CHUNK
from app.db.keyring import Altered

KEY, MIB = envelope.new_key(), 1024 * 1024


def in_pieces(data, size):
    return [b"", *(data[at : at + size] for at in range(0, len(data), size))]


@pytest.mark.parametrize("size", [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 3 * CHUNK])
def test_any_length_comes_back_however_it_is_cut(size):
    data = os.urandom(size)

    sealed = b"".join(envelope.encrypt(KEY, in_pieces(data, 10_007)))

    assert b"".join(envelope.decrypt(KEY, in_pieces(sealed, 70_001))) == data
    assert sealed != b"".join(envelope.encrypt(KEY, [data]))


DAMAGE = {
    "the end cut off at a chunk": lambda head, a, b, end: [head, a, b],
    "a chunk dropped": lambda head, a, b, end: [head, a, end],
    "chunks swapped": lambda head, a, b, end: [head, b, a, end],
    "a byte added": lambda *parts: [*parts, b"!"],
    "a bit flipped": lambda head, a, b, end: [head, a, bytes([b[0] ^ 1]) + b[1:], end],
    "another header": lambda head, *chunks: [next(envelope.encrypt(KEY, [])), *chunks],
    "nothing": lambda *parts: [],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_is_noticed(damage):
    parts = envelope.encrypt(KEY, [os.urandom(2 * CHUNK)])

    with pytest.raises(Altered):
        list(envelope.decrypt(KEY, damage(*parts)))


def test_memory_does_not_grow_with_an_object(tmp_path):
    blobs = Blobs(tmp_path)
    tracemalloc.start()
    try:
        written = blobs.write("large", (bytes(MIB) for _ in range(64)), KEY)
        read = sum(chunk.count(0) for chunk in blobs.read("large", KEY))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert (written.size, read) == (64 * MIB, 64 * MIB)
    assert peak < 16 * MIB


def test_a_source_that_fails_stores_nothing_and_another_key_reads_nothing(tmp_path):
    def failing():
        yield bytes(MIB)
        raise LookupError

    blobs = Blobs(tmp_path)
    with pytest.raises(LookupError):
        blobs.write("half", failing(), KEY)
    assert list(tmp_path.iterdir()) == []

    blobs.write("whole", [b"Pay 100"], KEY)
    for name, key in (("whole", envelope.new_key()), ("half", KEY)):
        with pytest.raises(AttachmentDamaged):
            next(blobs.read(name, key))
