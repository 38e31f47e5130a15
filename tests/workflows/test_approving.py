from tests.support.policies import invoice_of


def test_three_people_approve_an_invoice(acme):
    invoice = acme.erp.submits(invoice_of("18750.00 SEK"))
    assert invoice.plan == {"substance": ["anna"], "budget": ["bo"], "finance-final": ["fia", "filip"]}
    acme.anna.approves(invoice, comment="fine")
    acme.bo.approves(invoice)
    acme.fia.approves(invoice)
    assert invoice.state == "APPROVED"
