import io
import os
import struct
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image, ImageOps
from pypdf import PdfWriter

from app.attachments import previews
from app.attachments.previews import CannotRender, NoPreview, NoSuchPage, render
from app.attachments.previews.bounds import MAX_PIXELS, MAX_SIDE
from app.kernel.refusal import Unavailable
from tests.support.pdfs import encrypted, plain_pdf, stream, zeros
from tests.support.published import SAMPLES, needs_samples

pytestmark = pytest.mark.slow

PDF = "application/pdf"
RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)
SAMPLE = SAMPLES / "einvoices/facturx/XRECHNUNG_Einfach.pdf"


@pytest.fixture
def preview(tmp_path):
    def of(data, media_type=PDF, page=1):
        path = tmp_path / "a file.bin"
        path.write_bytes(data)
        return render(path, media_type, page)

    return of


def opened(preview):
    return Image.open(io.BytesIO(preview.png), formats=["PNG"])


def cause_of(preview, *arguments):
    with pytest.raises(CannotRender) as refused:
        preview(*arguments)
    return refused.value.facts["cause"]


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def near(colour):
    return pytest.approx(colour, abs=12)


def page_with(content, *, entries=b"", box=b"0 0 200 200", objects=(), catalog=b""):
    """`objects` are numbered from 8."""
    page = b"<< /Type /Page /Parent 2 0 R /MediaBox [%b] /Contents 7 0 R %b >>" % (box, entries)
    return plain_pdf(catalog=catalog, objects=[page, content, *objects]).replace(b"/Kids [3 0 R]", b"/Kids [6 0 R]")


