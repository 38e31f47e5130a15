from tests.support.company import Document, ok
from tests.support.lifecycle import asks, blocked, on_investigation
from tests.support.policies import invoice_of, payslip_of, step, template
from tests.web.support import Visitor


def run_page(person, document):
    return Visitor(person).open(f"/admin/attention/runs/{document.workflow_id}")


def test_a_blocked_run_is_freed_by_reassigning_to_someone_who_may_approve(acme):
    invoice = acme.sam.submits(invoice_of("100.00 SEK"))
    acme.changes("anna", status="SUSPENDED")
    listed = Visitor(acme.wanda).open("/admin/attention")
    page = listed.follow("nordkabel")

    assert "100.00 SEK Anna is not active." in listed.text
    offered = page.texts("//option")
    assert "Carl (carl)" in offered
    assert not {"Sam (sam)", "Anna (anna)", "Olle (olle)"} & set(offered)
    acme.changes("carl", status="SUSPENDED")
    refused = page.press("Reassign", toMembershipId=acme.carl.id, reason="Anna is ill.")
    assert "Carl is not active" in refused.alert
    freed = refused.press("Reassign", toMembershipId=acme.bo.id)
    assert (invoice.waiting_for, "Nothing is blocked" in freed.text) == (["bo"], True)
    stale = page.press("Cancel the document", reason="Too late.")
    assert (stale.status, stale.texts("//details[@open]//textarea")) == (412, ["Too late."])


def test_migrating_shows_both_plans_and_the_approvals_it_costs(acme):
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))
    acme.anna.approves(invoice)
    acme.publishes(template(step("only", "cecilia"), key="supplier-invoice-standard"))

    preview = Visitor(acme.wanda).open("/admin/attention/outdated").follow("nordkabel").follow("Preview the new plan")

    assert "This approval will no longer count: Anna" in preview.text
    assert "Cecilia" in preview.texts("//section[h2='The plan it would get']")[0]
    assert preview.press("Start again with the new plan", reason="New policy.").notice
    assert invoice.waiting_for == ["cecilia"]


def test_a_run_is_returned_to_draft_or_cancelled(acme):
    first, second = (acme.erp.submits(invoice_of("100.00 SEK")) for _ in range(2))

    run_page(acme.wanda, first).press("Return to draft", reason="Wrong centre.")
    run_page(acme.wanda, second).press("Cancel the document", reason="Never ordered.")

    assert (first.state, second.state) == ("DRAFT", "CANCELLED")
    assert run_page(acme.wanda, second).buttons == []


def test_a_question_to_someone_who_left_is_passed_on_dropped_or_resumed(acme):
    passed, dropped, answered = (acme.erp.submits(invoice_of("100.00 SEK")) for _ in range(3))
    for invoice, asked in ((passed, acme.olle), (dropped, acme.olle), (answered, acme.sam)):
        ok(asks(acme.anna, invoice, asked), 201)
    ok(on_investigation(acme.sam, answered, "response", response="Yes."))
    acme.changes("olle", status="ENDED")

    run_page(acme.wanda, passed).press("Pass the question on", toMembershipId=acme.sam.id, reason="Olle left.")
    run_page(acme.wanda, dropped).press("Drop the question", reason="Olle left.")
    assert (blocked(acme.wanda), passed.state, dropped.state) == ({}, "PAUSED", "IN_REVIEW")

    acme.changes("anna", status="SUSPENDED")
    still_blocked = run_page(acme.wanda, answered).press("Resume the review")
    assert (answered.state, still_blocked.buttons[0]) == ("IN_REVIEW", "Reassign")


