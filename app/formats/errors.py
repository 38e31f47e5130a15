"""Why a file was not read. Each detail names the cause and the fix."""

from app.kernel.refusal import Refusal


class EmptyFile(Refusal):
    code = "empty-file"
    status = 422
    message = "The file is empty. Check that it was saved completely, and send its bytes as the request body."


class UnreadableFile(Refusal):
    code = "unreadable-file"
    status = 422
    message = "The file is damaged or cannot be read as it is. Export it again."


class UnsupportedFormat(Refusal):
    code = "unsupported-format"
    status = 422
    message = "The file is in a format that is not read here. Convert it to one that is."

    @classmethod
    def named(cls, name: str, fix: str) -> "UnsupportedFormat":
        return cls(f"The file's format is {name}, which is not read here. {fix}", format=name)


class InvalidInvoice(Refusal):
    code = "invalid-invoice"
    status = 422
    message = "The invoice has missing or wrong values. Ask its issuer to correct the listed elements."


class InvalidPaymentFile(Refusal):
    code = "invalid-payment-file"
    status = 422
    message = "The payment file has missing or wrong values. Correct the listed elements and export it again."


class NoInvoiceData(Refusal):
    code = "no-invoice-data"
    status = 422
    message = "The file holds no invoice data. Create the document with typed-in facts, and attach the file to it."

    @classmethod
    def because(cls, cause: str) -> "NoInvoiceData":
        return cls(f"{cause} Create the document with typed-in facts, and attach the file to it.")


def printable(text: str, limit: int = 60) -> str:
    """A file's text made fit for a message: a value may be megabytes long, or hold what a database cannot store."""
    cut = text if len(text) <= limit else text[:limit] + "…"
    return "".join(char if char.isprintable() else " " for char in cut)


def quoted(text: str) -> str:
    return f'"{printable(text)}"'
