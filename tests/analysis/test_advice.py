"""Findings about rules, steps and names that do less than they seem to."""

from tests.analysis.desk import Analysed
from tests.support.compiling import when
from tests.support.policies import above, group, owner, role, step, template

FINANCE = step("finance", role("finance-approver"))
FRESH = {"denyPriorApprover": True}


def test_a_rule_that_another_always_outranks_is_shadowed():
    large = template(FINANCE, key="large", matching={"priority": 1, **above("5000 SEK")})
    wide = template(FINANCE, key="wide", matching={"priority": 2, **above("1000 SEK")})
    analysed = Analysed(large, wide)

    shadowed = analysed.one("shadowed-rule")

    assert shadowed.template_key == "large"
    assert [(rule.template_key, rule.matched) for rule in analysed.outcome(shadowed).rules] == [
        ("wide", True),
        ("large", True),
    ]


def test_a_rule_that_decides_for_one_of_its_types_is_not_shadowed():
    both = template(FINANCE, key="both", types=["SUPPLIER_INVOICE", "RECEIPT"], priority=1)

    assert Analysed(both, template(FINANCE)).all("shadowed-rule") == []


def test_rules_that_cannot_match_are_reported():
    impossible = {"key": "impossible", "all": [above("10 SEK"), when("grossAmount", "LT", "5", "SEK")]}
    rules = [impossible, {"key": "old", "effectiveUntil": "2020-01-01T00:00:00Z"}, {"key": "rest"}]

    found = Analysed(template(FINANCE, rules=rules), template(FINANCE, key="spare", rules=[]))

    assert [(f.severity, f.message) for f in found.all("rule-never-matches")] == [
        ("warning", "The rule impossible matches no document."),
        ("info", "The rule old has expired."),
    ]
    assert found.one("unused-template").template_key == "spare"


def test_a_step_above_the_amounts_that_its_template_matches_gates_nothing():
    board = step("board", "cecilia", "bo", includeWhen=above("9000 SEK"))
    small = template(FINANCE, board, matching=when("grossAmount", "LTE", "5000", "SEK"))

    assert Analysed(small).one("step-never-applies").step_key == "board"


def test_a_step_that_asks_the_same_person_again_gates_nothing():
    assert Analysed(template(step("first", owner()), step("again", owner()))).one("redundant-step").step_key == "again"
    assert Analysed(template(FINANCE, FINANCE | {"key": "again"})).all("redundant-step") == []


def test_two_steps_that_one_person_can_finish_are_reported_until_the_second_needs_a_new_person():
    steps = step("owner", owner()), step("budget", group("budget-owners"), "cecilia")
    analysed = Analysed(template(*steps))

    alone = analysed.one("one-person-route", "warning")

    assert alone.message.startswith("bo can approve every step")
    assert alone.example.content["costCenterRef"] == "cc-400"
    assert Analysed(template(steps[0], steps[1] | {"separation": FRESH})).all("one-person-route") == []


def test_approving_ones_own_document_alone_is_reported():
    found = Analysed(template(FINANCE | {"separation": {"denySubmitter": False}})).one("self-approval")

    assert found.message.startswith(found.example.submitter_ref)


def test_a_step_hangs_on_the_only_holder_of_its_role():
    payroll = template(step("payroll", role("payroll-approver")), FINANCE)

    found = Analysed(payroll).one("depends-on-one-person")

    assert (found.step_key, "hangs on hanna" in found.message) == ("payroll", True)


def test_a_run_strands_if_the_only_later_approver_may_take_an_earlier_step():
    analysed = Analysed(template(FINANCE, step("final", "fia", separation=FRESH)))

    found = analysed.one("run-can-strand")

    assert (found.step_key, "if fia approves finance" in found.message) == ("final", True)
    assert analysed.outcome(found).snapshot is not None
    assert Analysed(template(FINANCE, FINANCE | {"key": "again", "separation": FRESH})).all("run-can-strand") == []


def test_names_that_the_directory_lacks_are_reported_with_the_nearest():
    misspelt = template(
        step("one", role("finance-aprover", fallbacks=[group("budget-ownrs")]), "anan"),
        matching=when("legalEntityRef", "IN", ["entity-se", "entity-fi"]),
    )

    assert [finding.message for finding in Analysed(misspelt).all("unknown-name")] == [
        "Nobody holds the role 'finance-aprover'. Did you mean 'finance-approver'?",
        "Nobody is in the group 'budget-ownrs'. Did you mean 'budget-owners'?",
        "There is no member 'anan'. Did you mean 'anna'?",
        "There is no legal entity 'entity-fi'. Did you mean 'entity-se'?",
    ]


def test_analysis_of_one_template_leaves_out_the_faults_of_others_but_not_a_tie_with_them():
    mine, rival = template(FINANCE, key="mine"), template(FINANCE, key="a-rival")
    broken = template(step("nobody", "olle"), key="broken", types=["RECEIPT"])

    found = Analysed(mine, rival, broken, only=["mine"]).findings

    assert [(finding.code, finding.template_key) for finding in found] == [("rule-tie", "mine")]
