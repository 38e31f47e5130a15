import json

import pytest

from app.analysis.service import backtest
from app.formats.structured import write_yaml
from app.workers.supervisor import Workers
from tests.support.company import ok
from tests.support.policies import above, invoice_of, member, money, role, standard_template, step, template
from tests.web.support import Visitor

KEY = "supplier-invoice-standard"
FIRST, SECOND = (f"/policy/templates/{KEY}/{number}" for number in (1, 2))


def with_cecilia():
    changed = standard_template()
    changed["steps"].append(step("board", "cecilia", includeWhen=above("20000.00 SEK")))
    return changed


def stored(company, number):
    return ok(company.paula.get(f"/templates/{KEY}/versions/{number}"))


def test_a_version_reads_as_rules_and_steps_in_both_languages(acme):
    english, swedish = (Visitor(acme.audrey, language=code).open(FIRST).text for code in ("en", "sv"))

    for said in (
        "Legal entity is Acme AB",
        "The cost centre's owner",
        "Amount is above 10,000.00 SEK",
        "Due 3 days before the document's due date",
        "Holders of the role finance-approver, up to 50,000.00 SEK",
    ):
        assert said in english
    assert "Belopp är över 10 000,00 SEK" in swedish


def test_nested_conditions_keep_their_meaning(company):
    flagged = {"field": "flags", "operator": "NOT_IN", "value": ["SPLIT_PURCHASE", "ORDER_MISMATCH"]}
    on_line = {"anyLine": {"field": "projectRef", "operator": "EXISTS", "value": False}}
    late = {"field": "dueDate", "operator": "GTE", "value": "2027-01-01"}
    company.drafts_template(template(step("a", "anna"), matching={"any": [{"all": [flagged, late]}, {"not": on_line}]}))

    shown = Visitor(company.paula).open("/policy/templates/policy/1")

    assert shown.texts("//li[starts-with(., 'At least one of')]/ul/li") == [
        "All of these hold: Flags do not include Possibly split or Differs from the order "
        "Due date is on or after 2027-01-01",
        "This does not hold: On at least one line: Project: missing",
    ]


def test_faults_are_placed_by_line_and_the_text_is_kept(company):
    editor = Visitor(company.paula).open("/policy/new")
    source = "# Mine\n" + write_yaml(template(step("a", "anna", mode="ANYONE"), colour="red"))
    lines = source.splitlines()

    refused = editor.press("Save and check", definition=source, changeNote="First.")

    assert refused.status == 422
    assert refused.tree.xpath("//a/@data-line") == [
        str(lines.index(line) + 1) for line in ("    mode: ANYONE", "colour: red")
    ]
    assert refused.filled("Save and check")[2]["definition"] == [source]
    assert refused.filled("Save and check")[2]["changeNote"] == ["First."]
    assert editor.press("Save and check", definition="a: 1\nb: [", changeNote="x").tree.xpath("//a/@data-line")
    assert "one object" in editor.press("Save and check", definition="- 1", changeNote="x").alert
    assert company.rows("workflow_templates") == []


def test_a_new_template_cannot_slip_in_as_a_version_of_another(acme):
    editor = Visitor(acme.paula).open("/policy/new")

    assert (
        "already a template"
        in editor.press("Save and check", definition=json.dumps(with_cecilia()), changeNote="x").alert
    )
    assert editor.press("Save and check", changeNote="As it starts.").notice == "Draft 1 is saved."
    other = json.dumps(with_cecilia() | {"templateKey": "my-template"})
    assert editor.visitor.open(f"{FIRST}/edit").press("Save and check", definition=other, changeNote="x").status == 422


