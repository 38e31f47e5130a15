"""Small PDFs for tests, written byte by byte so that they can also be wrong."""

import io
import zlib

from pypdf import PdfWriter

FIRST_FREE_OBJECT = 6


def plain_pdf(text="Invoice F-7731", *, catalog=b"", objects=()):
    """One page. `catalog` is further entries, and `objects` are numbered from FIRST_FREE_OBJECT."""
    everything = [
        b"<< /Type /Catalog /Pages 2 0 R %b >>" % catalog,
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources <</Font <</F 5 0 R>> >> >>",
        stream(b"BT /F 24 Tf 72 760 Td (%b) Tj ET" % text.encode("latin-1")),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        *objects,
    ]
    data, offsets = bytearray(b"%PDF-1.7\n"), []
    for number, body in enumerate(everything, 1):
        offsets.append(b"%010d 00000 n \n" % len(data))
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    size = len(everything) + 1
    table = b"xref\n0 %d\n0000000000 65535 f \n%b" % (size, b"".join(offsets))
    return bytes(data + table + b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (size, len(data)))


def hybrid_pdf(xml, name="factur-x.xml", *, others=None, compress=True, **listing):
    """A PDF with the invoice's XML attached. `others` maps the names of further files to their bytes."""
    files = {name: xml, **(others or {})}
    if compress:
        return pdf_with({name: deflated(zlib.compress(data)) for name, data in files.items()}, **listing)
    return pdf_with({name: stream(data) for name, data in files.items()}, **listing)


def pdf_with(streams, *, tree=True, kids=False, associated=True):
    """Attaches a stream under each name: in the name tree, flat or under `kids`, and as an associated file."""
    objects, entries, references = [], [], []
    for name, body in streams.items():
        number = FIRST_FREE_OBJECT + len(objects)
        written = b"<%b>" % ("\ufeff" + name).encode("utf-16-be").hex().encode()
        objects += [b"<< /Type /Filespec /UF %b /EF << /F %d 0 R >> >>" % (written, number + 1), body]
        entries.append(b"%b %d 0 R" % (written, number))
        references.append(b"%d 0 R" % number)
    node = b"/Names [%b]" % b" ".join(entries)
    if kids:
        node = b"/Kids [<< /Kids [%b] >>]" % b" ".join(b"<< /Names [%b] >>" % entry for entry in entries)
    catalog = b"/Names << /EmbeddedFiles << %b >> >>" % node if tree else b""
    if associated:
        catalog += b" /AF [%b]" % b" ".join(references)
    return plain_pdf(catalog=catalog, objects=objects)


def stream(data, entries=b""):
    return b"<< /Length %d %b >>\nstream\n%b\nendstream" % (len(data), entries, data)


def deflated(data, times=1):
    return stream(data, b"/Type /EmbeddedFile /Subtype /text#2Fxml /Filter [%b]" % (b"/FlateDecode " * times))


def zeros(mebibytes):
    """Deflate data that inflates to this much, made without holding it. It has no end."""
    packer = zlib.compressobj()
    first, repeated = (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + repeated * (mebibytes - 1)


def inflating_pdf():
    """A few kilobytes whose invoice XML inflates to 4 GiB."""
    return pdf_with({"factur-x.xml": deflated(zlib.compress(zeros(4096)), times=2)})


def encrypted(pdf, password="secret", algorithm="AES-128"):
    writer, saved = PdfWriter(clone_from=io.BytesIO(pdf)), io.BytesIO()
    writer.encrypt(password, "owner", algorithm=algorithm)
    writer.write(saved)
    return saved.getvalue()
