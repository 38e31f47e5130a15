import random
from itertools import combinations

import pytest

from app.compiler.rules.staffing import Demand, first_unstaffable
from tests.support.compiling import Desk, line
from tests.support.policies import claim_of, invoice_of, member, owner, role, step, template

INVOICE = invoice_of("100 SEK")
FINANCE = role("finance-approver")
FRESH = {"denyPriorApprover": True}


def test_the_submitter_and_the_employee_are_barred_unless_the_step_says_otherwise():
    def desk(**more):
        return Desk(template(step("s", role("reviewer"), **more), types=["EXPENSE_CLAIM"]))

    claim = claim_of("1 SEK", employee="fia")
    (planned,) = desk().compiles(claim, by="anna").steps
    assert {(each.member_ref, each.reason) for each in planned.dropped} == {
        ("anna", "INTERESTED_PARTY"),
        ("fia", "INTERESTED_PARTY"),
    }
    assert {"anna", "fia"} <= set(desk(separation={"denySubmitter": False}).asks(claim, by="anna")["s"])


def test_a_coder_is_barred_only_where_the_step_says_so():
    desk = Desk(template(step("open", FINANCE), step("strict", FINANCE, separation={"denyPriorCoder": True})))
    assert desk.asks(INVOICE, coders=["fia"]) == {"open": ["fia", "filip"], "strict": ["filip"]}


def test_someone_certain_to_approve_earlier_makes_way_for_the_fallback():
    later = step("later", member("anna", fallbacks=[member("carl")]), separation=FRESH)
    desk = Desk(template(step("first", owner()), step("between", "bo"), later))
    assert desk.asks(INVOICE)["later"] == ["carl"]
    assert desk.compiles(INVOICE).steps[2].dropped[0].reason == "PRIOR_APPROVER"


def test_every_owner_of_a_split_document_is_certain_to_approve():
    desk = Desk(template(step("first", owner()), step("later", "carl", separation=FRESH)))
    refusal = desk.refuses(invoice_of("2 SEK", lines=[line("1"), line("1", "cc-420")]))
    assert "carl approves an earlier step" in refusal.detail


def test_two_people_can_staff_two_distinct_steps_but_not_three():
    steps = [step(key, FINANCE, separation=FRESH) for key in ("one", "two", "three")]
    assert Desk(template(*steps[:2])).asks(INVOICE) == {"one": ["fia", "filip"], "two": ["fia", "filip"]}
    refusal = Desk(template(*steps)).refuses(INVOICE)
    assert (refusal.code, refusal.facts["stepKey"]) == ("no-eligible-approver", "three")


def by_brute_force(demands):
    approvers = {frozenset()}
    for index, demand in enumerate(demands):
        teams = [demand.essential | set(picked) for picked in combinations(demand.pool, demand.needed)]
        approvers = {before | team for before in approvers for team in teams if not (demand.fresh and before & team)}
        if not approvers:
            return index
    return None


@pytest.mark.parametrize("seed", range(4))
def test_staffing_agrees_with_trying_every_choice_of_people(seed):
    chance, answers = random.Random(seed), set()
    for _ in range(750):
        people, demands = range(chance.randint(2, 8)), []
        for _ in range(chance.randint(1, 6)):
            pool = frozenset(chance.sample(people, chance.randint(1, len(people))))
            essential = frozenset(person for person in people if chance.random() < 0.08)
            demands.append(Demand(essential, pool, chance.choice([0, 1, 1, 1, 2, 3]), chance.random() < 0.6))
        expected = by_brute_force(demands)
        assert first_unstaffable(demands) == expected, demands
        answers.add(expected)
    assert answers == {None, 0, 1, 2, 3, 4, 5}


def test_staffing_counts_a_large_group_without_trying_its_members():
    everyone = frozenset(range(49))
    assert first_unstaffable([Demand(frozenset(), everyone, 1, True)] * 50) == 49
