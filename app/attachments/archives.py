"""The members of a zip file, and of the zip files within it."""

import tempfile
import zipfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

from app.formats.archive import DAMAGE, count_listed, is_encrypted, is_unusually_compressed

MOST_MEMBERS = 2000
MOST_BYTES = 400 * 1024 * 1024
DEEPEST = 5
_CHUNK = 256 * 1024


class CannotUnpack(Exception):
    """Its message is the finding."""


@dataclass
class _Budget:
    members: int = MOST_MEMBERS
    size: int = MOST_BYTES


def members(stream: IO[bytes]) -> Generator[IO[bytes], None, None]:
    """Each in a temporary file that lasts until the next is asked for. There are none if this is no zip file."""
    try:
        yield from _members(stream, _Budget(), 1)
    except DAMAGE as error:
        raise CannotUnpack("Archive.Unreadable") from error


def _members(stream: IO[bytes], budget: _Budget, depth: int) -> Iterator[IO[bytes]]:
    stream.seek(0)
    if stream.read(4) != b"PK\x03\x04":
        return
    listed = sum(count_listed(chunk) for chunk in iter(partial(stream.read, _CHUNK), b""))
    if depth > DEEPEST or listed > MOST_MEMBERS:
        raise CannotUnpack("Archive.TooLarge")
    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            with tempfile.TemporaryFile(prefix="attestary-member-") as member:
                _unpack(archive, entry, member, budget)
                if member.tell():
                    yield member
                    yield from _members(member, budget, depth + 1)


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, into: IO[bytes], budget: _Budget) -> None:
    if is_encrypted(entry):
        raise CannotUnpack("Archive.Encrypted")
    if is_unusually_compressed(entry):
        raise CannotUnpack("Archive.UnusualCompression")
    if entry.header_offset < 0:
        raise CannotUnpack("Archive.Unreadable")
    # Python would stop at the size that the entry claims, where other programs read on.
    entry.file_size = MOST_BYTES + 1
    budget.members -= 1
    with archive.open(entry) as packed:
        while budget.size >= 0 and (chunk := packed.read(_CHUNK)):
            budget.size -= into.write(chunk)
    if budget.size < 0 or budget.members < 0:
        raise CannotUnpack("Archive.TooLarge")
