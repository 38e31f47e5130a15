"""What a file's scan state allows, and what is kept of a sender's words about it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import timedelta

from app.attachments import errors
from app.attachments.model import Attachment, ScanState
from app.kernel.canonical import Json, labelled
from app.kernel.refusal import Refusal

MOST_FILES = 100
LONGEST_NAME = 255
_USABLE = (ScanState.CLEAN, ScanState.NOT_SCANNED)
_UNSAFE = (ScanState.INFECTED, ScanState.QUARANTINED)
_MEDIA_TYPE = re.compile(r"[a-z0-9][a-z0-9.+_-]{0,63}/[a-z0-9][a-z0-9.+_-]{0,126}")
# These can make "gpj.exe" read as "exe.jpg".
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def is_unsafe(file: Attachment) -> bool:
    return file.scan_state in _UNSAFE


def against_waiting(files: Iterable[Attachment]) -> Refusal | None:
    waiting = [str(file.id) for file in files if file.scan_state not in (*_USABLE, *_UNSAFE)]
    return errors.AttachmentPending(headers={"Retry-After": "2"}, attachmentIds=waiting) if waiting else None


def against_unsafe(files: Sequence[Attachment]) -> Refusal | None:
    for state, refusal in zip(_UNSAFE, (errors.AttachmentInfected, errors.AttachmentUnscannable), strict=True):
        if found := [str(file.id) for file in files if file.scan_state == state]:
            return refusal(attachmentIds=found)
    return None


def against_using(files: Sequence[Attachment]) -> Refusal | None:
    """Sealing and serving ask the same: no file is in quarantine."""
    return against_waiting(files) or against_unsafe(files)


def manifest(files: Iterable[Attachment]) -> list[Json]:
    """The files as a version's hash covers them."""
    return [
        {
            "attachmentId": str(file.id),
            "filename": file.filename,
            "mediaType": file.detected_media_type,
            "sizeBytes": file.size_bytes,
            "sha256": labelled(file.sha256),
        }
        for file in files
    ]


def shown_name(given: str) -> str:
    """A name is text and never a path. It loses only what cannot be shown, or would disguise its ending."""
    visible = _DIRECTION_MARKS.sub("", given)
    name = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in visible).strip()
    return (name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 21]}…{name[-20:]}") or "file"


def declared_type(content_type: str | None) -> str | None:
    bare = (content_type or "").partition(";")[0].strip().lower()
    return bare if _MEDIA_TYPE.fullmatch(bare) else None


def pause_after(waited: timedelta) -> timedelta:
    """Before the next try at something that has been failing, or waiting, for so long. There is no last try."""
    return min(max(waited / 4, timedelta(seconds=1)), timedelta(minutes=1))