def test_a_finding_s_example_is_one_tap_from_its_simulation(acme):
    editor = Visitor(acme.paula).open(f"{FIRST}/edit", format="json")
    saved = editor.press("Save and check", changeNote="The same again.")
    editor.press("Save and check", changeNote="The same again.")

    simulated = saved.follow("Simulate the example")

    assert saved.filled("Save and check")[2]["definition"][0].startswith("{")
    assert len(acme.rows("workflow_template_versions")) == 2
    assert simulated.path == f"{SECOND}/simulate"
    assert "It would be refused" in simulated.text
    outcome = "//*[@id='outcome']"
    assert simulated.press("Simulate").texts(outcome) == simulated.texts(outcome)


def test_a_stale_editor_keeps_its_text_and_shows_what_it_would_replace(acme):
    draft = acme.drafts_template(standard_template())
    editor = Visitor(acme.paula).open(f"{SECOND}/edit")
    theirs = {"definition": standard_template() | {"displayName": "Petra's"}, "changeNote": "Hers."}
    ok(acme.petra.put(f"/templates/{KEY}/versions/2", theirs, etag=draft["etag"]))
    mine = write_yaml(with_cecilia())

    # A refusal for another reason must not hand out the new tag.
    stale = editor.press("Save and check", definition="a: [").press("Save and check", definition=mine)

    assert stale.status == 412
    assert "displayName: Petra's" in stale.texts("//pre")[0]
    assert stale.press("Save and check").notice
    assert stored(acme, 2)["definition"] == with_cecilia()


def test_a_draft_published_meanwhile_offers_the_text_as_the_next_one(acme):
    draft = acme.drafts_template(standard_template())
    editor = Visitor(acme.paula).open(f"{SECOND}/edit")
    ok(acme.tries_to_publish(draft))

    refused = editor.press("Save and check", definition=write_yaml(with_cecilia()))

    assert refused.status == 409
    assert refused.press("Save and check").notice == "Draft 3 is saved."
    assert stored(acme, 3)["definition"] == with_cecilia()


def test_a_simulation_says_who_and_why_and_which_rules_failed(acme):
    acme.publishes(template(step("big", "cecilia"), key="large", matching={"priority": 300, **above("90000.00 SEK")}))
    acme.publishes(
        template(
            step("any", role("finance-approver"), member("anna", required=False)),
            key="mid",
            matching={"priority": 250, **above("5.00 SEK")},
        )
    )
    form = Visitor(acme.paula).open("/policy/simulate")
    typed = {"content.grossAmount": "1,500.00", "content.legalEntityRef": "entity-se", "content.currency": "SEK"}

    shown = form.press("Simulate", typed, submitterRef="anna")

    assert "Fia Holds the role finance-approver" in shown.texts("//*[@id='outcome']")[0]
    assert "Not asked: Anna is a party to the document." in shown.text
    assert "Does not match large Priority 300 grossAmount 1500.00 SEK is not greater than 90000.00 SEK" in shown.text
    assert "Chosen mid" in shown.text
    for wrong in ({"content.grossAmount": "much"}, {"more": "a: ["}, {"more": "7"}, {"at": "2027-02-30"}):
        refused = form.press("Simulate", typed | wrong)
        assert (refused.status, refused.tree.xpath("//*[@aria-invalid]/@name")) == (422, list(wrong))


def test_the_difference_is_against_the_live_version_or_the_one_it_replaced(acme):
    changed = with_cecilia()
    changed["steps"][2]["assignees"][0]["maximumAmount"] = money("75000.00 SEK")
    draft = acme.drafts_template(changed)
    before = Visitor(acme.audrey).open(f"{SECOND}/difference")
    ok(acme.tries_to_publish(draft))

    for shown in (before, Visitor(acme.audrey).open(f"{SECOND}/difference")):
        assert "2 differences" in shown.text
        assert "Version 1 50000.00 Version 2 75000.00 Added Step board" in shown.text


