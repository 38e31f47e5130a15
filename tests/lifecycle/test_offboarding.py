from tests.support.company import ok, pointers, refusal
from tests.support.lifecycle import asks, blocked, delegates
from tests.support.policies import claim_of, invoice_of, owner, step, template
from tests.support.stored import content_of


def offboards(admin, ref, query="", **body):
    return admin.post(f"/offboardings{query}", {"memberRef": ref, "reason": "Has left the company.", **body})


def test_the_preview_foretells_what_leaving_moves_and_blocks(company):
    company.publishes(
        template(step("owner", owner()), step("finance", "fia"), types=["SUPPLIER_INVOICE", "EXPENSE_CLAIM"])
    )
    decided, waiting, carls, asked = map(
        company.erp.submits,
        (
            invoice_of("1.00 SEK"),
            invoice_of("2.00 SEK"),
            claim_of("3.00 SEK", employee="carl"),
            invoice_of("4.00 SEK", costCenterRef="cc-400"),
        ),
    )
    company.anna.approves(decided)
    ok(asks(company.bo, asked, company.anna), 201)
    draft = company.anna.drafts(invoice_of("5.00 SEK"))
    delegation = ok(delegates(company.anna, company.bo), 201)

    preview = ok(offboards(company.wanda, "anna", "?dryRun=true", successorRef="carl"))
    assert (waiting.waiting_for, blocked(company.wanda)) == (["anna"], {})
    done = ok(offboards(company.wanda, "anna", successorRef="carl"))

    assert done == preview | {"dryRun": False}
    assert [done[name] for name in ("costCentersMoved", "reportsMoved", "delegationsEnded")] == [
        ["cc-410"],
        ["sam"],
        [delegation["delegationId"]],
    ]
    assert (waiting.waiting_for, decided.waiting_for, list(blocked(company.wanda))) == (
        ["carl"],
        ["fia"],
        [carls.workflow_id],
    )
    assert (
        asked.workflow["investigation"]["investigator"]["ref"] == ok(company.carl.get(draft.path))["ownerRef"] == "carl"
    )
    assert company.anna.get("/me").status_code == 404
    company.changes("anna", status="ACTIVE")
    assert ok(company.anna.get("/me"))["roles"] == []


def test_a_direct_report_can_be_the_successor(company):
    ok(offboards(company.wanda, "bo", successorRef="anna"))

    assert [ok(person.get("/me"))["managerRef"] for person in (company.anna, company.carl)] == ["cecilia", "anna"]


def test_offboarding_is_refused_for_the_last_admin_oneself_and_other_roles(company):
    assert refusal(offboards(company.wanda, "admin")) == (409, "last-admin")
    assert refusal(offboards(company.wanda, "anna", successorRef="wanda")) == (403, "not-to-yourself")
    assert refusal(offboards(company.admin, "anna")) == (403, "missing-role")
    assert pointers(offboards(company.wanda, "nobody", successorRef="neither")) == {"/memberRef", "/successorRef"}


def test_why_someone_left_is_not_told_to_the_people_on_their_documents(acme):
    invoice = acme.sam.submits(invoice_of("4000.00 SEK"))
    asked = acme.sam.submits(invoice_of("4000.00 SEK", costCenterRef="cc-400"))
    ok(asks(acme.bo, asked, acme.anna), 201)

    ok(offboards(acme.wanda, "anna", successorRef="carl", reason="Dismissed for misconduct."))

    assert (invoice.waiting_for, asked.workflow["investigation"]["investigator"]["ref"]) == (["carl"], "carl")
    for document in (invoice, asked):
        for route in ("comments", "history"):
            assert "misconduct" not in str(ok(acme.sam.get(f"/workflows/{document.workflow_id}/{route}")))
    (entry,) = acme.rows("audit_events", "action = 'MEMBER_OFFBOARDED'")
    assert content_of(acme, entry.id)["facts"]["reason"] == "Dismissed for misconduct."


def test_the_successor_cannot_be_someone_the_admin_stands_in_for(company):
    company.changes("wanda", roles=["workflow-admin", "reviewer"])
    ok(delegates(company.carl, company.wanda), 201)

    assert refusal(offboards(company.wanda, "anna", successorRef="carl")) == (403, "not-to-yourself")
