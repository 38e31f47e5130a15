from app.kernel.refusal import Refusal


class AttachmentPending(Refusal):
    code = "attachment-pending"
    status = 409
    message = "A file is waiting for its malware scan. Try again shortly, or submit with whenClean."


class AttachmentInfected(Refusal):
    code = "attachment-infected"
    status = 422
    message = "The scanner found malware in a file. Remove it from the draft, and ask its sender for a clean copy."


class AttachmentUnscannable(Refusal):
    code = "attachment-unscannable"
    status = 422
    message = (
        "A file could not be scanned in full, because it is encrypted or beyond the scanner's limits. "
        "Replace it with a copy that has no password and is not in an archive."
    )


class TooManyAttachments(Refusal):
    code = "too-many-attachments"
    status = 422
    message = "A version or a comment holds at most 100 files. Remove some, or combine them into one."


class UnsafeAttachment(Refusal):
    code = "unsafe-attachment"
    status = 409
    message = (
        "A file of this version has since failed a malware scan, so it cannot be approved. "
        "Reject or withdraw it and submit it without that file, or have the file scanned again."
    )


class NoScanner(Refusal):
    code = "no-scanner"
    status = 409
    message = "This service runs without a malware scanner. Ask its operator to set ATTESTARY_SCANNER."


class DraftChanged(Refusal):
    code = "draft-changed"
    status = 409
    message = "The draft changed while its files were being scanned, so it was not submitted. Check it and submit it."


class NotYourComment(Refusal):
    code = "not-your-comment"
    status = 403
    message = "Only a comment's author can add files to it. Write a comment of your own."


class StorageUnavailable(Refusal):
    code = "storage-unavailable"
    status = 503
    message = "File storage cannot be reached right now. Retry with the same Idempotency-Key."


class AttachmentDamaged(Refusal):
    code = "attachment-damaged"
    status = 409
    message = (
        "The stored file is missing or is not the one that was uploaded, so it is withheld. "
        "Ask the operator to restore it from a backup."
    )


class LinkExpired(Refusal):
    code = "link-expired"
    status = 410
    message = "This link has expired. Open the file from its document again."


class WrongOrigin(Refusal):
    code = "wrong-origin"
    status = 421
    message = "This host name serves files and nothing else. Send other requests to the API's own."
