"""Refusals of a browser's request, before any use case sees it."""

from app.kernel.refusal import Refusal


class ForgedForm(Refusal):
    code = "form-not-ours"
    status = 403
    message = "This form is from another site, or from before you last signed in. Nothing was done. Send it again."


class FormTooLarge(Refusal):
    code = "form-too-large"
    status = 413
    message = "This is more than the form takes. Go back, and send less or a smaller file."


class MalformedForm(Refusal):
    code = "malformed-form"
    status = 400
    message = "The form did not arrive whole. Load the page again and send it once more."
