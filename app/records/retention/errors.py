from app.kernel.refusal import Refusal


class PolicyRetired(Refusal):
    code = "retention-policy-retired"
    status = 409
    message = "This retention policy has already been retired or replaced. List the policies for those that apply."


class HoldReleased(Refusal):
    code = "legal-hold-released"
    status = 409
    message = "This legal hold has already been released."


class PreviewOutdated(Refusal):
    code = "preview-outdated"
    status = 409
    message = "Other documents are due than those that were previewed. Look at a new preview, and confirm that."


class NothingDue(Refusal):
    code = "nothing-due"
    status = 409
    message = "No document is due for erasure. The preview says which are kept, and why."


class NoCertificateYet(Refusal):
    code = "no-certificate-yet"
    status = 409
    message = "The certificate is issued when the erasure has ended and its files are gone. Try again later."
