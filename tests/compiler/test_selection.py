from dataclasses import replace

import pytest

from tests.support.compiling import NOW, Desk, line, when
from tests.support.policies import above, claim_of, invoice_of, member, money, payslip_of, step, template

INVOICE = invoice_of("100 SEK")


def keyed(key, **more):
    return template(step("s", "anna"), key=key, **more)


def chosen(desk, body=INVOICE):
    selection = desk.compiles(body).selection
    return selection.template_key, selection.rule_key


def test_the_highest_matching_priority_wins_and_every_rule_is_explained():
    desk = Desk(
        keyed("low", priority=-5),
        keyed("also-low", priority=-5),
        keyed("high", priority=7),
        keyed("highest", matching={"priority": 9, **when("legalEntityRef", "EQ", "entity-de")}),
        keyed("receipts", priority=99, types=["RECEIPT"]),
    )
    assert chosen(desk) == ("high", "matching")
    assert [(rule.template_key, rule.matched) for rule in desk.explains(INVOICE)] == [
        ("highest", False),
        ("high", True),
        ("also-low", True),
        ("low", True),
    ]


def test_a_tie_between_templates_blocks_and_never_falls_back():
    desk = Desk(keyed("a"), keyed("b"), keyed("c"), keyed("spare", rules=[]), fallbacks={"SUPPLIER_INVOICE": "spare"})
    refusal = desk.refuses(INVOICE)
    assert (refusal.code, refusal.facts["templateKeys"]) == ("rule-tie", ["a", "b", "c"])
    assert refusal.detail.startswith("The templates a, b and c match with the same priority, 100.")


def test_within_a_template_priority_and_then_written_order_choose_the_rule():
    rules = [{"key": "z"}, {"key": "a"}, {"key": "large", "priority": 1, **above("500 SEK")}]
    desk = Desk(keyed("t", rules=rules))
    assert chosen(desk) == ("t", "z")
    assert chosen(desk, invoice_of("501 SEK")) == ("t", "large")


@pytest.mark.parametrize(("now", "rule"), [("2026-12-16T09:59:59.999Z", "old"), (NOW, "new")])
def test_server_time_and_not_the_documents_date_selects_a_dated_rule(now, rule):
    desk = Desk(
        keyed("old", rules=[{"key": "old", "effectiveUntil": NOW}]),
        keyed("new", rules=[{"key": "new", "effectiveFrom": "2026-12-16T11:00:00+01:00"}]),
        now=now,
    )
    assert chosen(desk, invoice_of("1 SEK", issueDate="2020-01-01")) == (rule, rule)


def test_with_no_match_the_selection_policy_blocks_or_falls_back():
    templates = keyed("large", matching=above("500 SEK")), keyed("spare", rules=[])
    assert Desk(*templates).refuses(INVOICE).code == "no-matching-rule"
    assert "No template is published for EXPENSE_CLAIM in entity-se" in Desk().refuses(claim_of("1 SEK")).detail

    desk = Desk(*templates, fallbacks={"SUPPLIER_INVOICE": "spare"})
    selection = desk.compiles(INVOICE).selection
    assert (selection.selection_mode, selection.template_key) == ("FALLBACK_TEMPLATE", "spare")
    assert selection.rule_version_id is None
    assert chosen(desk, invoice_of("501 SEK")) == ("large", "matching")


def test_a_template_that_fails_to_compile_never_falls_back():
    broken = template(step("s", "olle"), key="broken")
    desk = Desk(broken, keyed("spare", priority=1), fallbacks={"SUPPLIER_INVOICE": "spare"})
    refusal = desk.refuses(INVOICE)
    assert (refusal.code, refusal.facts) == ("no-eligible-approver", {"stepKey": "s", "templateKey": "broken"})


NEEDS_PROJECT = {
    "code": "needs-project",
    "message": "Name the project.",
    "labels": {"sv": "Ange projekt."},
    "when": when("costCenterRef", "EQ", "cc-410"),
    "require": when("projectRef", "IN", ["webshop"]),
}


def test_a_submission_is_refused_with_every_unmet_precondition():
    needs_date = {"code": "needs-date", "message": "Give the date.", "require": when("dueDate", "EXISTS")}
    refusal = Desk(keyed("t", preconditions=[NEEDS_PROJECT, needs_date])).refuses(INVOICE)
    assert (refusal.code, refusal.detail) == ("needs-project", "Name the project.")
    assert refusal.facts["labels"] == {"sv": "Ange projekt."}
    assert [error.code for error in refusal.errors] == ["needs-project", "needs-date"]


