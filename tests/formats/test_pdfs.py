import zlib

import pytest

from app.formats.documents import read_document
from app.formats.errors import NoInvoiceData, UnreadableFile
from app.formats.model import EmbeddedFile
from tests.support.invoices import cii_invoice, sbdh, ubl_invoice
from tests.support.pdfs import deflated, encrypted, hybrid_pdf, inflating_pdf, pdf_with, plain_pdf, stream, zeros

pytestmark = pytest.mark.slow

XML = cii_invoice(order_ref="PO-9", credited=["F-1"])
HYBRID = hybrid_pdf(XML)
TREE = b"/Names << /EmbeddedFiles 6 0 R >>"

READABLE = {
    "factur-x": HYBRID,
    "only in a name tree with kids": hybrid_pdf(XML, "ZUGFeRD-invoice.xml", kids=True, associated=False),
    "only associated": hybrid_pdf(XML, "XRechnung.XML", tree=False, compress=False),
    "named after the invoice": hybrid_pdf(XML, "F-7731.xml", others={"notes.xml": b"<notes/>"}),
    "in two syntaxes": hybrid_pdf(ubl_invoice(), "xrechnung.xml", others={"factur-x.xml": XML}),
    "utf-16": hybrid_pdf(XML.decode().encode("utf-16")),
    "with text around it": b"Content-Type: application/pdf\r\n\r\n" + HYBRID + b"\r\n--end\0\0",
    "in hexadecimal": pdf_with({"factur-x.xml": stream(XML.hex().encode() + b">", b"/Filter /ASCIIHexDecode")}),
}
# Stored, not compressed, so that an amount can be changed while the checksum stays.
ALTERED = deflated(zlib.compress(XML, 0).replace(b"1250.00", b"9250.00"))
REFUSED = {
    "truncated": (HYBRID[:-200], "incomplete"),
    "truncated in a later revision": (HYBRID + b"7 0 obj\n<< /Length 900", "incomplete"),
    "no structure": (b"%PDF-1.7\nnothing\n%%EOF", "The PDF is damaged"),
    "password": (encrypted(HYBRID), "encrypted"),
    "restrictions only": (encrypted(HYBRID, ""), "encrypted"),
    "inflating": (pdf_with({"factur-x.xml": deflated(zeros(1024))}), "more than 50 MiB"),
    "inflating twice": (inflating_pdf(), "more than 50 MiB"),
    "inflating together": (pdf_with({f"{n}.txt": deflated(zeros(20)) for n in range(3)}), "more than 50 MiB"),
    "circular": (plain_pdf(catalog=TREE, objects=[b"<< /Kids [7 0 R] >>", b"<< /Kids [6 0 R] >>"]), "circle"),
    "enormous": (plain_pdf(catalog=b"/A [%b]" % (b"[%b]" % (b"1 " * 50_000) * 200)), "too long to read"),
    "too many files": (hybrid_pdf(XML, others={f"{n}.txt": b"x" for n in range(200)}), "more than 200"),
    "wrong checksum": (pdf_with({"factur-x.xml": ALTERED}), '"factur-x.xml" in the PDF is damaged'),
    "empty xml": (hybrid_pdf(b""), '"factur-x.xml" in the PDF is empty'),
    "broken xml": (hybrid_pdf(XML[:-50]), '"factur-x.xml" in the PDF cannot be read. The XML is not well-formed'),
    "two invoices": (hybrid_pdf(XML, others={"xrechnung.xml": cii_invoice(payee_accounts=["NO93"])}), "differ"),
}


@pytest.mark.parametrize("way", READABLE)
def test_a_hybrid_pdf_gives_the_invoice_in_its_xml(way):
    file = read_document(READABLE[way])

    assert (file.container, file.document) == ("pdf", read_document(XML).document)


def test_what_the_envelope_the_pdf_and_the_invoice_hold_is_each_kept_once():
    xml = cii_invoice(attachments=[(b"hours", "hours.txt", "text/plain")])
    pdf = hybrid_pdf(xml, others={"copy of hours.txt": b"hours", "kvitto å.txt": b"taxi"})

    file = read_document(sbdh(pdf))

    assert (file.container, file.document.number) == ("sbdh", "F-7731")
    assert file.embedded == (
        EmbeddedFile("document.pdf", "application/pdf", pdf, in_invoice=False),
        EmbeddedFile("factur-x.xml", "text/xml", xml, in_invoice=False),
        EmbeddedFile("kvitto å.txt", "text/xml", b"taxi", in_invoice=False),
        EmbeddedFile("hours.txt", "text/plain", b"hours"),
    )


def test_another_attached_file_that_is_damaged_is_a_warning():
    file = read_document(pdf_with({"factur-x.xml": stream(XML), "receipt.png": deflated(b"not deflate data")}))

    assert [each.filename for each in file.embedded] == ["factur-x.xml"]
    assert [each.message for each in file.document.warnings] == [
        'The embedded file "receipt.png" is damaged, so it was left out.'
    ]


@pytest.mark.parametrize(
    "data", [plain_pdf(), hybrid_pdf(b"<notes/>", "notes.xml"), sbdh(plain_pdf())], ids=["plain", "other xml", "sbdh"]
)
def test_a_pdf_without_invoice_xml_is_to_be_attached_to_typed_in_facts(data):
    with pytest.raises(NoInvoiceData, match=r"no invoice XML.*typed-in facts, and attach"):
        read_document(data)


@pytest.mark.parametrize("way", REFUSED)
def test_an_unreadable_pdf_is_refused_with_the_cause(way):
    data, cause = REFUSED[way]

    with pytest.raises(UnreadableFile, match=cause):
        read_document(data)


@pytest.mark.parametrize("node", [b"<< /Kids %b >>" % (b"[" * 50_000), b"6 0 R"], ids=["deep", "its own value"])
def test_a_list_of_files_without_a_bottom_is_refused(node):
    with pytest.raises((UnreadableFile, NoInvoiceData)):
        read_document(plain_pdf(catalog=TREE, objects=[node]))


def test_what_pypdf_says_about_a_file_reaches_no_log(capfd, caplog):
    # pypdf logs a key that a dictionary has twice, by name.
    data = plain_pdf(catalog=b"/Lindqvist 1 /Lindqvist 2")

    with pytest.raises(NoInvoiceData):
        read_document(data)

    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
