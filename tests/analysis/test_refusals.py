"""Findings that predict a refusal."""

from dataclasses import replace

import pytest

from app.analysis.rules import logic
from app.policy.model.document_type import DocumentType, TypeDefinition
from tests.analysis.desk import Analysed
from tests.support.compiling import grant, rate, reviewers, when
from tests.support.policies import above, group, member, money, owner, role, step, template

NOBODY = "no-eligible-approver"
FINANCE = step("finance", role("finance-approver"))
FRESH = {"denyPriorApprover": True}
CAP = {"code": "too-large", "message": "Ask the board.", "require": when("grossAmount", "LTE", "50000", "SEK")}


def matching(key, *tests, priority=100, steps=(FINANCE,), **more):
    return template(*steps, key=key, matching={"priority": priority, "all": list(tests)}, **more)


def test_a_sound_policy_has_no_error():
    sound = template(
        step("owner", owner(fallbacks=[role("finance-approver")])),
        step("finance", role("finance-approver", maximumAmount=money("50000 SEK"))),
        step("project", member("carl", fallbacks=[member("cecilia")]), includeWhen=when("projectRef", "EQ", "atlas")),
        preconditions=[CAP, {"code": "project", "message": "Name it.", "require": when("projectRef", "EXISTS")}],
    )

    analysed = Analysed(sound)

    assert analysed.all(severity="error") == analysed.all("missing-fact") == analysed.all("analysis-incomplete") == []


def test_a_type_without_a_template_is_no_error():
    found = [finding for finding in Analysed(template(FINANCE)).findings if finding.code == "no-matching-rule"]

    assert {finding.severity for finding in found} == {"info"}
    assert "PAYSLIP" in {finding.example.document_type for finding in found}


def test_the_one_amount_between_two_rules_is_found():
    low, high = when("grossAmount", "LT", "1000", "SEK"), above("1000 SEK")
    analysed = Analysed(matching("low", low), matching("high", high))

    hole = analysed.one("no-matching-rule", "error")

    assert "exactly 1000 SEK" in hole.message
    assert (hole.example.content["grossAmount"], hole.example.content["currency"]) == ("1000.00", "SEK")


def test_thresholds_in_two_currencies_leave_a_gap_or_an_overlap_as_the_rate_moves():
    both = matching("low", when("grossAmount", "LTE", "1100", "SEK")), matching("high", above("100 EUR"))

    def codes(price):
        return [f.code for f in Analysed(*both, exchangeRates=[rate("EUR/SEK", price)]).all(severity="error")]

    assert [codes("10.9"), codes("11"), codes("11.1")] == [["rule-tie"], [], ["no-matching-rule"]]


def test_a_fallback_closes_every_hole():
    analysed = Analysed(matching("high", above("5 SEK")), fallbacks={"SUPPLIER_INVOICE": "high"})

    assert analysed.all("no-matching-rule") == []


def test_a_rule_that_will_expire_leaves_a_hole_from_then():
    ending = template(FINANCE, matching={"effectiveUntil": "2027-06-01T00:00:00Z"})

    hole = Analysed(ending).one("no-matching-rule", "warning")

    assert hole.example.to_json()["at"].startswith("2027-06-01T00:00:00")


def test_a_tie_that_takes_two_different_lines_is_found():
    first, second = ({"anyLine": when("accountRef", "EQ", account)} for account in ("1210", "6540"))
    analysed = Analysed(matching("assets", first), matching("services", second), matching("rest", priority=1))

    tie = analysed.one("rule-tie", "error")

    assert {"1210", "6540"} <= {line.get("accountRef") for line in tie.example.content["lines"]}
    assert analysed.outcome(tie).refusal.facts["templateKeys"] == ["assets", "services"]


