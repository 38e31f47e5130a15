import base64
import io
import json
from functools import partial

import pytest
from PIL import Image

from app.api import downloads
from app.api.downloads import disposition
from app.attachments import media
from tests.attachments.files import pdf, uploads, zipped
from tests.support import lifecycle
from tests.support.company import ok, refusal
from tests.support.policies import invoice_of, payslip_of
from tests.support.races import race
from tests.support.stored import access_entries


def picture(kind):
    written = io.BytesIO()
    Image.new("RGB", (40, 20), "red").save(written, kind)
    return written.getvalue()


@pytest.fixture
def draft(company):
    return company.sam.drafts(invoice_of("100.00 SEK"))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (pdf(), "application/pdf"),
        (b"\r\nJob 17\r\n" + pdf(), "application/pdf"),
        *((picture(kind), f"image/{kind.lower()}") for kind in ("PNG", "JPEG", "GIF", "WEBP", "TIFF")),
        (b'\xef\xbb\xbf<?xml version="1.0"?><Invoice/>', "application/xml"),
        ("<Invoice>%PDF-1.4\n</Invoice>".encode("utf-16"), "application/xml"),
        (b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>', "image/svg+xml"),
        (b" <!DOCTYPE HTML><p>Pay here", "text/html"),
        ("BM;belopp\nräkning;10".encode("latin-1"), "text/plain"),
        (zipped(b"a"), "application/zip"),
        (zipped(b"a", name="xl/workbook.xml"), "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
        (b"7z\xbc\xaf\x27\x1c" + bytes(40), "application/x-7z-compressed"),
        (b"\x01", "application/octet-stream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_type_is_read_from_the_content(data, expected):
    assert media.detect(io.BytesIO(data)) == expected


def test_only_plain_pictures_are_shown_inline_whatever_a_file_is_called(company, draft):
    for data, served_as, kind in (
        (picture("PNG"), "image/png", "inline"),
        (pdf(), "application/pdf", "attachment"),
        (b"<html><script>alert(1)</script>", "application/octet-stream", "attachment"),
        (b"<svg onload='alert(1)'/>", "application/octet-stream", "attachment"),
    ):
        answer = uploads(company.sam, draft, data, "photo.png", headers={"Content-Type": "image/png"}).download()

        assert (answer.content, answer.headers["content-type"]) == (data, served_as)
        assert answer.headers["content-disposition"].startswith(f"{kind};")
        assert answer.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
        assert (answer.headers["x-content-type-options"], answer.headers["cache-control"]) == (
            "nosniff",
            "private, no-store",
        )
        assert "set-cookie" not in answer.headers


def test_a_name_reaches_the_browser_whole_and_as_no_path():
    assert disposition("attachment", '../räkning "1"; 50%\\.pdf') == (
        "attachment; filename=\".._r_kning _1__ 50__.pdf\"; filename*=UTF-8''.._r%C3%A4kning%20%221%22%3B%2050%25_.pdf"
    )


def test_a_link_expires_and_cannot_be_altered_or_read(company, draft, clock):
    clock.freeze()
    url = uploads(company.sam, draft).link()["url"]

    assert company.slug.encode() not in base64.urlsafe_b64decode(url.removeprefix("/files/") + "==")
    for altered in (url[:60] + ("A" if url[60] != "A" else "B") + url[61:], url[:-9], "/files/å", "/files/%00"):
        assert refusal(company.http.get(altered)) == (404, "not-found")
    clock.advance(minutes=4, seconds=59)
    assert company.http.get(url).status_code == 200
    clock.advance(seconds=1)
    assert refusal(company.http.get(url)) == refusal(company.http.get(f"{url}/pages/1")) == (410, "link-expired")


def test_a_link_stops_when_its_viewer_may_no_longer_see_the_file(acme, draft):
    file, removed = uploads(acme.sam, draft), uploads(acme.sam, draft)
    urls = [removed.link()["url"]]
    ok(removed.tries_to_remove())
    ok(draft.tries_to_submit(), 201)
    delegation = ok(lifecycle.delegates(acme.anna, acme.carl), 201)
    urls += [file.link(viewer)["url"] for viewer in (acme.carl, acme.audrey, acme.fia, acme.anna)]
    assert [acme.http.get(url).status_code for url in urls] == [404, 200, 200, 200, 200]

    ok(lifecycle.revokes(acme.anna, delegation), 204)
    acme.changes("audrey", roles=[])
    acme.changes("fia", status="SUSPENDED")

    assert [acme.http.get(url).status_code for url in urls] == [404, 404, 404, 404, 200]
    assert refusal(acme.olle.get(f"{file.path}/link")) == (404, "not-found")


def test_a_file_is_not_reached_through_another_document(company, draft):
    file, own = uploads(company.sam, draft), company.anna.drafts(invoice_of("1.00 SEK"))

    assert refusal(company.anna.get(f"{own.path}/attachments/{file.id}/link")) == (404, "not-found")


def test_each_use_of_a_link_to_a_restricted_file_is_on_record(company):
    file = uploads(company.pia, company.pia.drafts(payslip_of("30000.00 SEK")))
    url = file.link()["url"]

    assert [company.http.get(url).status_code for _ in range(2)] == [200, 200]
    company.changes("pia", clearances=[])

    assert refusal(company.http.get(url)) == (404, "not-found")
    entries = access_entries(company, company.pia, "RESTRICTED_READ")
    shown = [json.loads(company.rows("contents", "id = %s", entry.id)[0].body)["facts"]["shown"] for entry in entries]
    assert shown == ["ATTACHMENT_LINK", "FILE", "FILE"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda blob: blob.write_bytes(blob.read_bytes()[:-1] + b"!"),
        lambda blob: blob.write_bytes(blob.read_bytes() + b"!"),
        lambda blob: blob.write_bytes(b""),
        lambda blob: blob.unlink(),
    ],
    ids=["last byte", "longer", "emptied", "gone"],
)
def test_not_a_byte_of_a_swapped_blob_is_handed_out(company, draft, damage):
    file = uploads(company.sam, draft, pdf() + bytes(600_000))

    damage(company.deployment.folder / file.key)

    assert (
        refusal(file.download()) == refusal(company.http.get(file.link()["previewUrl"])) == (409, "attachment-damaged")
    )


def test_files_are_served_only_on_their_origin_and_nothing_else_is(company, draft):
    file = uploads(company.sam, draft)

    with company.deployment.serve(files_origin="https://files.example") as http:
        sam = company.through(http).sam
        origin, _, token = file.link(sam)["url"].partition("/files/")

        assert origin == "https://files.example"
        for host in ("files.example", "FILES.example:443"):
            assert http.get(f"/files/{token}", headers={"Host": host}).content == b"A receipt."
            assert refusal(sam.request("GET", draft.path, headers={"Host": host})) == (421, "wrong-origin")
        assert refusal(http.get("/docs", headers={"Host": "files.example"})) == (421, "wrong-origin")
        for headers in ({}, {"X-Forwarded-Host": "files.example"}, {"Host": "files.example:8000"}):
            assert refusal(http.get(f"/files/{token}", headers=headers)) == (404, "not-found")


@pytest.mark.slow
def test_pages_are_previewed_through_the_same_link(company, draft):
    link, text = uploads(company.sam, draft, pdf(pages=2)).link(), uploads(company.sam, draft).link()

    page = company.http.get(link["previewUrl"])

    assert (page.headers["content-type"], page.headers["x-page-count"]) == ("image/png", "2")
    width, height = Image.open(io.BytesIO(page.content)).size
    assert width / height == pytest.approx(200 / 300, abs=0.01)
    assert refusal(company.http.get(f"{link['url']}/pages/3")) == (404, "no-such-page")
    assert refusal(company.http.get(f"{link['url']}/pages/first")) == (404, "not-found")
    assert (text["previewUrl"], refusal(company.http.get(f"{text['url']}/pages/1"))) == (None, (422, "no-preview"))


@pytest.mark.slow
def test_previews_beyond_the_queue_are_asked_to_come_back(company, draft, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_RENDERS_WAITING", 0)
    file = uploads(company.sam, draft, picture("PNG"))
    ask = partial(company.http.get, file.link()["previewUrl"])

    answers = race(company.deployment, "lock table attachments in access exclusive mode", *[ask] * 6)

    assert {answer.status_code for answer in answers} == {200, 503}
    assert ask().status_code == 200
