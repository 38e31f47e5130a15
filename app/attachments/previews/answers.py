"""What a drawing process answers: a fault, the number of pages, and the PNG."""

import io

from PIL import Image


def refused(cause: str) -> list[bytes]:
    return [cause.encode(), b"", b""]


def without_that_page(pages: int) -> list[bytes]:
    return [b"", b"%d" % pages, b""]


def drawn(picture: Image.Image, pages: int) -> list[bytes]:
    # A new image has none of the original's metadata, such as where a photo was taken.
    paper, png = Image.new("RGB", picture.size, "white"), io.BytesIO()
    paper.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    paper.save(png, "PNG", compress_level=3)
    return [b"", b"%d" % pages, png.getvalue()]