def test_a_proposal_is_worth_at_least_its_lines():
    large, medium = ({"anyLine": when("amount", "EQ", value, "SEK")} for value in ("700", "400"))

    def found(ceiling):
        rule = matching(
            "p",
            large,
            medium,
            when("grossAmount", "LTE", ceiling, "SEK"),
            steps=[step("nobody", "olle")],
            types=["PAYMENT_PROPOSAL"],
        )
        return {finding.code for finding in Analysed(rule).all()} - {"no-matching-rule"}

    assert (found("1100"), found("1099")) == ({NOBODY}, set())


def test_a_rollout_is_analysed_for_its_legal_entities_only():
    def roll_out(policy):
        return replace(policy, live={"policy": {"entity-se": policy.live["policy"][None]}})

    hole = Analysed(template(FINANCE), change=roll_out).one("no-matching-rule", "warning")

    assert hole.example.content["legalEntityRef"] == "entity-de"


def test_cost_centres_without_an_owner_are_one_finding():
    centers = [{"ref": f"cc-9{n:02}", "name": "Orphan"} for n in range(20)]
    owned = [{"ref": f"cc-8{n:02}", "name": "Owned", "ownerRef": "bo"} for n in range(30)]
    open_to_owners = step("owner", owner(), separation={"denySubmitter": False})

    found = Analysed(template(open_to_owners), costCenters=centers + owned).one(NOBODY)

    assert "cost centre cc-490, cc-900" in found.message
    assert "and 13 more" in found.message


def test_a_later_step_that_fails_only_below_an_earlier_limit_is_found_too():
    wide, narrow = (role("finance-approver", maximumAmount=money(f"{limit} SEK")) for limit in (50000, 30000))

    found = Analysed(template(step("wide", wide), step("narrow", narrow))).all(NOBODY, "error")

    assert [(f.step_key, f.example.content["grossAmount"]) for f in found] == [
        ("wide", "4545.46"),
        ("narrow", "2727.28"),
    ]


def test_a_lookup_row_that_names_someone_unfit_is_found():
    rows = [{"match": ["atlas"], "assignee": member("olle")}]
    lookups = {"leads": {"by": ["projectRef"], "rows": rows, "default": {"assignee": role("finance-approver")}}}

    found = Analysed(template(step("lead", {"selector": "LOOKUP", "lookup": "leads"}), lookups=lookups))

    assert "with projectRef atlas" in found.one(NOBODY, "error").message


def test_a_quorum_is_short_when_one_of_its_people_submits():
    found = Analysed(template(step("both", role("finance-approver"), mode="QUORUM", quorum=2))).one(NOBODY, "error")

    assert found.example.submitter_ref in ("fia", "filip")


def test_a_step_that_only_two_parties_together_can_empty_is_a_warning():
    found = Analysed(template(FINANCE, types=["EXPENSE_CLAIM"])).one(NOBODY, "warning")

    assert {found.example.submitter_ref, found.example.content["employeeRef"][2:]} == {"fia", "filip"}


def test_a_split_that_no_single_grant_covers_is_found():
    grants = [
        grant(ref, "50000 SEK", name=f"{ref}-{center}", costCenterRef=center)
        for center in ("cc-410", "cc-420")
        for ref in ("fia", "filip")
    ]
    closed = [{"ref": "cc-490", "status": "ENDED"}]
    known = {"not": when("costCenterRefs", "EQ", "cc-400")}
    coded = [{"code": "coded", "message": "Code it.", "require": known}, CAP]
    policy = template(step("finance", role("finance-approver"), requireAuthority=True), preconditions=coded)

    analysed = Analysed(policy, authority=grants, costCenters=closed)

    (split,) = (finding for finding in analysed.all(NOBODY, "warning") if "is split" in finding.message)
    assert {line["costCenterRef"] for line in split.example.content["lines"]} == {"cc-410", "cc-420"}
    assert analysed.all(severity="error") == []


