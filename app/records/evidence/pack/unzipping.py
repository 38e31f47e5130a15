"""Reading a zip that anyone may have made. Nothing is written to disk, and nothing is read past a stated size."""

import io
import re
import stat
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast
from zipfile import ZipFile, ZipInfo

from app.formats.archive import DAMAGE, is_encrypted, is_unusually_compressed

MOST_MEMBERS = 100_000
_LARGEST_DIRECTORY = 32 * 1024 * 1024
_CHUNK = 256 * 1024
_NAME = re.compile(r"([a-z]+/)?[a-z0-9][a-z0-9-]{0,63}\.[a-z0-9]{1,8}")
_LOCAL_HEADER = 30
_DESCRIBED_AFTER = 0x08
_DESCRIPTOR_SIZES = (12, 16, 20, 24)
# An extra field that gives a member a second name, which some tools use and others ignore.
_OTHER_NAME = 0x7075


class BadZip(Exception):
    """Its message is a whole sentence."""


class _Bounded(io.RawIOBase):
    """`zipfile` reads the directory in one piece, of whatever size the file claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def read(self, size: int = -1) -> bytes:
        if size > _LARGEST_DIRECTORY:
            raise BadZip("The zip's directory is larger than that of any pack.")
        return self._stream.read(size if size >= 0 else _LARGEST_DIRECTORY)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def seekable(self) -> bool:
        return True


class Zip:
    """Refuses a zip in which two tools could see different members."""

    def __init__(self, stream: IO[bytes]) -> None:
        with _explained("The file is not a zip, or is damaged or cut short."):
            self._zip = ZipFile(cast(Any, _Bounded(stream)))
            listed = self._zip.infolist()
            if len(listed) > MOST_MEMBERS:
                raise BadZip(f"The zip has more than {MOST_MEMBERS} members.")
            for member in listed:
                _require_plain(member)
            if twice := [name for name, count in Counter(each.filename for each in listed).items() if count > 1]:
                raise BadZip(f"The zip has two members named {twice[0]}.")
            _require_nothing_between(stream, listed, self._zip.start_dir)
        self.sizes = {member.filename: member.file_size for member in listed}

    def chunks(self, name: str) -> Iterator[bytes]:
        """Together no more than `sizes` says."""
        with _explained(f"The member {name} is damaged."), self._zip.open(name) as member:
            while chunk := member.read(_CHUNK):
                yield chunk

    def read(self, name: str, most: int) -> bytes:
        if name not in self.sizes:
            raise BadZip(f"The pack has no {name}.")
        if self.sizes[name] > most:
            raise BadZip(f"The member {name} is larger than {most} bytes.")
        return b"".join(self.chunks(name))


def _require_plain(member: ZipInfo) -> None:
    name = member.orig_filename
    if not _NAME.fullmatch(name) or name != member.filename or _OTHER_NAME in _field_ids(member.extra):
        raise BadZip(f"The zip has a member with a name that no pack has: {name[:100]!r}.")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
        raise BadZip(f"The member {name} is not a plain file.")
    if is_encrypted(member) or is_unusually_compressed(member):
        raise BadZip(f"The member {name} is encrypted, or compressed with something other than deflate.")


def _field_ids(extra: bytes) -> Iterator[int]:
    while len(extra) >= 4:
        field_id, size = struct.unpack_from("<HH", extra)
        yield field_id
        extra = extra[4 + size :]


def _require_nothing_between(stream: IO[bytes], listed: list[ZipInfo], directory: int) -> None:
    """A tool that reads a zip from its start would unpack a member that the directory leaves out."""
    ends = [0]
    for member in sorted(listed, key=lambda each: each.header_offset):
        if member.header_offset not in ends:
            break
        stream.seek(member.header_offset + _LOCAL_HEADER - 4)
        lengths = struct.unpack("<HH", stream.read(4))
        end = member.header_offset + _LOCAL_HEADER + sum(lengths) + member.compress_size
        ends = [end + size for size in _DESCRIPTOR_SIZES] if member.flag_bits & _DESCRIBED_AFTER else [end]
    else:
        if directory in ends:
            return
    raise BadZip("The zip holds data that belongs to no member, or members that overlap.")


@contextmanager
def _explained(message: str) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, OSError, RuntimeError):
        raise BadZip(message) from None