def test_only_a_cleared_and_disinterested_administrator_gets_the_commands(acme):
    acme.publishes(template(step("payroll", "hanna"), key="payslips", types=["PAYSLIP"]))
    payslip = acme.pia.submits(payslip_of("31415.00 SEK"))
    own = acme.erp.submits(invoice_of("100.00 SEK") | {"ownerRef": "wanda"})
    acme.syncs(members=[{"ref": ref, "status": "SUSPENDED"} for ref in ("hanna", "anna")])

    listed = Visitor(acme.wanda).open("/admin/attention")

    assert f"{payslip.workflow_id} Someone is not active." in listed.text
    assert not any(secret in listed.html for secret in ("Hanna", "31,415", "E-sam", payslip.id))
    assert payslip.workflow_id not in Visitor(acme.audrey).open("/admin/attention").html
    assert run_page(acme.wanda, payslip).status == 404
    assert Visitor(acme.wanda).open(f"/admin/attention/documents/{payslip.id}").status == 404
    assert run_page(acme.wanda, own).buttons == run_page(acme.audrey, own).buttons == []
    assert "another administrator" in run_page(acme.wanda, own).text


def test_an_unroutable_document_is_retried_until_its_cause_is_gone(acme):
    stuck = Document(
        acme.erp, acme.erp.tries_to_submit(invoice_of("100.00 SEK", costCenterRef="cc-490")).json()["documentId"]
    )
    listed = Visitor(acme.wanda).open("/admin/attention/unroutable")
    assert "Nobody can approve" in listed.text
    assert Visitor(acme.audrey).open("/admin/attention/unroutable").buttons == []

    refused = listed.press("Try again")
    acme.syncs(costCenters=[{"ref": "cc-490", "ownerRef": "carl"}])

    assert refused.status == 422
    assert refused.press("Try again").notice == "The document is submitted."
    assert stuck.waiting_for == ["carl"]


def test_a_duplicate_is_compared_dismissed_and_submitted(acme):
    acme.erp.submits(invoice_of("100.00 SEK", displayRef="F-1"))
    twin = Document(acme.erp, acme.erp.tries_to_submit(invoice_of("250.00 SEK", displayRef="F-1")).json()["documentId"])

    compared = Visitor(acme.wanda).open("/admin/attention/unroutable").follow("Compare")

    assert compared.texts("//td[@data-label='Amount']") == ["250.00 SEK", "100.00 SEK"]
    assert "Try again" not in compared.buttons
    compared.press("Dismiss the warning", reason="Another delivery.").press("Try again")
    assert acme.anna.task_for(twin)["document"]["flags"] == ["POSSIBLE_DUPLICATE"]


def test_a_document_is_found_held_listed_and_let_go(acme):
    invoice = acme.erp.submits(invoice_of("100.00 SEK", displayRef="F-77"))
    holds = Visitor(acme.wanda).open("/admin/attention/holds")
    assert "No payment is on hold" in holds.text

    held = holds.press("Search", q="F-77").follow("nordkabel").press("Place the hold", reason="Goods missing.")

    assert invoice.read()["onHold"]
    assert "Allow payment" not in Visitor(acme.audrey).open("/admin/attention/holds").follow("nordkabel").buttons
    held.press("Allow payment", reason="They came.")
    assert not invoice.read()["onHold"]


def test_the_charts_and_their_tables_say_the_same(acme, clock):
    clock.freeze()
    for _ in range(2):
        acme.erp.submits(invoice_of("100.00 SEK"))
    clock.advance(days=8)
    acme.erp.submits(invoice_of("5.00 SEK"))

    ageing = Visitor(acme.audrey).open("/admin/waiting")
    bottlenecks = ageing.follow("Bottlenecks")

    assert ageing.texts("//figure//dd") == ["1", "0", "0", "2 (2 late)", "0", "0"]
    assert ageing.texts("//tbody/tr")[3] == "7 to 13 days 2 2 0 200.00 SEK"
    assert bottlenecks.texts("//figure//dd") == ["3 (2 late)"] * 2
    assert bottlenecks.texts("//tbody/tr")[1] == "Anna 3 2 8 days 0"
    assert "Under review 0" in ageing.press("Show", legalEntityRef="entity-de").text
    assert ageing.press("Show", documentType="no such").status == 422
