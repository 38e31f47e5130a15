"""One page of a PDF or an image as a PNG, so that a person can look at a stranger's file without opening it."""

from dataclasses import dataclass
from pathlib import Path

from app.attachments.previews.bounds import MAX_PAGES, MAX_SOURCE_PIXELS
from app.formats.sandbox import Limits, Stopped, run_sandboxed
from app.kernel.refusal import Refusal

LIMITS = Limits(cpu_seconds=5, memory_bytes=768 * 2**20)

_PDF = "application/pdf"
_IMAGE_FORMATS = {
    "image/jpeg": "JPEG",
    "image/png": "PNG",
    "image/gif": "GIF",
    "image/webp": "WEBP",
    "image/tiff": "TIFF",
}
MEDIA_TYPES = frozenset({_PDF, *_IMAGE_FORMATS})

_FAULTS = {
    "encrypted": "it is protected by a password",
    "damaged": "it is damaged",
    "too-large": (
        f"it is too large: over {MAX_PAGES:,} pages, a picture of over {MAX_SOURCE_PIXELS // 10**6} megapixels, "
        "or too much to hold in memory"
    ),
    "too-slow": "the page takes too long to draw",
}
_STOPPED = {"time": "too-slow", "memory": "too-large", "crash": "damaged"}


class NoPreview(Refusal):
    code = "no-preview"
    status = 422
    message = "Only PDF, JPEG, PNG, GIF, WebP and TIFF files have previews. Download the file instead."


class NoSuchPage(Refusal):
    code = "no-such-page"
    status = 404
    message = "The file has no page with this number. Pages count from 1."


class CannotRender(Refusal):
    """`cause` is `encrypted`, `damaged`, `too-large` or `too-slow`."""

    code = "cannot-render"
    status = 422
    message = "The file is encrypted, damaged, too large or too slow to draw. Download it instead."

    @classmethod
    def because(cls, cause: str) -> "CannotRender":
        return cls(f"The file has no preview, because {_FAULTS[cause]}. Download it instead.", cause=cause)


@dataclass(frozen=True, slots=True)
class Preview:
    png: bytes
    pages: int


def render(path: Path, media_type: str, page: int) -> Preview:
    """Pages count from 1. This waits for a process: call it outside a transaction and off the event loop.

    Raises `Unavailable` if the machine is too busy, which says nothing about the file.
    """
    if media_type not in MEDIA_TYPES:
        raise NoPreview
    # A file that is missing is our fault, and must not be reported as damaged.
    arguments = [str(path.resolve(strict=True)), str(page if 1 <= page <= MAX_PAGES else 0)]
    if media_type == _PDF:
        function = f"{__name__}.pdf:draw"
    else:
        function = f"{__name__}.image:draw"
        arguments.append(_IMAGE_FORMATS[media_type])
    try:
        fault, count, png = run_sandboxed(function, b"", *arguments, limits=LIMITS)
    except Stopped as stopped:
        raise CannotRender.because(_STOPPED[stopped.cause]) from None
    if fault:
        raise CannotRender.because(fault.decode())
    pages = int(count)
    if not png:
        raise NoSuchPage(f"The file has no page with this number. Ask for one from 1 to {pages}.", pages=pages)
    return Preview(png, pages)
