import html
import re

from tests.support.company import ok
from tests.support.lifecycle import asks, delegates, on_investigation
from tests.support.policies import payslip_of
from tests.web.scenes import invoice, payslip_policy, two_steps
from tests.web.support import Visitor


def listed(shown):
    return [text.partition(" ,")[0] for text in shown.texts("//ul[@class='items']//a")]


def refreshed(shown):
    address = html.unescape(re.search(r'hx-get="([^"]*)"', shown.html)[1])
    return shown.visitor.request("GET", address, headers={"HX-Request": "true"})


def test_items_come_most_urgent_first_and_say_who_what_how_much_by_when_and_why(company, clock):
    acme = two_steps(company)
    invoice(acme, "Later AB", "18750.50 SEK", displayRef="F-7", orderMismatch=True)
    invoice(acme, "Carls AB", costCenterRef="cc-420", dueDate="2098-01-10")
    invoice(acme, "Credit AB", "-40.00 SEK", dueDate="2097-01-10")
    ok(delegates(acme.carl, acme.anna), 201)
    anna = Visitor(acme.anna)

    inbox = anna.open("/inbox")

    assert listed(inbox) == ["Credit AB", "Carls AB", "Later AB"]
    credit, delegated, later = inbox.texts("//ul[@class='items']/li")
    assert later == (
        "Later AB , F-7 18,750.50 SEK Supplier invoice F-7 · from Sam Confirm the purchase · You own IT (cc-410) "
        "By 28 Jan 2099 Differs from the order"
    )
    assert "You stand in for Carl" in delegated
    assert "-40.00 SEK" in credit
    assert listed(inbox.press("Show", source="delegated")) == ["Carls AB"]
    assert "Nothing matches" in inbox.press("Show", overdue="1").text
    swedish = inbox.press("Svenska").text
    assert "18 750,50 SEK Leverantörsfaktura F-7 · från Sam Sakattest · Du ansvarar för IT (cc-410)" in swedish
    assert "Senast 28 jan. 2099" in swedish


def test_a_full_inbox_is_paged_counted_honestly_and_under_100_kb_with_all_it_loads(company, monkeypatch):
    acme = two_steps(company)
    for number in range(27):
        invoice(acme, f"Supplier with an ordinary long name {number:02} AB", dueDate=f"2099-01-{number + 2:02}")
    anna = Visitor(acme.anna)

    first = anna.open("/inbox")

    assert "To decide (27)" in first.text
    assert [name[-5:-3] for name in listed(first) + listed(first.follow("Next page"))] == [f"{n:02}" for n in range(27)]
    assets = set(first.tree.xpath("//script/@src | //link/@href | //img/@src"))
    assert len(first.response.content) + sum(len(anna.open(each).response.content) for each in assets) < 100_000
    monkeypatch.setattr("app.web.pages.inbox.inbox.COUNTED", 10)
    assert "To decide (10+)" in anna.open("/inbox").text


def test_a_refresh_sends_the_list_only_if_it_has_changed_and_only_then_counts_as_a_reading(company, clock):
    clock.freeze()
    payslip_policy(company)
    company.pia.submits(payslip_of("31000.00 SEK"))
    inbox = Visitor(company.hanna).open("/inbox")
    readings = len(company.rows("audit_events", "action = 'RESTRICTED_READ'"))
    assert readings

    assert refreshed(inbox).status == 204
    assert len(company.rows("audit_events", "action = 'RESTRICTED_READ'")) == readings

    company.pia.submits(payslip_of("29000.00 SEK", "carl"))
    changed = refreshed(inbox)
    assert "To decide (2)" in changed.text
    assert "seen=" not in " ".join(changed.tree.xpath("//a/@href"))
    assert refreshed(changed).status == 204


def test_questions_answers_and_blocked_tasks_each_have_their_place(company):
    acme = two_steps(company)
    asked = invoice(acme, "Asked AB")
    invoice(acme, "Blocked AB", costCenterRef="cc-420")
    ok(asks(acme.anna, asked, acme.olle), 201)
    acme.syncs(costCenters=[{"ref": "cc-420", "ownerRef": "bo"}])
    anna = Visitor(acme.anna)

    assert "Is line 3 for P-18? Question from Anna" in Visitor(acme.olle).open("/inbox").text
    assert "Waiting for Olle" in anna.open("/inbox").follow("Paused (1)").text
    ok(on_investigation(acme.olle, asked, "response", response="Yes."))
    assert "Yes. Answer from Olle" in anna.open("/inbox").text

    blocked = Visitor(acme.carl).open("/inbox").follow("Blocked (1)")
    assert "is no longer yours" in blocked.text
    document = blocked.follow("Blocked AB")
    assert not {"Approve", "Reject the document"} & set(document.buttons)
    assert document.follow("Hand over").status == 200


def chosen(visitor):
    choice = visitor.open("/inbox").follow("Approve several")
    return choice, choice.press("Review the selection", _task=choice.tree.xpath("//input[@name='_task']/@value"))


def test_bulk_approval_shows_a_summary_first_and_a_double_tap_decides_once(company):
    acme = two_steps(company)
    small = [invoice(acme, "One AB"), invoice(acme, "Two AB", "100.25 SEK")]
    others = [invoice(acme, "Large AB", "5000.01 SEK"), invoice(acme, "Flagged AB", orderMismatch=True)]

    choice, summary = chosen(Visitor(acme.anna))

    assert "2 other tasks have to be opened" in choice.text
    assert "Choose from 1 to 100" in choice.press("Review the selection").alert
    assert "In all 1,350.25 SEK" in summary.text
    assert [each.waiting_for for each in small] == [["anna"]] * 2
    assert [summary.press("Approve 2 documents").notice for _ in range(2)] == ["Approved 2 documents."] * 2
    assert [each.waiting_for for each in small + others] == [["fia", "filip"]] * 2 + [["anna"]] * 2
    assert len(acme.rows("workflow_decisions")) == 2


def test_bulk_approval_leaves_out_what_changed_and_asks_for_a_comment_that_the_step_needs(company):
    acme = two_steps(company, first={"requireComment": True})
    fine, changed = invoice(acme, "Fine AB"), invoice(acme, "Changed AB")
    _, summary = chosen(Visitor(acme.anna))
    ok(asks(acme.anna, changed, acme.sam), 201)

    outcome = summary.press("Approve 2 documents", comment="All delivered.")

    assert summary.tree.xpath("//textarea[@name='comment'][@required]")
    assert "Approved: 1 of 2." in outcome.text
    assert re.search("Changed AB, F-[0-9]+ The review is paused", outcome.text)
    assert (fine.waiting_for, changed.state) == (["fia", "filip"], "PAUSED")
