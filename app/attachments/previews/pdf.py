"""Draws a page of a PDF. Call it through the sandbox: PDFium bounds neither time nor memory."""

import math

import pypdfium2 as pdfium
import pypdfium2.raw as native
from PIL import Image

from app.attachments.previews.answers import drawn, refused, without_that_page
from app.attachments.previews.bounds import MAX_PAGES, MAX_SOURCE_PIXELS, fitted

_PIXELS_PER_POINT = 150 / 72


def draw(_: bytes, path: str, number: str) -> list[bytes]:
    """No form environment is made, so no script or form runs. Filled-in fields show as they were saved."""
    try:
        document = pdfium.PdfDocument(path)
        pages = len(document)
        if pages > MAX_PAGES:
            return refused("too-large")
        if not 1 <= int(number) <= pages:
            return without_that_page(pages)
        page = _with_its_fields(document, int(number) - 1)
        # PDFium leaves out a picture it has no memory for, and the page would pass for blank.
        pictures = page.get_objects([native.FPDF_PAGEOBJ_IMAGE])
        if any(math.prod(picture.get_px_size()) > MAX_SOURCE_PIXELS for picture in pictures):
            return refused("too-large")
        return drawn(_picture(page), pages)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (native.FPDF_ERR_PASSWORD, native.FPDF_ERR_SECURITY)
        return refused("encrypted" if locked else "damaged")


def _with_its_fields(document: pdfium.PdfDocument, index: int) -> pdfium.PdfPage:
    """Without a form environment, fields are drawn only once they have been made part of the page, in memory."""
    if document.get_formtype() != native.FORMTYPE_NONE:
        page = document[index]
        native.FPDFPage_Flatten(page, native.FLAT_NORMALDISPLAY)
        page.close()
    return document[index]


def _picture(page: pdfium.PdfPage) -> Image.Image:
    width, height = fitted(*(side * _PIXELS_PER_POINT for side in page.get_size()))
    bitmap = pdfium.PdfBitmap.new_native(width, height, native.FPDFBitmap_BGR)
    bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
    native.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, native.FPDF_ANNOT)
    picture: Image.Image = bitmap.to_pil()
    return picture
