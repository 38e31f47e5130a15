"""A damaged file is read or refused. Any other exception would reach a caller as a 500."""

import re
from datetime import date

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from app.formats.ecb import read_rates
from app.formats.invoices import read_invoice
from app.kernel.refusal import Refusal
from tests.formats import rates, tables
from tests.support.invoices import ubl_invoice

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
