from app.kernel.refusal import Refusal


class LedgerDamaged(Refusal):
    code = "ledger-damaged"
    status = 409
    message = "The stored ledger does not match its signed checkpoint. Have an operator run `attestary audit verify`."
