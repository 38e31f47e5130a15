"""The review page over plain HTTP, which is how a browser without JavaScript uses it."""

import pytest

from app.web.pages.review import story
from tests.attachments.files import pdf
from tests.support.company import ok
from tests.support.lifecycle import asks, on_run
from tests.support.policies import invoice_of, payslip_of
from tests.support.retention import erase
from tests.web.scenes import invoice, payslip_policy, two_steps
from tests.web.support import Visitor

SPLIT = [
    {"amount": "1000.00", "description": " Cable\nand clips ", "costCenterRef": "cc-410", "accountRef": "5410"},
    {"amount": "250.00", "description": "Ladder", "costCenterRef": "cc-420"},
]


@pytest.fixture
def acme(company):
    return two_steps(company)


def offers(shown):
    return set(shown.texts("//main//button | //main//a[contains(@class, 'button')]"))


def test_after_a_decision_the_next_item_opens_and_what_was_passed_over_comes_last(acme):
    first, second, third = (
        invoice(acme, f"No {n} AB", displayRef=f"F-{n}", dueDate=f"2099-01-1{n}") for n in (1, 2, 3)
    )

    shown = Visitor(acme.anna).open("/inbox").follow("No 2 AB").press("Approve")
    assert (shown.path, shown.notice) == (third.path, "You approved No 2 AB, F-2.")
    shown = shown.press("Reject the document", comment="Not ours.", disposition="FINAL")
    assert shown.path == first.path
    assert "Nothing to decide" in shown.press("Approve").text

    assert (second.waiting_for, third.read()["finallyRejected"]) == (["fia", "filip"], True)
    assert {row.channel for row in acme.rows("audit_events", "action = 'TASK_APPROVED'")} == {"WEB"}


def test_a_double_tap_decides_once_and_both_taps_succeed(acme):
    shown = Visitor(acme.anna).open(invoice(acme, displayRef="F-1").path)

    assert [shown.press("Approve").notice for _ in range(2)] == ["You approved Nordkabel AB, F-1."] * 2
    assert len(acme.rows("workflow_decisions")) == 1


def test_a_stale_page_shows_how_things_stand_and_keeps_the_comment(acme):
    document = invoice(acme, lines=SPLIT)
    left_open = Visitor(acme.anna).open(document.path)
    correcting = Visitor(acme.carl).open(document.path).follow("Correct")
    correcting.press("Save the correction", {"/lines/1/description": "Stepladder"}, reason="Clearer.")

    stale = left_open.press("Approve", comment="Looks right.")

    assert (stale.status, document.waiting_for) == (412, ["anna", "carl"])
    assert "This changed while you had it open" in stale.alert
    assert "Line 2: Description Before: Ladder → Now: Stepladder" in stale.text
    stale.press("Approve")
    assert "Looks right." in Visitor(acme.sam).open(document.path).text


def test_whoever_is_too_late_sees_who_decided_and_gets_their_words_back(acme):
    acme.anna.approves(document := invoice(acme))
    left_open = Visitor(acme.fia, language="sv").open(document.path)
    acme.filip.approves(document)

    late = left_open.press("Avslå dokumentet", comment="Fel projekt.")

    assert (late.status, document.state) == (409, "APPROVED")
    assert "Uppgiften är inte längre öppen" in late.alert
    assert "Fel projekt." in late.alert
    assert "Filip Attesterad" in late.text
    assert "Attestera" not in late.buttons


def test_a_fault_stands_beside_its_field_in_a_form_that_stays_open(acme):
    document = invoice(acme)

    shown = Visitor(acme.anna).open(document.path).press("Reject the document", comment="no", disposition="FINAL")

    assert (shown.status, document.state) == (422, "IN_REVIEW")
    assert shown.texts("//details[@open]//textarea[@aria-invalid]") == ["no"]
    assert shown.tree.xpath("//input[@checked]/@value") == ["FINAL"]
    assert shown.texts("//form[@id='approve']//textarea") == [""]


def test_each_reader_is_offered_what_the_rules_allow_and_a_forged_form_is_refused(acme):
    document = invoice(acme)
    anna, sam, fia, wanda = (Visitor(each).open(document.path) for each in (acme.anna, acme.sam, acme.fia, acme.wanda))
    commenting = {"Add the comment"}

    assert offers(anna) - commenting == {
        *("Approve", "Reject", "Reject the document", "Ask a question", "Correct", "Hand over", "More")
    }
    assert offers(sam) - commenting == {"Take the document back", "Cancel the document"}
    assert offers(fia) == commenting
    assert offers(wanda) - offers(sam) == {"Place the hold", "Administer"}
    _, address, fields = anna.filled("Approve")
    own_token = {"_csrf": fia.filled("Add the comment")[2]["_csrf"]}
    assert fia.visitor.request("POST", address, data=fields | own_token).status == 403
    for path in (document.path, f"{document.path}/history", address.replace("approve", "hand-over")):
        assert Visitor(acme.olle).open(path).status == 404


