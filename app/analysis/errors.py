from app.kernel.refusal import Refusal


class TemplateTestFailed(Refusal):
    code = "template-test-failed"
    status = 422
    message = "A test case of this template fails, so it was not published. Correct the template or the test case."