def test_a_back_test_shows_its_progress_and_then_what_would_differ(acme):
    for amount in ("100.00 SEK", "30000.00 SEK"):
        acme.erp.submits(invoice_of(amount, displayRef=f"SECRET-{amount[:3]}"))
    acme.drafts_template(with_cecilia())
    form = Visitor(acme.paula).open(f"{SECOND}/backtest")

    assert form.press("Start the back-test", first="2027-02-02", last="2027-01-01").status == 422
    running = form.press("Start the back-test")
    assert running.tree.xpath("//progress")
    assert running.tree.xpath("//*[@hx-trigger]")
    with acme.deployment.database("worker") as db:
        Workers(db, kafka=None, handlers={backtest.KIND: backtest.run_slice}).drain()
    done = running.follow("Refresh")

    assert "Compared 2 Routed differently 1 Unchanged 1" in done.text
    assert "Not yours to see Steps added" in done.text
    assert "Board: Cecilia" in done.text
    assert "SECRET" not in done.html
    assert not done.tree.xpath("//*[@hx-trigger]")
    assert Visitor(acme.petra).open(running.path).status == 404
    assert "was stopped" in form.visitor.open(form.path).press("Start the back-test").press("Stop").text


def test_publishing_takes_a_second_person_and_heeds_a_review(acme):
    acme.changes("paula", roles=["policy-editor", "policy-publisher"])
    acme.drafts_template(with_cecilia())
    own, page = (Visitor(person).open(f"{SECOND}/release") for person in (acme.paula, acme.petra))
    assert own.buttons == ["Discard"]
    assert "someone else has to review and publish it" in own.text

    assert page.press("Ask for changes").status == 422
    held_up = page.press("Ask for changes", comment="Why Cecilia?")
    assert "Publish version 2" not in held_up.buttons
    assert page.press("Publish version 2").status == 409
    approved = held_up.press("Approve the draft")
    assert approved.press("Publish version 2", reach="some").status == 422
    partly = approved.press("Publish version 2", {"legalEntityRefs[]": "entity-de"}, reach="some")
    assert stored(acme, 2)["liveForLegalEntityRefs"] == ["entity-de"]

    assert partly.press("Publish version 2").notice == "Version 2 is live."
    assert (stored(acme, 1)["status"], stored(acme, 2)["liveEverywhere"]) == ("RETIRED", True)


def test_rolling_back_and_retiring(acme):
    acme.publishes(with_cecilia())

    again = Visitor(acme.petra).open(f"{FIRST}/release").press("Roll back to version 1", reason="Too slow.")

    assert (stored(acme, 3)["definition"], stored(acme, 3)["changeNote"]) == (standard_template(), "Too slow.")
    assert "What the analysis finds without it" in again.text
    assert "No template covers SUPPLIER_INVOICE" in again.text
    assert again.press("Retire", reason="Moved on.").notice == "Version 3 is retired."
    assert acme.erp.tries_to_submit(invoice_of("1.00 SEK")).status_code == 422


def test_readers_read_and_only_the_policy_roles_try_or_change(acme):
    auditor = Visitor(acme.audrey)

    assert auditor.open(f"{FIRST}/release").buttons == Visitor(acme.paula).open(f"{FIRST}/release").buttons == []
    assert auditor.open(FIRST).texts("//nav[@class='tabs']/a") == ["Overview", "Difference", "Publication"]
    for path in ("/policy/new", "/policy/findings", "/policy/simulate", f"{FIRST}/edit", f"{FIRST}/backtest"):
        assert auditor.open(path).status == 403
    assert Visitor(acme.wanda).open("/policy").status == 403
    for path in ("none/1", f"{KEY}/2", f"{KEY}/0", f"{KEY}/{'9' * 30}", f"{KEY}/1/difference?against=x"):
        assert auditor.open(f"/policy/templates/{path}").status == 404


@pytest.mark.parametrize("example", ["[", "7", "{}", '{"documentType":"NONE","content":{},"submitterRef":"sam"}'])
def test_a_mangled_example_is_refused(company, example):
    assert Visitor(company.paula).open("/policy/simulate", example=example).status == 422