def test_an_approver_sees_their_share_the_rejection_and_what_changed_since(acme):
    document = invoice(acme, lines=SPLIT, taxAmount="250.00", files=[("old.txt", b"Old.")])
    acme.carl.rejects(document, comment="Wrong project.")
    document.resubmit(projectRef="P-18", lines=[SPLIT[0] | {"amount": "1250.00"}, SPLIT[1]], grossAmount="1500.00")

    text = Visitor(acme.anna).open(document.path).text

    for expected in (
        "Your share: IT (cc-410) 1,250.00 SEK",
        "Tax 250.00 SEK",
        "Carl rejected version 1: Wrong project.",
        "Changed since version 1 Project Now: P-18 Added Gross amount Before: 1,250.00 SEK → Now: 1,500.00 SEK "
        "Line 1: Amount Before: 1,000.00 SEK → Now: 1,250.00 SEK Details",
        "Carl rejected step “Confirm the purchase”.",
    ):
        assert expected in text


def test_the_headline_is_the_larger_of_what_is_stated_and_what_is_to_be_paid(acme):
    shown = Visitor(acme.anna).open(invoice(acme, amount="100.00 SEK", payableAmount="9000.00").path)

    assert shown.texts("//p[@class='total']") == ["9,000.00 SEK"]


def test_a_question_can_be_passed_on_and_withdrawn(acme):
    document, anna = invoice(acme), Visitor(acme.anna)
    anna.open(document.path).follow("Ask a question").press("Ask and pause", question="Which project?")

    passing = Visitor(acme.sam).open(document.path).follow("Pass the question on")
    passing.press("Pass it on", person=acme.olle.id, reason="Olle ordered it.")
    paused = anna.open(document.path)

    assert "Anna asks Olle Which project?" in paused.text
    assert not {"Approve", "Resume the review"} & offers(paused)
    assert "Approve" in offers(paused.press("Withdraw and resume", reason="Found it."))


def test_a_question_that_comes_too_late_is_given_back_on_the_document(acme):
    document = invoice(acme, lines=SPLIT)
    asking = Visitor(acme.anna).open(document.path).follow("Ask a question")
    ok(asks(acme.carl, document, acme.sam), 201)

    shown = asking.press("Ask and pause", question="Which project?")

    assert "Which project?" in shown.alert
    assert "Carl asks Sam" in shown.text


def test_only_the_eligible_are_offered_for_a_hand_over_or_as_an_added_approver(acme):
    document, anna = invoice(acme, lines=SPLIT), Visitor(acme.anna)
    adding = anna.open(document.path).follow("Add an approver")
    assert "Cecilia now has" in adding.press("Add the approver", person=acme.cecilia.id, reason="Her project.").notice

    handing = anna.open(document.path).follow("Hand over")
    assert handing.texts("//option")[1:] == ["Bo", "Fia", "Filip", "Hanna"]
    assert handing.press("Hand over the task", person=acme.olle.id, reason="Away.").status == 403
    handing.press("Hand over the task", person=acme.bo.id, reason="Away.")

    assert document.waiting_for == ["bo", "carl", "cecilia"]


def test_a_correction_changes_only_what_was_typed_and_locked_fields_stay_locked(acme):
    document = invoice(acme, lines=SPLIT)
    before = document.read()["content"]
    form = Visitor(acme.anna).open(document.path).follow("Correct")
    unlocked = {name for name in form.tree.xpath("//main//*/@name") if name.startswith("/")}
    assert unlocked == {
        "/projectRef",
        *(f"/lines/{n}/{name}" for n in (0, 1) for name in ("accountRef", "description")),
    }

    assert "Change something" in form.press("Save the correction", reason="Nothing.").alert
    assert form.press("Save the correction", {"/grossAmount": "1.00"}, reason="Forged.").status == 403
    corrected = form.press("Save the correction", {"/lines/0/accountRef": "6540"}, reason="Miscoded.")

    before["lines"][0]["accountRef"] = "6540"
    assert document.read()["content"] == before
    assert "Line 1: Account Before: 5410 → Now: 6540" in corrected.text


def test_a_rewording_is_shown_however_long_the_timeline(acme, monkeypatch):
    document = invoice(acme, lines=SPLIT)
    form = Visitor(acme.anna).open(document.path).follow("Correct")
    monkeypatch.setattr(story, "ENTRIES_PER_PAGE", 1)

    shown = form.press("Save the correction", {"/lines/1/description": "Stepladder"}, reason="More exact.")

    assert "Reworded during review Line 2: Description Before: Ladder → Now: Stepladder" in shown.text


def test_a_credit_note_is_never_listed_as_a_debt(acme):
    document, sam = invoice(acme, isCredit=True), Visitor(acme.sam)

    for shown in (Visitor(acme.anna).open("/inbox"), *map(sam.open, (document.path, "/documents", "/my-documents"))):
        assert shown.texts("//main//*[@class='amount']") == ["-1,250.00 SEK"], shown.path


