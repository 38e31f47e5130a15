from app.kernel.refusal import Refusal


class ExportNotReady(Refusal):
    code = "export-not-ready"
    status = 409
    message = "This export has no file. Follow its state, and start a new one if it has failed or was cancelled."


class ExportGone(Refusal):
    code = "export-gone"
    status = 410
    message = "This export has expired or was deleted, or a document in it has been erased. Start a new one."


class ExportOutOfReach(Refusal):
    code = "export-out-of-reach"
    status = 403
    message = "This export holds documents that you may no longer see. Start a new one."


class TooManyExports(Refusal):
    code = "too-many-exports"
    status = 409
    message = "You have too many exports under way. Wait for one to finish, or delete one."
