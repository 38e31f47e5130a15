import pytest

from app.formats.errors import EmptyFile, UnreadableFile, UnsupportedFormat
from tests.support.invoices import UBL, read_invoice, ubl_invoice
from tests.support.payments import pain001

TEXT = ubl_invoice(seller_name="Åkerö Kabel AB").decode()
UNDECLARED = TEXT.partition("\n")[2]
SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("UTF-8", "UTF-16").encode("utf-16"),
    "utf-16 without a mark": TEXT.replace("UTF-8", "UTF-16").encode("utf-16-be"),
    "utf-16 declared as utf-8": TEXT.encode("utf-16"),
    "utf-8 declared as utf-16": TEXT.replace("UTF-8", "utf-16").encode(),
    "latin-1": TEXT.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "windows-1252": TEXT.replace('"UTF-8"', "'windows-1252'").encode("cp1252"),
    "no declaration": UNDECLARED.encode(),
    "leading whitespace": f"\r\n  {TEXT}".encode(),
    "leading comment": f"<!-- not a <!DOCTYPE -->{UNDECLARED}".encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "other prefixes": TEXT.replace("cbc", "ns2").replace("cac", "cbc").encode(),
    "embedded file": TEXT.replace("</Invoice>", f"<cbc:Note>{'A' * 11_000_000}</cbc:Note></Invoice>").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_how_the_xml_was_saved_changes_nothing(way):
    invoice = read_invoice(SAVED[way])

    assert invoice == read_invoice(TEXT.encode())
    assert invoice.seller_name == "Åkerö Kabel AB"


@pytest.mark.parametrize("data", [b"", b" \r\n", b"\xef\xbb\xbf", " ".encode("utf-16")])
def test_an_empty_file_is_called_empty(data):
    with pytest.raises(EmptyFile):
        read_invoice(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (TEXT.encode()[:-30], "not well-formed at line 14"),
        (b"\n\n" + TEXT.replace("Kabel", "&").encode(), "not well-formed at line 11"),
        (TEXT.encode("latin-1"), "Line 9 has the byte 0xC5"),
        (TEXT.replace("UTF-8", "zlib").encode(), 'unknown encoding "zlib"'),
        (b"number;amount", "not XML"),
        (b"<a>" * 5000, "more than 64"),
        (b"<a>" + b"<b/>" * 3_000_000, "tags and attributes"),
        (b"<a><b>" + b"<c/>" * 100_001 + b"</b></a>", "more than 100,000 children"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read_invoice(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_doctype_is_refused(encoding):
    text = '<?xml version="1.0"?><!-- c -->\n<!DOCTYPE Invoice [<!ENTITY n "F-1">]>' + UNDECLARED

    with pytest.raises(UnreadableFile, match="Line 2 has a DOCTYPE"):
        read_invoice(text.replace("F-7731", "&n;").encode(encoding))


def test_nesting_stops_at_64():
    assert read_invoice(ubl_invoice(extra="<a>" * 63 + "</a>" * 63)).number == "F-7731"
    with pytest.raises(UnreadableFile, match="more than 64"):
        read_invoice(ubl_invoice(extra="<a>" * 64 + "</a>" * 64))


@pytest.mark.parametrize(
    ("data", "name"),
    [
        ("PK\x03\x04", "zip"),
        ('{"number": 1}', "JSON"),
        ("<!DOCTYPE html><p>", "HTML"),
        ("--x\r\nContent-Disposition: form-data", "multipart"),
        ('<x xmlns="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:13"/>', "CII"),
        ('<x xmlns="http://www.unece.org/cefact/namespaces/StandardBusinessDocumentHeader"/>', "SBDH"),
        (pain001(version="02").decode(), "pain.001.001.02"),
        ('<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.008.001.02"/>', "direct debit"),
        ('<x xmlns="http://ivaservizi.agenziaentrate.gov.it/docs/xsd/fatture/v1.2"/>', "FatturaPA"),
        ('<Invoice xmlns="urn:sfti:documents:BasicInvoice:1:0"/>', "Svefaktura"),
        (f'<Order xmlns="{UBL}Order-2"/>', "UBL 2 Order"),
        ("<Invoice/>", "no namespace"),
        (TEXT.replace(">urn:cen.eu", ">OIOUBL-2.02"), "OIOUBL"),
    ],
    ids=lambda value: value[:12],
)
def test_another_format_is_refused_by_name(data, name):
    with pytest.raises(UnsupportedFormat, match=name):
        read_invoice(data.encode())
