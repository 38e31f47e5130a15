from urllib.parse import parse_qs, urlsplit

from tests.support.company import ok
from tests.support.lifecycle import adds, happenings, operator
from tests.support.policies import invoice_of, money
from tests.web.support import Visitor

SAID = {
    "reasonCode": "PAYMENT_DEADLINE_INCIDENT",
    "incidentRef": "INC-71",
    "reason": "The bank's cut-off is in ten minutes.",
    "confirmation": "override",
}


def form_of(person, document, **options):
    return Visitor(person, **{"stepped_up": True} | options).open(f"/admin/override/{document.id}")


def test_an_override_takes_a_step_up_and_a_typed_word_and_is_then_reviewed(acme):
    invoice, otto = acme.erp.submits(invoice_of("100.00 SEK")), operator(acme)
    plain = Visitor(otto).open("/admin/overrides").follow("Start an override").follow("nordkabel")
    assert (plain.buttons, "Confirm who you are" in plain.text) == ([], True)
    form = form_of(otto, invoice)
    assert "without these approvers Anna" in form.text

    unconfirmed = form.press("Override and approve", SAID | {"confirmation": "yes"})
    assert (unconfirmed.status, invoice.state, acme.rows("step_up_proofs")) == (422, "IN_REVIEW", [])
    done, twice = (unconfirmed.press("Override and approve", confirmation="OVERRIDE") for _ in range(2))

    assert done.notice == twice.notice == "The document is approved by override. Someone else will review it."
    assert (invoice.workflow["approvalMode"], len(happenings(invoice, "WORKFLOW_OVERRIDDEN"))) == (
        "EMERGENCY_OVERRIDE",
        1,
    )
    assert [bool(proof.used_at) for proof in acme.rows("step_up_proofs")] == [True]
    review = Visitor(acme.audrey).open("/admin/overrides").follow("nordkabel")
    assert SAID["reason"] in review.text
    assert review.press("Record the review", comment="It could have waited.").status == 422
    reviewed = review.press("Record the review", verdict="UNJUSTIFIED", comment="It could have waited.")
    assert "Not justified" in reviewed.follow("Reviewed").text
    assert ok(acme.audrey.get("/overrides", state="REVIEWED"))["items"][0]["reviewVerdict"] == "UNJUSTIFIED"


def test_a_sign_in_that_grew_old_overrides_nothing_and_the_text_comes_back(acme, clock):
    invoice, otto = acme.erp.submits(invoice_of("100.00 SEK")), operator(acme)
    form = form_of(otto, invoice)
    clock.advance(minutes=16)

    refused = form.press("Override and approve", SAID)

    assert (refused.status, invoice.state) == (401, "IN_REVIEW")
    (address,) = refused.tree.xpath("//a[contains(@href, 'step_up=1')]/@href")
    assert "INC-71" not in address
    back = Visitor(otto, stepped_up=True).open(parse_qs(urlsplit(address).query)["next"][0])
    assert back.press("Override and approve", confirmation="OVERRIDE").notice
    assert ok(acme.audrey.get("/overrides"))["items"][0]["reason"] == SAID["reason"]


def test_a_task_that_the_page_did_not_show_is_never_passed_over(acme):
    invoice, otto = acme.erp.submits(invoice_of("100.00 SEK")), operator(acme)
    form = form_of(otto, invoice)
    ok(adds(acme.anna, invoice, acme.cecilia), 201)

    refused = form.press("Override and approve", SAID)

    assert (refused.status, invoice.state, "Cecilia" in refused.text) == (409, "IN_REVIEW", True)
    assert refused.filled("Override and approve")[2]["reason"] == [SAID["reason"]]


def test_above_the_threshold_a_second_operator_confirms(acme):
    acme.syncs(settings={"secondOperatorAbove": money("50.00 SEK")})
    invoice, otto, oda = acme.erp.submits(invoice_of("100.00 SEK")), operator(acme), operator(acme, "oda")
    acme.changes("oda", roles=["override-operator", "auditor"])

    asked = form_of(otto, invoice).press("Ask a second operator", SAID)
    assert (invoice.state, asked.buttons) == ("IN_REVIEW", [])
    second = Visitor(oda, stepped_up=True).open("/admin/overrides").follow("To confirm").follow("nordkabel")
    assert f"Otto has asked for this override {SAID['reason']}" in second.text
    done = second.press("Confirm the override", reason="I have spoken to the bank.", confirmation="OVERRIDE")

    assert invoice.state == "APPROVED"
    assert done.follow("nordkabel").buttons == []


def test_the_form_is_for_operators_whose_limit_covers_the_amount(acme):
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))

    limited = form_of(operator(acme, limit="99.00 SEK"), invoice)

    assert (limited.buttons, "No authority grant of yours" in limited.text) == ([], True)
    assert form_of(acme.wanda, invoice).status == 403
