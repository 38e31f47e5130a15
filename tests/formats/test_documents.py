import re
from xml.sax.saxutils import escape

import pytest

from app.formats.documents import read_document
from app.formats.errors import InvalidInvoice, NoInvoiceData, UnreadableFile, UnsupportedFormat
from app.formats.model import EmbeddedFile
from tests.support.invoices import UBL, cii_invoice, sbdh, ubl_attachment, ubl_invoice
from tests.support.payments import pain001, payment

NAME = "Åkerö Kabel AB"
FILES = {
    "cii": cii_invoice(seller_name=NAME, attachments=[(b"hours", "tid.txt", "text/plain")]),
    "sbdh": sbdh(ubl_invoice(seller_name=NAME)),
    "pain": pain001([payment(name=NAME)]),
}
each_format = pytest.mark.parametrize("data", FILES.values(), ids=FILES)


def with_other_prefixes(text):
    if "<Document" in text:
        return re.sub(r"<(/?)(?=\w)", r"<\1p:", text).replace("xmlns=", "xmlns:p=")
    return re.sub(r"\b(ram|rsm|udt|sh|cbc)(?=[:=])", r"x\1", text)


@each_format
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: with_other_prefixes(text).encode(),
    ],
    ids=["bom", "utf-16", "utf-16 without a mark", "latin-1", "crlf", "other prefixes"],
)
def test_how_the_xml_was_saved_changes_nothing(data, save):
    saved = save(data.decode())

    assert saved != data
    assert read_document(saved) == read_document(data)
    assert NAME in repr(read_document(saved))


@each_format
def test_a_truncated_file_is_refused(data):
    with pytest.raises(UnreadableFile, match="Check that the file is complete"):
        read_document(data[:-40])


@each_format
@pytest.mark.parametrize("binary", [False, True], ids=["bare", "in an envelope"])
def test_entities_are_neither_expanded_nor_fetched(data, binary, tmp_path):
    (tmp_path / "other").write_text("not for the sender")
    entities = f'<!ENTITY a "aa"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "{(tmp_path / "other").as_uri()}">'
    data = data.replace(b"?>", f"?><!DOCTYPE x [{entities}]>".encode(), 1).replace(b"Kabel", b"&b;&c;")

    with pytest.raises(UnreadableFile, match="has a DOCTYPE"):
        read_document(sbdh(data, binary=True) if binary else data)


@pytest.mark.parametrize("start", [b"\xff\xd8\xff\xe0", b"\x89PNG\r\n", b"\0\0\0\x18ftypheic", b"RIFF\1\0\0\0WEBP"])
def test_a_photo_is_to_be_attached_to_typed_in_facts(start):
    with pytest.raises(NoInvoiceData, match=r"photo or scan.*typed-in facts, and attach"):
        read_document(start + bytes(100))


def test_embedded_files_are_kept_whatever_they_claim_to_be():
    ubl = read_document(ubl_invoice(extra=ubl_attachment(b"not a PDF" * 20) + ubl_attachment("aGk", "", "a b")))

    assert ubl.container == "xml"
    assert ubl.embedded == (
        EmbeddedFile("timesheet.pdf", "application/pdf", b"not a PDF" * 20),
        EmbeddedFile("attachment-2", None, b"hi"),
    )
    assert read_document(FILES["cii"]).embedded == (EmbeddedFile("tid.txt", "text/plain", b"hours"),)


@pytest.mark.parametrize(
    ("given", "kept"),
    [("../../a.pdf", "a.pdf"), ("C:\\x\\a.pdf", "a.pdf"), ("a&#10;b\u202e.pdf", "a b .pdf"), ("..", "attachment-1")],
)
def test_an_embedded_files_name_is_only_a_name(given, kept):
    assert read_document(ubl_invoice(extra=ubl_attachment(b"x", given))).embedded[0].filename == kept


@pytest.mark.parametrize("content", ["see the e-mail!", "aGk=aGk=", "a", "åäöü", "", "<a>aGk=</a>"])
def test_an_embedded_file_that_cannot_be_decoded_is_a_warning(content):
    file = read_document(ubl_invoice(extra=ubl_attachment(content)))

    [warning] = file.document.warnings
    assert (file.embedded, warning.code) == ((), "embedded-file-unreadable")
    assert "timesheet.pdf" in warning.message


def test_a_reference_to_another_file_is_not_followed(tmp_path):
    (tmp_path / "other").write_text("not for the sender")
    reference = (
        "<cac:AdditionalDocumentReference><cac:Attachment><cac:ExternalReference>"
        f"<cbc:URI>{(tmp_path / 'other').as_uri()}</cbc:URI>"
        "</cac:ExternalReference></cac:Attachment></cac:AdditionalDocumentReference>"
    )

    assert read_document(ubl_invoice(extra=reference)) == read_document(ubl_invoice())


def test_two_hundred_embedded_files_are_the_most():
    assert len(read_document(ubl_invoice(extra=ubl_attachment(b"x") * 200)).embedded) == 200
    with pytest.raises(UnreadableFile, match="more than 200 other files"):
        read_document(ubl_invoice(extra=ubl_attachment(b"x") * 201))


def test_an_element_repeated_without_end_is_refused():
    with pytest.raises(UnreadableFile, match="repeats TaxTotal more than 50,000 times"):
        read_document(ubl_invoice(extra="<cac:TaxTotal/>" * 50_000))


def test_a_refusal_lists_a_hundred_faults_and_counts_the_rest():
    with pytest.raises(InvalidInvoice, match="19,999 more") as caught:
        read_document(ubl_invoice(extra="".join(f"<cbc:DueDate>{n}</cbc:DueDate>" for n in range(20_000))))

    assert len(caught.value.errors) == 100


@pytest.mark.parametrize("inner", [ubl_invoice(extra=ubl_attachment(b"x")), FILES["cii"]], ids=["ubl", "cii"])
def test_an_envelope_gives_the_invoice_inside_it(inner):
    bare, inline, binary = map(read_document, (inner, sbdh(inner), sbdh(inner, binary=True)))

    assert bare.document == inline.document == binary.document
    assert (inline.container, binary.container) == ("sbdh", "sbdh")
    assert inline.embedded == bare.embedded
    assert binary.embedded == (EmbeddedFile("document.xml", "application/xml", inner, False), *bare.embedded)


def test_an_envelope_may_hold_the_invoice_as_text():
    inner = escape(FILES["cii"].decode().replace("UTF-8", "ISO-8859-1"))
    data = sbdh(f'<TextContent xmlns="http://peppol.eu/xsd/ticc/envelope/1.0">{inner}</TextContent>'.encode())

    assert read_document(data).document.seller_name == NAME


@pytest.mark.parametrize(
    ("data", "refusal", "cause"),
    [
        (sbdh(b""), UnreadableFile, "no document"),
        (sbdh(b"<a/><b/>"), UnreadableFile, "more than one document"),
        (sbdh(b"", binary=True), UnreadableFile, "is empty"),
        (sbdh(b"abc", binary=True).replace(b"YWJj", b"Y?Jj"), UnreadableFile, "not valid base64"),
        (sbdh(f'<Order xmlns="{UBL}Order-2"/>'.encode()), UnsupportedFormat, "UBL 2 Order"),
        (sbdh(FILES["sbdh"], binary=True), UnsupportedFormat, "an envelope inside another file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_envelope_without_one_invoice_is_refused_with_the_cause(data, refusal, cause):
    with pytest.raises(refusal, match=cause):
        read_document(data)
