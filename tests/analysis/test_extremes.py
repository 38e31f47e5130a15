"""Analysis runs whenever a template is saved, so nothing that the language allows may break it."""

import random
from dataclasses import replace
from itertools import product

import pytest

from app.analysis.rules.logic import Logic, Variable, World
from app.analysis.rules.search import Search
from app.policy.model.document_type import DocumentType, TypeDefinition
from tests.analysis.desk import Analysed
from tests.support.compiling import grant, rate, reviewers, when
from tests.support.policies import member, money, role, step, template

NOBODY = "no-eligible-approver"


@pytest.mark.parametrize(
    ("test", "can_hold"),
    [
        (when("grossAmount", "EQ", "999999999999999.9999", "SEK"), True),
        (when("grossAmount", "GT", "999999999999999.9999", "EUR"), False),
        ({"all": [when("grossAmount", "GT", "0"), when("grossAmount", "LT", "0.0001", "EUR")]}, True),
        ({"all": [when("payableAmount", "GT", "9", "SEK"), when("grossAmount", "LT", "9", "SEK")]}, False),
        (when("dueDate", "GTE", "2999-12-31"), True),
        (when("dueDate", "LT", "1900-01-01"), False),
        ({"all": [when("periodStart", "GT", "2027-01-02"), when("periodEnd", "LT", "2027-01-02")]}, False),
        (when("supplierRef", "NOT_IN", ["example", "example-2"]), True),
        (when("supplierName", "EQ", "{0} <b>'å'</b>"), True),
        ({"all": [when("payeeAccounts", "EQ", "se 1"), when("payeeAccounts", "NE", "SE1")]}, False),
        (when("currency", "NOT_IN", ["SEK", "EUR", "USD"]), True),
        (when("attributes.months", "LT", -1e300), False),
        ({"all": [when("attributes.months", "GT", 1), when("attributes.months", "LT", "1.001")]}, True),
        ({"all": [{"anyLine": when("accountRef", "EQ", str(account))} for account in range(8)]}, True),
    ],
)
def test_a_condition_at_the_edge_of_the_language_is_judged(test, can_hold):
    analysed = Analysed(template(step("nobody", "olle"), types=["PURCHASE"], matching=test))

    assert (bool(analysed.all(NOBODY)), bool(analysed.all("rule-never-matches"))) == (can_hold, not can_hold)
    assert analysed.all("analysis-incomplete") == []


def test_more_conditions_on_lines_than_there_are_lines_to_try_is_reported():
    test = {"all": [{"anyLine": when("accountRef", "EQ", str(account))} for account in range(9)]}

    codes = {finding.code for finding in Analysed(template(step("nobody", "olle"), matching=test)).all()}

    assert "analysis-incomplete" in codes
    assert "rule-never-matches" not in codes


def test_a_schema_that_asks_for_a_vast_value_is_reported():
    schema = {"type": "string"}
    for _ in range(12):
        schema = {"type": "array", "minItems": 100, "items": schema}
    schema = {"type": "object", "required": ["cube"], "properties": {"cube": schema, "never": False}}
    kind = DocumentType("PURCHASE", 2, TypeDefinition(display_name="Purchase", attributes_schema=schema))

    analysed = Analysed(
        template(step("a", "bo"), types=["PURCHASE"]), change=lambda p: replace(p, types={"PURCHASE": kind})
    )

    assert "the attribute cube" in analysed.findings[0].message


def test_the_highest_of_hundreds_of_different_limits_is_where_approval_ends():
    people = reviewers(300, "buyers")
    grants = [grant(person["ref"], f"{1000 + 7 * n} SEK") for n, person in enumerate(people)]
    buyers = step("buyers", {"selector": "GROUP", "groupRef": "buyers"}, requireAuthority=True)

    found = Analysed(template(buyers), members=people, authority=grants).all(NOBODY, "error")

    assert "above 3093 SEK" in found[0].message


def test_a_very_long_line_of_managers_is_followed():
    line = [
        person | {"managerRef": f"line-{n - 1:03}" if n else None} for n, person in enumerate(reviewers(1100, "line"))
    ]
    chain = template(
        step(
            "chain",
            {"selector": "MANAGER_CHAIN", "fallbacks": [role("finance-approver", maximumAmount=money("5 SEK"))]},
        )
    )

    analysed = Analysed(chain, members=line, authority=[grant("line-000", "100 SEK")])

    assert analysed.outcome(analysed.one(NOBODY, "error")).refusal.code == NOBODY


def test_the_one_bad_row_of_a_long_lookup_is_found():
    rows = [{"match": [f"p{n}"], "assignee": member("olle" if n == 700 else "cecilia")} for n in range(1000)]
    lookups = {"leads": {"by": ["projectRef"], "rows": rows, "default": {"assignee": member("bo")}}}
    lead = step("lead", {"selector": "LOOKUP", "lookup": "leads"}, separation={"denySubmitter": False})

    assert Analysed(template(lead, lookups=lookups)).one(NOBODY).example.content["projectRef"] == "p700"


def test_a_currency_that_only_the_rates_name_is_tried_when_it_orders_thresholds_differently():
    low = template(step("a", "bo"), key="low", matching=when("grossAmount", "LTE", "1100", "SEK"))
    high = template(step("a", "bo"), key="high", matching=when("grossAmount", "GT", "100", "EUR"))
    rates = [rate("EUR/SEK", "11"), rate("USD/SEK", "10"), rate("EUR/USD", "1.2")]

    assert Analysed(low, high, exchangeRates=rates).one("no-matching-rule").example.content["currency"] == "USD"


def test_a_directory_without_an_open_legal_entity_cannot_be_analysed():
    closed = [{"ref": ref, "status": "ENDED"} for ref in ("entity-se", "entity-de")]

    assert [f.code for f in Analysed(template(step("a", "bo")), legalEntities=closed).findings] == [
        "analysis-incomplete"
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_search_agrees_with_trying_every_world(seed):
    chance, logic = random.Random(seed), Logic()
    variables = [Variable(range(size)) for size in (2, 3, 150)]
    worlds = [World(dict(zip(variables, each, strict=True))) for each in product(*(v.values for v in variables))]
    made = []
    for variable in variables * 4:
        low, high = sorted(chance.choices(variable.values, k=2))
        holds = {n for n, world in enumerate(worlds) if low <= world[variable] <= high}
        made.append((logic.where(variable, range(low, high + 1).__contains__), holds))
    for _ in range(30):
        parts = [
            (c, h) if chance.random() < 0.5 else (-c, set(range(len(worlds))) - h) for c, h in chance.sample(made, 3)
        ]
        count = chance.randint(1, 3)
        holds = {n for n in range(len(worlds)) if sum(n in each for _, each in parts) >= count}
        made.append((logic.at_least(count, [claim for claim, _ in parts]), holds))
    search = Search(logic, [])

    for claim, holds in made:
        for index in chance.sample(range(len(worlds)), 20):
            assert search.possible(claim, logic.exactly(worlds[index], variables)) == (index in holds)
        assert (search.find([claim]) is not None) == bool(holds)
