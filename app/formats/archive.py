"""Unpacking a zip without trusting it, and what every reader of zips has to guard against."""

import io
import struct
import zipfile
import zlib

from app.formats.errors import UnreadableFile, quoted

MAX_MEMBERS = 2_000
# What `zipfile` raises on a damaged file.
DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, OverflowError, ValueError)
_ENCRYPTED = 0x41


def is_encrypted(member: zipfile.ZipInfo) -> bool:
    return bool(member.flag_bits & _ENCRYPTED)


def is_unusually_compressed(member: zipfile.ZipInfo) -> bool:
    """`zipfile` puts no bound on what one read of bzip2 or LZMA expands to."""
    return member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def count_listed(data: bytes) -> int:
    """At least the number of members. Ask before opening: a directory of a million entries would not fit in memory."""
    return data.count(b"PK\x01\x02")


def unzip(data: bytes, *, max_bytes: int) -> dict[str, bytes]:
    too_large = UnreadableFile(
        f"The file unpacks to more than {max_bytes // 2**20} MiB or {MAX_MEMBERS:,} parts. "
        "Send a smaller one that holds only the data."
    )
    if count_listed(data) > MAX_MEMBERS:
        raise too_large
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > max_bytes:
                raise too_large
            return {member.filename: _unpack(archive, member) for member in members}
    except DAMAGE:
        raise UnreadableFile("The file is a damaged or incomplete zip. Save or download it again.") from None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if is_encrypted(member) or is_unusually_compressed(member):
        raise UnreadableFile(
            f"{quoted(member.filename)} in the file is encrypted or unusually compressed. "
            "Save it without a password, with ordinary compression."
        )
    with archive.open(member) as stream:
        # Without a size, a member that understates its own is inflated in full before it is cut.
        return stream.read(member.file_size + 1)
