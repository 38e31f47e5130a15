"""Files that the import must refuse, for its tests and its benchmark."""

from dataclasses import dataclass

from tests.support.invoices import cii_invoice, ubl_invoice
from tests.support.pdfs import encrypted, hybrid_pdf, inflating_pdf


@dataclass(frozen=True)
class Hostile:
    data: bytes
    status: int
    code: str
    # What the refusal's detail has to say.
    cause: str


def with_doctype(declaration):
    """An invoice whose number is the entity `e`."""
    invoice = ubl_invoice("NUMBER").replace(b"NUMBER", b"&e;")
    return invoice.replace(b"?>", b"?><!DOCTYPE Invoice %b>" % declaration.encode(), 1)


def external_entity(address):
    return with_doctype(f'[<!ENTITY e SYSTEM "{address}">]')


def expanding_entities():
    """Ten billion characters."""
    levels = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 10))
    return with_doctype(f'[<!ENTITY e0 "0123456789">{levels}<!ENTITY e "&e9;">]')


def hostile_files(own_file):
    """By name. The external entity points at `own_file`."""
    pdf = hybrid_pdf(cii_invoice())
    return {
        "truncated XML": Hostile(ubl_invoice()[:-200], 422, "unreadable-file", "Check that the file is complete"),
        "truncated PDF": Hostile(pdf[:-200], 422, "unreadable-file", "incomplete"),
        "entity expansion": Hostile(expanding_entities(), 422, "unreadable-file", "DOCTYPE"),
        "external entity": Hostile(external_entity(own_file.as_uri()), 422, "unreadable-file", "DOCTYPE"),
        "PDF that inflates to 4 GiB": Hostile(inflating_pdf(), 422, "unreadable-file", "unpacks to more than"),
        "encrypted PDF": Hostile(encrypted(pdf), 422, "unreadable-file", "encrypted"),
        "empty file": Hostile(b"", 422, "empty-file", "empty"),
        "51 MiB": Hostile(ubl_invoice().ljust(51 * 2**20), 413, "body-too-large", "50 MiB"),
    }
