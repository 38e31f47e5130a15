"""Reading the payment file that is about to go to the bank."""

from app.attachments.model import Incoming
from app.downstream.payments.model import Payment
from app.formats.errors import InvalidPaymentFile
from app.intake.service import files
from app.kernel.model import try_parse
from app.kernel.refusal import require_valid
from app.policy.model.document_type import PAYMENT_PROPOSAL


def payments_in(upload: Incoming, payment_ref: str) -> list[Payment]:
    """Read just as an import reads it. This takes time: call it outside a transaction."""
    found = files.read_file(upload, {}, None).document
    if found.document_type != PAYMENT_PROPOSAL:
        raise InvalidPaymentFile("This is an invoice. Send the pain.001 file that is about to go to the bank.")
    read = [
        try_parse(
            Payment,
            {name: line[name] for name in ("amount", "currency", "payeeAccount") if line[name]}
            | {"paymentRef": payment_ref},
            f"/payments/{index}",
        )
        for index, line in enumerate(found.content["lines"])
    ]
    require_valid(fault for _, faults in read for fault in faults)
    return [payment for payment, _ in read if payment]
