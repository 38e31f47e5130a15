"""Documents for the inbox's and the review page's tests."""

from tests.attachments.files import uploads
from tests.support.company import ok
from tests.support.policies import invoice_of, money, owner, step, template

CORRECTABLE = ["projectRef", "lines.accountRef", "lines.description"]


def two_steps(company, *, correctable=CORRECTABLE, first=None, **more):
    """The cost centres' owners, who may correct; then Fia or Filip. Up to 5,000 SEK may be approved in bulk."""
    substance = step(
        "substance",
        owner(),
        mode="ALL_OF",
        correctableFields=correctable,
        deadline={"basis": "DOCUMENT_DUE_DATE", "before": "P1D"},
        **{"labels": {"en": "Confirm the purchase", "sv": "Sakattest"}} | (first or {}),
    )
    bulk = {"maximumAmount": money("5000.00 SEK")}
    company.publishes(template(substance, step("final", "fia", "filip"), bulk=bulk, **more))
    return company


def invoice(company, name="Nordkabel AB", amount="1250.00 SEK", *, files=(), by="sam", **content):
    """Each from a supplier of its own, so that none is flagged as a split purchase."""
    body = invoice_of(amount, **{"supplierName": name, "dueDate": "2099-01-29"} | content)
    body["content"]["supplierRef"] = content.get("supplierRef", body["externalRef"])
    sender = getattr(company, by)
    if not files:
        return sender.submits(body)
    document = sender.drafts(body)
    for filename, data in files:
        uploads(sender, document, data, filename)
    ok(document.tries_to_submit(), 201)
    return document


def payslip_policy(company):
    company.publishes(template(step("payroll", "hanna"), key="pay", types=["PAYSLIP"], employeeAcknowledgement=True))
