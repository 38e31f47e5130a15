"""Draws a photo or a page of a scan. Call it through the sandbox: the decoders are native code."""

from PIL import Image, ImageOps

from app.attachments.previews.answers import drawn, refused, without_that_page
from app.attachments.previews.bounds import MAX_PAGES, MAX_SOURCE_PIXELS, fitted


def draw(_: bytes, path: str, number: str, image_format: str) -> list[bytes]:
    """Only the decoder of `image_format` sees the file. An animation has one page, its first frame."""
    Image.MAX_IMAGE_PIXELS = MAX_SOURCE_PIXELS
    try:
        with Image.open(path, formats=[image_format]) as image:
            pages = _pages(image)
            if pages > MAX_PAGES:
                return refused("too-large")
            if not 1 <= int(number) <= pages:
                return without_that_page(pages)
            image.seek(int(number) - 1)
            if image.width * image.height > MAX_SOURCE_PIXELS:
                return refused("too-large")
            return drawn(_picture(image), pages)
    except Image.DecompressionBombError:
        return refused("too-large")
    except (OSError, ValueError, SyntaxError, EOFError):
        return refused("damaged")


def _pages(image: Image.Image) -> int:
    return int(getattr(image, "n_frames", 1)) if image.format == "TIFF" else 1


def _picture(image: Image.Image) -> Image.Image:
    image.draft(None, fitted(*image.size))  # A JPEG is then decoded at a fraction of its size.
    stretch = _stretch(image)
    ImageOps.exif_transpose(image, in_place=True)
    return _in_eight_bits(image).resize(
        fitted(image.width, image.height * stretch), Image.Resampling.LANCZOS, reducing_gap=2
    )


def _stretch(image: Image.Image) -> float:
    """The pixels of a fax are about twice as tall as they are wide."""
    across, down = map(float, image.info.get("dpi", (1, 1))) if image.format == "TIFF" else (1, 1)
    return across / down if down > 0 and 0.25 <= across / down <= 4 else 1.0


def _in_eight_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Converting would clip 16-bit grey, and the page would come out white.
        return image.convert("I").point(lambda value: value / 257).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)
