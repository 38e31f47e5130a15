"""Unpacking a zip without trusting it."""

import io
import zipfile
import zlib

from app.formats.errors import UnreadableFile, quoted

MAX_MEMBERS = 2_000


def unzip(data: bytes, *, max_bytes: int) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > max_bytes:
                raise UnreadableFile(
                    f"The file unpacks to more than {max_bytes // 2**20} MiB or {MAX_MEMBERS:,} parts. "
                    "Send a smaller one that holds only the data."
                )
            return {member.filename: _unpack(archive, member) for member in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError):
        raise UnreadableFile("The file is a damaged or incomplete zip. Save or download it again.") from None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile puts no bound on what one read of bzip2 or LZMA expands to.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableFile(
            f"{quoted(member.filename)} in the file is encrypted or unusually compressed. "
            "Save it without a password, with ordinary compression."
        )
    with archive.open(member) as stream:
        # Without a size, a member that understates its own is inflated in full before it is cut.
        return stream.read(member.file_size + 1)
