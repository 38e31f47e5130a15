"""A damaged file is read or refused. Any other exception would reach a caller as a 500."""

import re
from datetime import date

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from app.formats.documents import read_document
from app.formats.ecb import read_rates
from app.kernel.refusal import Refusal
from tests.formats import rates, tables
from tests.support.invoices import cii_invoice, cii_line, read_invoice, sbdh, ubl_attachment, ubl_invoice
from tests.support.payments import pain001, payment
from tests.support.pdfs import hybrid_pdf

AWKWARD = [
    *(b"", b" ", b"-", b"NaN", b"1e999999", b"9" * 5000, b"0000-00-00", b"\x00", b"\xff", b"\xc2\xa8", b"\xc2\xb2"),
    *(b"<", b"<a/>", b"<x:a/>", b"&#0;", b"&e;", b'"', b",", b";", b"\r", b"\n", b"utf-7", b"31/12/99", b"1.234"),
]
thoroughly = settings(max_examples=500, deadline=None, database=None)


@st.composite
def mutated(draw, *originals):
    """Replaces, repeats or cuts values, lines and bytes. Bytes alone would rarely get past the parser."""
    data = draw(st.sampled_from(originals))
    chance = draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 3))):
        unit = draw(st.sampled_from([rb"(?<=>)[^<>\n]+", rb'(?<==")[^"]*', rb"[^,;\n]+", rb".*\n", rb"(?s)."]))
        start, end = chance.choice([match.span() for match in re.finditer(unit, data)] or [(0, 0)])
        new = draw(st.sampled_from([*AWKWARD, data[start:end] * 2]) | st.binary(max_size=4))
        data = data[:start] + new + data[end:]
    return data


def is_read_or_refused(read, data):
    try:
        return read(data) is not None
    except Refusal as refusal:
        said = refusal.detail + "".join(error.message for error in refusal.errors)
        return refusal.status == 422 and said.isprintable() and len(refusal.detail) < 1000


@seed(16931)
@thoroughly
@given(mutated(ubl_invoice(lines=["600.00", "400.00"], payable="50"), ubl_invoice(credit_note=True, seller_vat=None)))
def test_a_mutated_invoice_is_read_or_refused(data):
    assert is_read_or_refused(read_invoice, data)


CII = cii_invoice(lines=["600.00", "400.00"], payable="50", attachments=[(b"hours", "a.txt", "text/plain")])
SUB_LINES = CII.replace(b"<ram:Included", cii_line(3, "5", parent=1, kind="DETAIL").encode() + b"\n<ram:Included", 1)
PAYMENTS = [payment("31200.50", name="Anna Lindqvist", refs=["F-1"]), payment("27100.25", transfer_currency="USD")]


@seed(2016)
@thoroughly
@given(mutated(CII, SUB_LINES, cii_invoice(lines=[], credit_note=True, seller_vat=None, credited=["F-1"])))
def test_a_mutated_cii_invoice_is_read_or_refused(data):
    assert is_read_or_refused(read_document, data)


@seed(9915)
@thoroughly
@given(mutated(sbdh(CII), sbdh(ubl_invoice(extra=ubl_attachment(b"hours"))), sbdh(CII, binary=True)))
def test_a_mutated_envelope_is_read_or_refused(data):
    assert is_read_or_refused(read_document, data)


@seed(20022)
@thoroughly
@given(mutated(pain001(PAYMENTS), pain001(PAYMENTS, version="03")))
def test_a_mutated_payment_file_is_read_or_refused(data):
    assert is_read_or_refused(read_document, data)


@seed(925)
@thoroughly
@given(mutated(pain001([payment("31200.50", name="Anna Lindqvist", purpose="SALA")] * 4, purpose="SALA")))
def test_nothing_said_about_a_mutated_salary_file_gives_a_name_or_an_amount(data):
    try:
        said = [warning.message for warning in read_document(data).document.warnings]
    except Refusal as refusal:
        said = [refusal.detail, *(error.message for error in refusal.errors)]
    assert not re.search("Anna|Lindqvist|31200|124802", " ".join(said))


@pytest.mark.slow
@seed(32000)
@settings(thoroughly, max_examples=40)
@given(mutated(hybrid_pdf(CII), hybrid_pdf(CII, kids=True, compress=False)))
def test_a_mutated_pdf_is_read_or_refused(data):
    assert is_read_or_refused(read_document, data)


TABLE = b'sep=;\nref;name;roles;limit;valid from\n410;"Anna";a,b;1 234,5;31/01/2026\n420;Bo;;1.234;2 May 2026\n'
BOOK = tables.workbook(["ref", "limit", "valid from"], [410, 1.5, date(2026, 1, 31)], ["x", "=1+1"])
BOOK.active.merge_cells("C2:C3")
# Without the part that holds the time of saving, so that the seed gives the same files on every run.
PARTS = {name: part for name, part in tables.parts_of(tables.saved(BOOK)).items() if name != "docProps/core.xml"}


@st.composite
def mutated_workbook(draw):
    name = draw(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"]))
    return tables.zipped({**PARTS, name: draw(mutated(PARTS[name]))})


@seed(4180)
@thoroughly
@given(mutated(TABLE, TABLE[6:], tables.zipped(PARTS)) | mutated_workbook())
def test_a_mutated_table_is_read_or_refused(data):
    assert is_read_or_refused(tables.read, data)


@seed(1999)
@thoroughly
@given(mutated(rates.DAILY_CSV, rates.DAILY_XML, tables.zipped({"rates.csv": rates.HISTORIC_CSV})))
def test_a_mutated_rate_file_is_read_or_refused(data):
    assert is_read_or_refused(read_rates, data)
