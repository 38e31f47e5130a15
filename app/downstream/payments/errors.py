from app.kernel.refusal import Refusal


class NotApproved(Refusal):
    code = "not-approved"
    status = 409
    message = "The document is not approved now. Do not pay it."


class OnHold(Refusal):
    code = "on-hold"
    status = 409
    message = "The document is on hold. Do not pay it until a workflow-admin has lifted the hold."


class PaymentsHeld(Refusal):
    code = "payments-held"
    status = 409
    message = (
        "The tenant has been restored, and may have forgotten that this was paid. Do not pay. Send the releases that "
        "you were given since the restored moment again with `forgotten`, and ask the operator to end the hold."
    )


class PaymentsNotHeld(Refusal):
    code = "payments-not-held"
    status = 409
    message = "`forgotten` is taken only during the hold after a restore. Send the release without it."


class PayeeMismatch(Refusal):
    code = "payee-mismatch"
    status = 409
    message = "That is not an account that was approved. Do not pay. A new account needs a new approval."


class AmountExceedsApproval(Refusal):
    code = "amount-exceeds-approval"
    status = 409
    message = "With the releases that stand, this is more than was approved. Do not pay it."


class PaymentRefTaken(Refusal):
    code = "payment-ref-taken"
    status = 409
    message = "This paymentRef has been released before. Read that release: another payment needs another reference."


class AlreadyVoided(Refusal):
    code = "already-voided"
    status = 409
    message = "The release has been voided already. Ask for a new one if the payment is to be made after all."


class CaseResolved(Refusal):
    code = "case-resolved"
    status = 409
    message = "The remediation case has been resolved. Read it to see how."


class NothingToRedo(Refusal):
    code = "nothing-to-redo"
    status = 409
    message = "This case is about a payment that had no approval. Look into the payment, and then close the case."
