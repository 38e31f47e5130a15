from app.kernel.refusal import Refusal


class ExternalRefTaken(Refusal):
    code = "external-ref-taken"
    status = 409
    message = "Another document has this external reference, with other content. Edit that one, or use a new reference."


class NotYourDocument(Refusal):
    code = "not-your-document"
    status = 403
    message = "Only the document's owner, its creator or a workflow-admin can do this."


class NotEditable(Refusal):
    code = "not-editable"
    status = 409
    message = "A submitted version never changes. The document can be edited again if it is rejected or withdrawn."


class FinallyRejected(Refusal):
    code = "finally-rejected"
    status = 409
    message = "This document was rejected for good, so it takes no new version. Create a new document if need be."


class AlreadySubmitted(Refusal):
    code = "already-submitted"
    status = 409
    message = "This version has been submitted. After a rejection, save a new draft and submit that."


class NotTheDraft(Refusal):
    code = "not-the-draft"
    status = 409
    message = "That is not this document's draft. Read the document and send its draftVersionId."


class WrongState(Refusal):
    code = "wrong-document-state"
    status = 409
    message = "The document's state does not allow this. Read it for the actions that are open."


class NoDuplicate(Refusal):
    code = "no-duplicate"
    status = 409
    message = "No other submitted document stands in this one's way, so there is nothing to dismiss."


class HoldUnchanged(Refusal):
    code = "hold-unchanged"
    status = 409
    message = "The document is already on hold, or has no hold to lift. Read it for `onHold`."


class AlreadyPaid(Refusal):
    code = "already-paid"
    status = 409
    message = "The document has been paid or closed downstream, so it cannot be amended. Issue a credit instead."


class ReleaseStands(Refusal):
    code = "release-stands"
    status = 409
    message = "A payment has been released, so the document cannot be amended. Have the payer void the release first."
