"""A verdict on a file. clamd says OK also when it has not looked, so its OK alone never makes a file clean."""

import io
import zipfile
from contextlib import closing
from functools import cache
from typing import IO

from app.attachments import archives, clamd
from app.attachments.clamd import Address, NoVerdict, Session
from app.attachments.model import ScanState, Verdict

_PASSED = "stream: OK"
_BEYOND_LIMITS, _ENCRYPTED = "Heuristics.Limits.Exceeded", "Heuristics.Encrypted"
# Some releases lose the name of the limit that was passed.
_NOT_SEEN_IN_FULL = (_BEYOND_LIMITS, _ENCRYPTED, "(null)")
# clamd's MaxRecursion is 17 by default, and at most 100.
_TOO_DEEP = 102


def scan(address: Address, stream: IO[bytes]) -> Verdict:
    """Raises NoVerdict."""
    with clamd.session(address) as session:
        engine = session.version()
        if not engine.startswith("ClamAV"):
            raise NoVerdict("scanner-error")
        if finding := _finding(session, stream):
            return _failed(engine, finding)
        # Whatever its settings, clamd passes a zip whose member is over MaxFileSize or is packed with LZMA.
        try:
            with closing(archives.members(stream)) as members:
                finding = next(filter(None, (_finding(session, member) for member in members)), None)
        except archives.CannotUnpack as obstacle:
            return Verdict(ScanState.QUARANTINED, engine, str(obstacle))
        if finding:
            return _failed(engine, finding)
        for probe, expected, cause in _probes():
            if not (_finding(session, io.BytesIO(probe)) or "").startswith(expected):
                raise NoVerdict(cause)
    return Verdict(ScanState.CLEAN, engine)


def _finding(session: Session, stream: IO[bytes]) -> str | None:
    answer = session.scan(stream)
    if answer == _PASSED:
        return None
    if answer.endswith(" FOUND"):
        return answer.removeprefix("stream: ").removesuffix(" FOUND")[:200] or "Unnamed"
    if answer.startswith("INSTREAM size limit exceeded"):
        return f"{_BEYOND_LIMITS}.StreamMaxLength"
    raise NoVerdict("scanner-error")


def _failed(engine: str, finding: str) -> Verdict:
    state = ScanState.QUARANTINED if finding.startswith(_NOT_SEEN_IN_FULL) else ScanState.INFECTED
    return Verdict(state, engine, finding)


@cache
def _probes() -> tuple[tuple[bytes, str, str], ...]:
    """Harmless files that no scanner can see in full. One that passes any of them would pass a real one too."""
    # Only a process that scans needs its memory.
    from pypdf import PdfWriter

    nested = text = b"Attestary checks that this scanner reports what it cannot scan."
    for _ in range(_TOO_DEEP):
        nested = _zipped(nested)
    locked = bytearray(_zipped(text))
    # The flag that marks a member as encrypted, in its own header and in the directory.
    locked[6] |= 1
    locked[locked.rindex(b"PK\x01\x02") + 8] |= 1
    pdf, written = PdfWriter(), io.BytesIO()
    pdf.add_blank_page(10, 10)
    pdf.encrypt("probe", algorithm="AES-128")
    pdf.write(written)
    return (
        (nested, _BEYOND_LIMITS, "scanner-ignores-limits"),
        (bytes(locked), _ENCRYPTED, "scanner-ignores-encryption"),
        (written.getvalue(), _ENCRYPTED, "scanner-ignores-encryption"),
    )


def _zipped(data: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("probe", data)
    return packed.getvalue()