def test_only_a_false_when_switches_a_precondition_off():
    desk = Desk(keyed("t", preconditions=[NEEDS_PROJECT]))
    assert desk.asks(invoice_of("1 SEK", costCenterRef="cc-420"))
    assert desk.asks(invoice_of("1 SEK", projectRef="webshop"))
    assert desk.refuses(invoice_of("1 SEK", costCenterRef=None)).code == "needs-project"


def test_a_required_attachment_is_needed_to_submit():
    desk = Desk(keyed("t", requireAttachment=True))
    assert desk.refuses(INVOICE).code == "attachment-required"
    assert desk.asks(INVOICE, attachment_count=1)


BUYERS = {
    "by": ["supplierRef", "projectRef"],
    "rows": [
        {"match": ["nordkabel", "webshop"], "assignee": member("anna"), "value": "web"},
        {"match": ["nordkabel", None], "assignee": member("carl", maximumAmount=money("500 SEK")), "value": "cable"},
    ],
}
BY_LOOKUP = {"selector": "LOOKUP", "lookup": "buyers"}


def test_a_lookups_first_matching_row_gives_the_selector_and_the_value():
    lookups = {"buyers": BUYERS | {"default": {"assignee": member("bo"), "value": "other"}}}
    attributes = {"area": {"lookup": "buyers"}, "ledger": {"value": "AP"}}
    web_only = step("web", "fia", includeWhen=when("lookups.buyers", "EQ", "web"))
    desk = Desk(template(step("s", BY_LOOKUP), web_only, lookups=lookups, outcomeAttributes=attributes))

    assert desk.asks(invoice_of("1 SEK", projectRef="webshop")) == {"s": ["anna"], "web": ["fia"]}
    assert desk.asks(INVOICE) == {"s": ["carl"]}
    assert desk.asks(invoice_of("1 SEK", supplierRef="new")) == {"s": ["bo"]}
    assert desk.compiles(INVOICE).outcome_attributes == {"area": "cable", "ledger": "AP"}


@pytest.mark.parametrize(("outer", "limit"), [("200", "200"), ("900", "500")])
def test_a_lookups_own_limit_and_its_rows_both_apply(outer, limit):
    desk = Desk(template(step("s", BY_LOOKUP | {"maximumAmount": money(f"{outer} SEK")}), lookups={"buyers": BUYERS}))
    assert desk.asks(invoice_of(f"{limit} SEK")) == {"s": ["carl"]}
    assert f"above its limit of {limit} SEK" in desk.refuses(invoice_of(f"{limit}.01 SEK")).detail


@pytest.mark.parametrize(
    ("use", "code"),
    [
        (template(step("s", BY_LOOKUP)), "no-eligible-approver"),
        (template(step("s", "anna", includeWhen=when("lookups.buyers", "EQ", "web"))), "missing-fact"),
        (keyed("t", outcomeAttributes={"area": {"lookup": "buyers"}}), "missing-fact"),
        (keyed("t", matching=when("lookups.buyers", "NE", "web")), "no-matching-rule"),
    ],
)
def test_a_lookup_without_a_matching_row_is_never_passed_over(use, code):
    desk = Desk(use | {"lookups": {"buyers": BUYERS}})
    assert desk.refuses(invoice_of("1 SEK", supplierRef="new", lines=[line("1")])).code == code


def above_a_thousand(**more):
    return Desk(template(step("s", "anna", includeWhen=above("1000 SEK")), **more))


def test_a_plan_without_steps_is_refused_unless_it_is_under_the_templates_cap():
    assert above_a_thousand().refuses(INVOICE).code == "no-applicable-step"

    desk = above_a_thousand(autoApprove={"maximumAmount": money("500 SEK")})
    assert desk.compiles(invoice_of("500 SEK")).automatic
    assert not desk.compiles(invoice_of("1001 SEK")).automatic
    for amount in ("500.0001 SEK", "-501 SEK"):
        assert "above its cap for automatic approval, 500 SEK" in desk.refuses(invoice_of(amount)).detail
    assert "a flagged document" in desk.refuses(INVOICE, flags=("POSSIBLE_DUPLICATE",)).detail


def test_the_compiler_approves_no_payslip_by_itself_even_if_such_a_template_were_live():
    desk = Desk(template(autoApprove={"maximumAmount": money("500 SEK")}))
    (version,) = desk.policy.versions
    unchecked = replace(version, source_json=version.source_json | {"documentTypes": ["PAYSLIP"]})
    desk.policy = desk.policy.with_versions([unchecked])
    assert desk.refuses(payslip_of("1 SEK")).code == "no-applicable-step"
