"""A damaged file is read or refused. Any other exception would reach a caller as a 500."""

import re

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from app.formats.invoices import read_invoice
from app.kernel.refusal import Refusal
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