def test_three_steps_cannot_share_two_people():
    steps = [step(key, role("finance-approver"), separation=FRESH | {"denySubmitter": False}) for key in "abc"]

    found = Analysed(template(*steps)).one(NOBODY, "error")

    assert (found.step_key, "too few different people" in found.message) == ("c", True)


def test_a_fact_that_only_another_template_tests_does_not_soften_an_error():
    capped = step("finance", role("finance-approver", maximumAmount=money("50000 SEK")))
    projects = matching("projects", when("projectRef", "NE", "none"), priority=200)

    assert Analysed(matching("rest", steps=[capped]), projects).one(NOBODY, "error").template_key == "rest"


def test_a_template_that_starts_next_year_has_errors_today():
    coming = template(
        step("nobody", "olle"), key="coming", matching={"priority": 900, "effectiveFrom": "2027-01-01T00:00:00Z"}
    )

    assert Analysed(template(FINANCE), coming).one(NOBODY, "error").template_key == "coming"


@pytest.mark.parametrize(
    ("code", "severity", "definition"),
    [
        ("ambiguous-approver", "error", template(step("one", role("finance-approver"), mode="SEQUENTIAL_ONE"))),
        ("no-applicable-step", "error", template(FINANCE | {"includeWhen": above("100 SEK")})),
        (
            "missing-fact",
            "warning",
            template(FINANCE, step("x", "bo", "carl", includeWhen=when("dueDate", "LT", "2027-01-01"))),
        ),
        (
            "missing-fact",
            "error",
            template(
                FINANCE,
                lookups={"ledgers": {"by": ["legalEntityRef"], "rows": [{"match": ["entity-se"], "value": "L1"}]}},
                outcomeAttributes={"ledger": {"lookup": "ledgers"}},
            ),
        ),
        (
            "no-applicable-step",
            "warning",
            template(autoApprove={"maximumAmount": money("50000 SEK")}, preconditions=[CAP]),
        ),
        ("too-many-tasks", "error", template(step("crowd", group("crowd")))),
    ],
)
def test_other_refusals_are_predicted(code, severity, definition):
    analysed = Analysed(definition, members=reviewers(501 if code == "too-many-tasks" else 0, "crowd"))

    assert analysed.outcome(analysed.one(code, severity)).refusal.code == code


def test_a_legal_entity_whose_currency_has_no_rate_is_reported_and_the_rest_still_analysed():
    capped = step("finance", role("finance-approver", maximumAmount=money("50000 SEK")))

    analysed = Analysed(template(capped), exchangeRates=[])

    assert analysed.one("no-exchange-rate").example.content["currency"] == "EUR"
    assert analysed.one(NOBODY, "error").example.content["grossAmount"] == "50000.01"
    assert analysed.all("analysis-incomplete") == []


@pytest.mark.parametrize("budget", ["MAXIMUM_CLAIMS", "MAXIMUM_EFFORT"])
def test_a_search_that_runs_out_of_budget_says_so_and_calls_nothing_idle(monkeypatch, budget):
    monkeypatch.setattr(logic, budget, 5)

    assert {finding.code for finding in Analysed(template(FINANCE)).findings} == {"analysis-incomplete"}


@pytest.mark.parametrize(("examples", "code"), [([], "analysis-incomplete"), (["PO-1234"], NOBODY)])
def test_an_attribute_that_cannot_be_invented_is_taken_from_its_examples_or_reported(examples, code):
    order = {"type": "string", "pattern": "^PO-[0-9]{4}$", "examples": examples}
    schema = {"type": "object", "required": ["order"], "properties": {"order": order}}
    kind = DocumentType("PURCHASE", 2, TypeDefinition(display_name="Purchase", attributes_schema=schema))

    def with_order(policy):
        return replace(policy, types={"PURCHASE": kind})

    found = Analysed(template(step("nobody", "olle"), types=["PURCHASE"]), change=with_order).findings

    assert {finding.code for finding in found} == {code}
    assert examples or "the attribute order" in found[0].message
