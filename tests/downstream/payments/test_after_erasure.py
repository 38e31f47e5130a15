from tests.support import paying, retention
from tests.support.company import ok, refusal
from tests.support.stored import tables_holding


def test_an_erased_invoice_keeps_no_payment_details_and_releases_nothing_more(acme):
    invoice = paying.approved(acme)
    approval, rita = paying.approval_of(invoice), retention.manager(acme)
    release = ok(paying.releases(acme.erp, invoice, "431.17 SEK", ref="run-marker"), 201)
    case_id = paying.fails(acme.erp, invoice, message="failure-marker")
    ok(paying.on_case(acme.wanda, case_id, "retry"))
    ok(paying.on_case(acme.wanda, case_id, "close"))
    assert len(ok(acme.erp.get("/unacknowledged-approvals"))["items"]) == 1
    secrets = ("431.17", "run-marker", "failure-marker", paying.IBAN)
    assert all(tables_holding(acme, each) for each in secrets)
    retention.keeps(rita)
    retention.years_pass(acme)

    retention.erases(rita)

    assert [tables_holding(acme, each) for each in secrets] == [set()] * len(secrets)
    assert ok(acme.erp.get(f"{invoice.path}/releases"))["items"][0]["amount"] is None
    assert ok(acme.erp.get(f"/remediation-cases/{case_id}"))["acknowledgement"]["message"] is None
    assert ok(acme.erp.get("/unacknowledged-approvals"))["items"] == paying.remaining(invoice) == []
    for answer in (
        paying.releases(acme.erp, invoice),
        paying.voids(acme.erp, release),
        paying.acknowledges(acme.erp, invoice, "PAID", approval),
    ):
        assert refusal(answer) == (410, "erased")
