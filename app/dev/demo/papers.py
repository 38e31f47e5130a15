"""Invoices as PDF files and receipts as photos, drawn from a demo document's own content."""

from decimal import Decimal
from io import BytesIO
from zlib import crc32

import pypdfium2
from PIL import Image

from app.kernel.canonical import Json

_INK, _GREY, _WHITE = "0.1 0.1 0.12", "0.42 0.44 0.48", "1 1 1"
_BRANDS = ("0.07 0.27 0.45", "0.1 0.38 0.3", "0.5 0.16 0.16", "0.3 0.22 0.5", "0.2 0.22 0.26")
_FONTS = ("Helvetica", "Helvetica-Bold", "Courier")
_PLAIN, _BOLD, _TILL = range(3)
_INVENTED = "An invented document, made for the Attestary demo."


class _Sheet:
    """One page, measured in points from its top left corner."""

    def __init__(self, width: int, height: int) -> None:
        self._width, self._height = width, height
        self._marks: list[str] = []

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self._marks.append(f"{colour} rg {x} {self._height - y - height} {width} {height} re f")

    def text(self, x: float, y: float, text: str, size: int = 10, font: int = _PLAIN, colour: str = _INK) -> None:
        shown = text.encode("cp1252", "replace").hex()
        self._marks.append(f"BT {colour} rg /F{font} {size} Tf {x:.1f} {self._height - y} Td <{shown}> Tj ET")

    def amount(self, right: float, y: float, value: str | Decimal, size: int = 10, font: int = _PLAIN) -> None:
        text = _figure(value)
        # In Helvetica every digit is 0.556 em wide, and a space or a comma half of that.
        self.text(right - size * sum(0.556 if sign.isdigit() else 0.278 for sign in text), y, text, size, font)

    def pdf(self) -> bytes:
        marks = "\n".join(self._marks)
        fonts = "".join(
            f"/F{number}<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
            for number, name in enumerate(_FONTS)
        )
        objects = (
            "<</Type/Catalog/Pages 2 0 R>>",
            "<</Type/Pages/Kids[3 0 R]/Count 1>>",
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {self._width} {self._height}]"
            f"/Resources<</Font<<{fonts}>>>>/Contents 4 0 R>>",
            f"<</Length {len(marks)}>>\nstream\n{marks}\nendstream",
        )
        body, index = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
        for number, each in enumerate(objects, 1):
            index += f"{len(body):010} 00000 n \n"
            body += f"{number} 0 obj\n{each}\nendobj\n"
        return f"{body}{index}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def invoice_pdf(content: Json, buyer: str) -> bytes:
    sheet, supplier = _Sheet(595, 842), content["supplierName"]
    brand = _BRANDS[crc32(supplier.encode()) % len(_BRANDS)]
    sheet.box(0, 0, 595, 104, brand)
    sheet.text(48, 62, supplier, 22, _BOLD, _WHITE)
    sheet.text(430, 62, "Credit note" if content.get("isCredit") else "Invoice", 18, _PLAIN, _WHITE)
    sheet.text(48, 150, "BILL TO", 8, _BOLD, _GREY)
    sheet.text(48, 168, buyer, 12, _BOLD)
    sheet.text(48, 184, "Accounts payable")
    facts = {"Number": "displayRef", "Date": "issueDate", "Due": "dueDate", "Your order": "orderRef"}
    for row, (label, field) in enumerate(pair for pair in facts.items() if pair[1] in content):
        sheet.text(360, 150 + 18 * row, label, colour=_GREY)
        sheet.text(430, 150 + 18 * row, content[field], font=_BOLD)

    sheet.box(48, 246, 499, 24, "0.94 0.95 0.96")
    sheet.text(56, 262, "Description", 9, _BOLD, _GREY)
    sheet.text(480, 262, f"Amount, {content['currency']}", 9, _BOLD, _GREY)
    y = 270
    for line in content["lines"]:
        y += 28
        sheet.text(56, y - 10, line["description"])
        sheet.amount(539, y - 10, line["amount"])
        sheet.box(48, y, 499, 0.5, "0.85 0.86 0.88")
    net = Decimal(content["grossAmount"]) - Decimal(content["taxAmount"])
    for offset, label, value in ((28, "Net", net), (46, "VAT", content["taxAmount"])):
        sheet.text(360, y + offset, label, colour=_GREY)
        sheet.amount(539, y + offset, value)
    sheet.box(360, y + 57, 187, 1, brand)
    sheet.text(360, y + 78, f"Total, {content['currency']}", 13, _BOLD)
    sheet.amount(539, y + 78, content["grossAmount"], 13, _BOLD)

    sheet.box(48, 752, 499, 1, brand)
    for account in content.get("payeeAccounts", [])[:1]:
        sheet.text(48, 772, f"Pay to {account}, and quote {content['displayRef']}.")
    sheet.text(48, 790, _INVENTED, 8, colour=_GREY)
    return sheet.pdf()


def receipt_photo(content: Json, shop: str) -> bytes:
    """A till receipt that lies a little askew on a table, as a JPEG."""

    def row(label: str, value: str) -> str:
        return f"{label[:21]:<21}{_figure(value):>11}"

    rows = [
        *(shop.upper().center(32), content["issueDate"].center(32), "-" * 32),
        *(row(line["description"], line["amount"]) for line in content["lines"]),
        *("-" * 32, row("VAT", content["taxAmount"]), row(f"TOTAL {content['currency']}", content["grossAmount"])),
        *("", "Paid by card **** 0042", "", "An invented receipt".center(32)),
    ]
    sheet = _Sheet(232, 50 + 15 * len(rows))
    for number, text in enumerate(rows):
        sheet.text(20, 34 + 15 * number, text, font=_TILL)
    with pypdfium2.PdfDocument(sheet.pdf()) as pdf:
        paper: Image.Image = pdf[0].render(scale=2.4, fill_color=(250, 248, 242, 255)).to_pil()
    wood = (122, 96, 72)
    table = Image.new("RGB", (paper.width + 120, paper.height + 140), wood)
    table.paste(paper, (60, 70))
    photo = BytesIO()
    table.rotate(len(shop) % 5 - 2.5, Image.Resampling.BILINEAR, fillcolor=wood).save(photo, "JPEG", quality=80)
    return photo.getvalue()


def _figure(value: str | Decimal) -> str:
    return f"{Decimal(value):,.2f}".replace(",", " ").replace(".", ",")