def black_png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zeros(width * height // 2**23 + 2)) + chunk(b"IEND", b"")


def endless_page():
    half_clear = b"/Resources << /ExtGState << /G << /ca 0.5 /BM /Multiply >> >> >>"
    return page_with(stream(b"/G gs " + b"0 0 999 999 re f " * 50_000), box=b"0 0 999 999", entries=half_clear)


def test_an_a4_page_is_drawn_at_150_dpi_with_its_text_in_place(preview):
    drawn = preview(plain_pdf())

    left, top, right, bottom = ImageOps.invert(opened(drawn)).getbbox()
    assert (drawn.pages, opened(drawn).size) == (1, (1239, 1754))
    assert (left, bottom) == pytest.approx((72 * 150 / 72, (842 - 760) * 150 / 72), abs=8)
    assert right - left > 5 * (bottom - top)


def test_the_page_asked_for_is_drawn_the_way_it_is_turned(preview):
    writer, file = PdfWriter(), io.BytesIO()
    writer.add_blank_page(72, 72)
    writer.add_blank_page(144, 72).rotate(90)
    writer.write(file)

    drawn = preview(file.getvalue(), PDF, 2)

    assert (drawn.pages, opened(drawn).size) == (2, (150, 300))


@pytest.mark.parametrize("page", [0, 2, 10**5000], ids=["zero", "next", "vast"])
def test_a_page_out_of_range_is_refused_with_the_number_of_pages(preview, page):
    with pytest.raises(NoSuchPage, match="from 1 to 1") as refused:
        preview(plain_pdf(), PDF, page)
    assert refused.value.facts == {"pages": 1}


@pytest.mark.parametrize("media_type", ["image/svg+xml", "text/html", "application/xml", ""])
def test_other_types_have_no_preview(preview, media_type):
    with pytest.raises(NoPreview):
        preview(plain_pdf(), media_type)


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        render(tmp_path / "gone.pdf", PDF, 1)


def test_a_form_field_shows_as_it_was_saved_whatever_its_script_would_do(preview):
    field = b"<< /Subtype /Widget /FT /Tx /T (sum) /F 4 /Rect [0 0 200 200] /AP << /N 9 0 R >> >>"
    look = stream(b"1 0 0 rg 0 0 9 9 re f", b"/Subtype /Form /BBox [0 0 9 9]")
    script = b"/AcroForm << /Fields [8 0 R] >> /OpenAction << /S /JavaScript /JS (getField('sum').hidden = true) >>"

    drawn = preview(page_with(stream(b""), entries=b"/Annots [8 0 R]", objects=[field, look], catalog=script))

    assert opened(drawn).getpixel((200, 200)) == RED


@pytest.mark.parametrize("box", [b"0 0 14400 14400", b"0 0 2000000 2000000", b"0 0 2000000 1"])
def test_a_huge_page_is_scaled_down(preview, box):
    picture = opened(preview(page_with(stream(b"0 0 1 rg %b re f" % box), box=box)))

    assert picture.width * picture.height <= MAX_PIXELS
    assert 1700 < picture.width <= MAX_SIDE
    assert picture.getpixel((picture.width // 2, picture.height // 2)) == BLUE


def test_only_a_pdf_that_needs_a_password_to_open_is_refused_as_encrypted(preview):
    assert cause_of(preview, encrypted(plain_pdf())) == "encrypted"
    assert preview(encrypted(plain_pdf(), password="")) == preview(plain_pdf())


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        (b"", PDF),
        (plain_pdf()[:60], PDF),
        (saved(Image.effect_mandelbrot((300, 300), (-2, -2, 2, 2), 50), "JPEG")[:1500], "image/jpeg"),
        (saved(Image.new("RGB", (9, 9)), "BMP"), "image/png"),
    ],
    ids=["empty", "cut PDF", "cut JPEG", "another format than it is said to be"],
)
def test_a_damaged_file_is_refused(preview, data, media_type):
    assert cause_of(preview, data, media_type) == "damaged"


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_pixel_bomb_is_refused(preview, side):
    assert cause_of(preview, black_png(side, side), "image/png") == "too-large"


def test_a_pixel_bomb_inside_a_pdf_is_refused_and_not_shown_as_a_blank_page(preview):
    bomb = b"/Subtype /Image /Width 40000 /Height 40000 /ColorSpace /DeviceGray /BitsPerComponent 8"
    pdf = page_with(
        stream(b"200 0 0 200 0 0 cm /I Do"),
        entries=b"/Resources << /XObject << /I 8 0 R >> >>",
        objects=[stream(zeros(1600), bomb + b" /Filter /FlateDecode")],
    )

    assert cause_of(preview, pdf) == "too-large"


def test_a_page_that_takes_too_long_is_refused(preview, monkeypatch):
    monkeypatch.setattr(previews, "LIMITS", replace(previews.LIMITS, cpu_seconds=0.3))

    assert cause_of(preview, endless_page()) == "too-slow"


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux's list of children")
def test_a_process_that_overruns_is_ended_and_leaves_nothing(preview, monkeypatch, tmp_path):
    def held():
        children = Path("/proc/thread-self/children").read_text()
        return children, len(list(Path("/proc/self/fd").iterdir())), sorted(tmp_path.iterdir())

    monkeypatch.setattr(previews, "LIMITS", replace(previews.LIMITS, wall_seconds=0.5))
    monkeypatch.setattr(tempfile, "tempdir", os.fspath(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a file.bin").touch()
    before = held()

    with pytest.raises(Unavailable):
        preview(endless_page())

    assert held() == before


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "WEBP", "TIFF"])
def test_a_small_image_keeps_its_size_and_colour(preview, kind):
    drawn = preview(saved(Image.new("RGB", (40, 30), BLUE), kind), f"image/{kind.lower()}")

    assert (drawn.pages, opened(drawn).size, opened(drawn).getpixel((20, 15))) == (1, (40, 30), near(BLUE))


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(preview, kind):
    photo, exif = Image.new("RGB", (80, 40), BLUE), Image.Exif()
    photo.paste(RED, (0, 0, 40, 40))
    exif.update({0x0112: 6, 0x013B: "Anna Photographer"})

    picture = opened(preview(saved(photo, kind, exif=exif, icc_profile=b"profile"), f"image/{kind.lower()}"))

    assert (picture.size, picture.getpixel((20, 10)), picture.getpixel((20, 70))) == ((40, 80), near(RED), near(BLUE))
    assert (picture.info, dict(picture.getexif())) == ({}, {})


def test_a_large_photo_is_scaled_down_and_a_long_receipt_stays_wide(preview):
    assert opened(preview(saved(Image.new("L", (8000, 6000)), "JPEG"), "image/jpeg")).size == (2000, 1500)
    assert opened(preview(saved(Image.new("1", (500, 6000)), "PNG"), "image/png")).size == (500, 6000)


def test_a_tiff_has_pages_and_an_animation_has_one(preview):
    first, second = Image.new("RGB", (9, 9), RED), Image.new("RGB", (9, 9), BLUE)

    scan = preview(saved(first, "TIFF", save_all=True, append_images=[second]), "image/tiff", 2)

    assert (scan.pages, opened(scan).getpixel((4, 4))) == (2, BLUE)
    with pytest.raises(NoSuchPage):
        preview(saved(first, "GIF", save_all=True, append_images=[second]), "image/gif", 2)


def test_a_fax_gets_square_pixels(preview):
    fax = saved(Image.new("1", (200, 100)), "TIFF", compression="group4", dpi=(200, 100))

    assert opened(preview(fax, "image/tiff")).size == (200, 200)


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "shown"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", WHITE),
        ("I;16", 0x8080, "PNG", (128, 128, 128)),
        ("CMYK", (0, 255, 255, 0), "JPEG", RED),
    ],
)
def test_colours_come_out_as_on_paper(preview, mode, colour, kind, shown):
    drawn = preview(saved(Image.new(mode, (9, 9), colour), kind), f"image/{kind.lower()}")

    assert opened(drawn).getpixel((4, 4)) == near(shown)


@needs_samples
def test_a_published_invoice_fills_its_page():
    picture = opened(render(SAMPLE, PDF, 1))

    left, top, right, bottom = ImageOps.invert(picture).getbbox()
    assert (right - left) * (bottom - top) > picture.width * picture.height / 3