def test_lines_are_added_and_removed_with_amounts_typed_the_swedish_way(company):
    acme = two_steps(company, correctable=["lines", "attributes"])
    document = invoice(acme, lines=SPLIT, attributes={"pallets": 2, "note": "7"})
    form = Visitor(acme.anna, language="sv").open(document.path).follow("Rätta")
    typed = {"_remove": "1", "/attributes/pallets": "3", "/attributes/note": "8", "reason": "Fel rad."}

    refused = form.press("Spara rättelsen", typed | {"/lines/2/amount": "1.250,50"})
    assert refused.tree.xpath("//input[@aria-invalid]/@value") == ["1.250,50"]
    refused.press("Spara rättelsen", {"/lines/2/amount": "1 250,50"})

    content = document.read()["content"]
    assert content["lines"] == [SPLIT[0], {"amount": "1250.50"}]
    assert content["attributes"] == {"pallets": 3, "note": "8"}


def test_a_comment_takes_a_file_and_one_for_auditors_is_kept_from_the_rest(acme):
    document = invoice(acme)
    ok(on_run(acme.wanda, document, "comments", body="Watch this one.", visibility="ADMIN_AND_AUDIT"), 201)
    shown = Visitor(acme.anna).open(document.path)

    for _ in range(2):
        commented = shown.press("Add the comment", body="The note.", files={"file": ("note.txt", b"Delivered.")})

    assert commented.texts("//*[@id='comments']//p[@class='prose']") == ["The note."]
    assert commented.follow("note.txt").response.content == b"Delivered."
    assert "Watch this one." not in commented.html
    assert "Watch this one." in Visitor(acme.audrey).open(document.path).text


def test_the_original_is_one_tap_away_and_a_file_that_cannot_be_drawn_says_why(acme):
    data = pdf(password="secret")
    shown = Visitor(acme.anna).open(invoice(acme, files=[("locked.pdf", data)]).path)

    assert shown.follow("locked.pdf").response.content == data
    assert "protected by a password" in shown.follow("Show the pages").text
    for address in shown.tree.xpath("//section[contains(@class, 'original')]//@href"):
        assert Visitor(acme.olle).open(address).status == 404


def test_owners_and_administrators_manage_a_document_from_its_page(acme):
    document, sam = invoice(acme), Visitor(acme.sam)

    held = Visitor(acme.wanda).open(document.path).press("Place the hold", reason="Disputed.")
    assert "Payment on hold" in held.text
    assert "Payment on hold" not in held.press("Allow payment", reason="Settled.").text
    shown, states = sam.open(document.path), []
    for button in ("Take the document back", "Cancel the document", "Open a new version"):
        shown = shown.press(button, reason="For a reason.")
        states.append(document.state)
    assert states == ["DRAFT", "CANCELLED", "DRAFT"]

    draft = acme.sam.drafts(invoice_of("1.00 SEK"))
    assert sam.open(draft.path).press("Delete the draft").notice == "The draft was deleted."
    assert sam.open(draft.path).status == 404


def test_an_employee_answers_for_their_payslip_and_sees_nothing_of_the_talk_about_it(company):
    payslip_policy(company)
    disputed, accepted = (company.pia.submits(payslip_of("31000.00 SEK", each)) for each in ("sam", "olle"))
    sam = Visitor(company.sam)
    assert sam.open(disputed.path).status == 404
    for payslip in (disputed, accepted):
        company.hanna.approves(payslip, comment="Last raise for a while.")

    shown = sam.open("/inbox").follow("Sam")
    assert "Last raise" not in shown.html + sam.open(f"{disputed.path}/history").html
    assert "Disputed" in shown.press("Dispute the payslip", reason="Overtime is missing.").text
    assert "Acknowledged" in Visitor(company.olle).open(accepted.path).press("It is right").text

    payroll = Visitor(company.pia).open(disputed.path)
    assert "Overtime is missing." in payroll.text
    assert "Dispute closed" in payroll.press("Close without a new payslip", reason="Paid in January.").text
    assert "31,000" not in Visitor(company.wanda).open("/documents").text


def test_documents_are_found_by_word_state_and_amount(acme):
    invoice(acme, "Ångström AB", "1500.50 SEK")
    acme.anna.rejects(invoice(acme, "Other AB"))
    search = Visitor(acme.anna).open("/documents")

    def found(**fields):
        return [text.partition(" ,")[0] for text in search.press("Search", fields).texts("//ul[@class='items']//a")]

    assert found() == ["Other AB", "Ångström AB"]
    assert found(q="angst") == found(minimumAmount="1,500.50") == ["Ångström AB"]
    assert found(state="REJECTED") == ["Other AB"]
    assert search.press("Search", minimumAmount="1,5").tree.xpath("//input[@aria-invalid]/@value") == ["1,5"]
    assert "No documents yet" in Visitor(acme.olle).open("/documents").text


def test_an_erased_document_keeps_its_page_and_loses_its_words(acme):
    document = invoice(acme, "Forgotten AB", files=[("secret.txt", b"Secret.")])
    acme.anna.rejects(document, comment="Private matter.", disposition="FINAL")
    erase(acme, document)
    audrey = Visitor(acme.audrey)

    shown, listing = audrey.open(document.path), audrey.open("/documents")

    assert "The content was erased on" in shown.text
    assert not any(word in shown.html + listing.html for word in ("Forgotten", "secret.txt", "Private matter"))
