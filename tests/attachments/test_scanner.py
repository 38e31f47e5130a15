"""Verdicts, from real daemons that are set up well and badly."""

import gzip
import io
import socket
import struct
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.attachments import archives, clamd, scanner
from app.attachments.clamd import NoVerdict
from tests.attachments.files import MIB, pdf, zipped
from tests.support.servers.clamav import EICAR, clamd_with

pytestmark = pytest.mark.slow
HIDDEN = bytes(2 * MIB) + EICAR


def verdict(address, data):
    found = scanner.scan(address, io.BytesIO(data))
    assert found.engine_version.startswith("ClamAV ")
    return found.state, found.finding


def own_word(address, data):
    with clamd.session(address) as session:
        return session.scan(io.BytesIO(data))


def understated(archive):
    """Its member claims to be ten bytes long."""
    changed = bytearray(archive)
    for size_at in (22, archive.rindex(b"PK\x01\x02") + 24):
        struct.pack_into("<I", changed, size_at, 10)
    return bytes(changed)


@pytest.fixture(scope="module")
def cramped():
    with clamd_with(MaxFileSize="1M", StreamMaxLength="5M") as daemon:
        yield daemon.address


def test_harmless_files_are_clean_up_to_the_largest(clamd):
    # Many invoices forbid editing, and open without a password.
    for data in (b"a", pdf(), pdf(password=""), zipped(zipped(pdf())), b"\x01" * 50 * MIB):
        assert verdict(clamd, data) == ("CLEAN", None)


def test_malware_is_found_wherever_it_is(clamd):
    for data in (EICAR, zipped(zipped(EICAR)), gzip.compress(EICAR), bytes(50 * MIB - len(EICAR)) + EICAR):
        assert verdict(clamd, data) == ("INFECTED", "Test.Signature-0.UNOFFICIAL")


@pytest.mark.parametrize(
    ("data", "finding"),
    [
        (HIDDEN, "Heuristics.Limits.Exceeded.MaxFileSize"),
        (gzip.compress(HIDDEN), "Heuristics.Limits.Exceeded.MaxFileSize"),
        (zipped(HIDDEN), "Heuristics.Limits.Exceeded.MaxFileSize"),
        (zipped(zipped(HIDDEN)), "Heuristics.Limits.Exceeded.MaxFileSize"),
        (understated(zipped(HIDDEN)), "Heuristics.Limits.Exceeded.MaxFileSize"),
        (HIDDEN * 3, "Heuristics.Limits.Exceeded.StreamMaxLength"),
        (zipped(EICAR * 3, zipfile.ZIP_LZMA), "Archive.UnusualCompression"),
        (zipped(pdf())[:-30], "Archive.Unreadable"),
        (pdf(password="secret"), "Heuristics.Encrypted.PDF"),
    ],
    ids=["large", "gzip", "zip", "zip in zip", "lying zip", "long stream", "LZMA", "cut off", "password"],
)
def test_what_was_not_seen_in_full_is_quarantined(cramped, data, finding):
    assert verdict(cramped, data) == ("QUARANTINED", finding)


@pytest.mark.parametrize(
    ("lax", "data", "cause"),
    [
        ({"AlertExceedsMax": "no", "MaxFileSize": "1M"}, HIDDEN, "scanner-ignores-limits"),
        ({"ScanArchive": "no"}, gzip.compress(HIDDEN), "scanner-ignores-limits"),
        ({"AlertEncrypted": "no"}, pdf(password="secret"), "scanner-ignores-encryption"),
        ({"AlertEncrypted": "no", "AlertEncryptedArchive": "yes"}, pdf(password="x"), "scanner-ignores-encryption"),
        ({"ScanPDF": "no"}, pdf(password="secret"), "scanner-ignores-encryption"),
    ],
    ids=["limits", "archives", "encryption", "encrypted documents", "PDF"],
)
def test_a_daemon_that_passes_what_it_cannot_see_makes_nothing_clean(lax, data, cause):
    with clamd_with(**lax) as daemon:
        assert own_word(daemon.address, data) == "stream: OK"

        with pytest.raises(NoVerdict, match=cause):
            verdict(daemon.address, data)
        assert verdict(daemon.address, EICAR)[0] == "INFECTED"


def test_a_daemon_that_dies_during_a_scan_gives_no_verdict():
    with clamd_with() as daemon:

        class Fatal(io.BytesIO):
            def read(self, size):
                if self.tell() >= MIB:
                    daemon.kill()
                return super().read(size)

        with pytest.raises(NoVerdict, match="scanner-unreachable"):
            scanner.scan(daemon.address, Fatal(bytes(4 * MIB)))


def test_a_daemon_is_reached_over_tcp_too():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    with clamd_with(TCPSocket=port, TCPAddr="127.0.0.1", StreamMaxLength="1M"):
        address = clamd.address_of(f"tcp://127.0.0.1:{port}")

        assert [verdict(address, data)[0] for data in (pdf(), EICAR, HIDDEN * 9)] == [
            "CLEAN",
            "INFECTED",
            "QUARANTINED",
        ]


def test_unpacking_is_bounded():
    deep, wide = b"x", io.BytesIO()
    for _ in range(archives.DEEPEST + 1):
        deep = zipped(deep)
    with zipfile.ZipFile(wide, "w") as archive:
        for number in range(archives.MOST_MEMBERS + 1):
            archive.writestr(str(number), b"")

    for stream in (io.BytesIO(deep), wide):
        with pytest.raises(archives.CannotUnpack, match="TooLarge"):
            list(archives.members(stream))


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.tuples(st.integers(4, 105), st.integers(0, 255)), max_size=4))
def test_a_damaged_zip_is_refused_or_gives_its_true_content(changes):
    data = bytearray(zipped(b"The content.", name="a"))
    for place, value in changes:
        data[place] = value

    with suppress(archives.CannotUnpack):
        for member in archives.members(io.BytesIO(data)):
            member.seek(0)
            assert member.read() == b"The content."
