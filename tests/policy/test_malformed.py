"""Whatever is sent as a template or as content, the answer is a plan or a refusal."""

import copy
import random
from collections import Counter

import pytest

from app.kernel.refusal import Refusal
from tests.support.compiling import Desk, grant, line, purchase, rate, when
from tests.support.policies import above, group, member, money, owner, role, step, template

RICH = template(
    step(
        "one",
        owner(fallbacks=[{"selector": "PARENT_COST_CENTER_OWNER"}, {"selector": "MANAGER_CHAIN"}]),
        {"selector": "LOOKUP", "lookup": "t", "required": False, "maximumAmount": money("900 EUR")},
        deadline={"basis": "DOCUMENT_DUE_DATE", "before": "P2D", "workingDays": True},
        escalation=[{"after": "P1D", "action": "REASSIGN", "to": member("bo")}],
        includeWhen={"any": [when("attributes.months", "GT", 3), when("lookups.t", "IN", ["v"])]},
    ),
    step(
        "two",
        role("finance-approver", maximumAmount=money("5000 SEK")),
        group("budget-owners", requireAuthority=True),
        mode="QUORUM",
        quorum=2,
        separation={"denyPriorApprover": True},
        includeWhen={"anyLine": when("amount", "IN", ["0", "60"], "EUR"), "not": when("isCredit", "EQ", True)},
        preconditions=[{"code": "c", "message": "M", "when": above("1 SEK"), "require": when("lines", "EXISTS")}],
    ),
    types=["PURCHASE"],
    rules=[
        {"key": "a", "priority": 2, "effectiveFrom": "2020-01-01T00:00:00Z", **when("attributes.tags", "IN", ["x"])},
        {"key": "b", "all": [when("attributes.neededBy", "LT", "2030-01-01"), when("payeeAccounts", "NE", "a")]},
    ],
    lookups={"t": {"by": ["attributes.category"], "rows": [{"match": [None], "assignee": member("bo"), "value": "v"}]}},
    outcomeAttributes={"o": {"lookup": "t"}},
    autoApprove={"maximumAmount": money("5 SEK")},
    labels={"sv": "Inköp"},
    tests=[{"name": "n", "content": {}, "submitterRef": "erp", "expect": {"steps": []}}],
)
BODY = purchase(
    "100 EUR",
    employeeRef="E-sam",
    costCenterRef="cc-410",
    dueDate="2027-01-29",
    payableAmount="90",
    payeeAccounts=["SE45"],
    lines=[line("60", accountRef="1"), line("40", "cc-420", currency="SEK")],
    attributes={"category": "c", "months": 12, "urgent": True, "neededBy": "2027-02-01", "tags": ["x"]},
)
DIRECTORY = {"authority": [grant("bo", "9000 SEK")], "exchangeRates": [rate("EUR/SEK", "11")]}
ODD = [
    *(None, True, False, 0, -1, 2**53 - 1, 1e300, 0.5, [], {}, [None], [[]], [{}], {"": {}}, {"a/b~": None}),
    *("", " ", "0", "-0", "NaN", "1e9", "٣", "999999999999999.9999", "{x}%s", "a\nb", "x" * 600, "P366D", "PT0S"),
    *("1900-01-01", "2999-12-31", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "JPY"),
    *("EQ", "NOT_IN", "GTE", "EXISTS", "LOOKUP", "MANAGER", "ALL_OF", "flags", "dueDate", "grossAmount", "lines"),
]


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(original, chance):
    root = [copy.deepcopy(original)]
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        everywhere = list(places(root))
        (holder, key), (other, other_key) = chance.choices(everywhere, k=2)
        action = chance.random()
        if action < 0.2 and holder is not root:
            del holder[key]
        elif action < 0.3 and isinstance(holder, dict) and isinstance(other, dict):
            holder[other_key] = copy.deepcopy(other[other_key])
        else:
            holder[key] = copy.deepcopy(other[other_key] if action < 0.5 else chance.choice(ODD))
    return root[0]


def outcome(route):
    try:
        route()
    except Refusal as refusal:
        return refusal.code
    return "routed"


@pytest.mark.parametrize("seed", range(2))
def test_no_template_raises_anything_but_a_refusal(seed):
    chance = random.Random(seed)

    def route():
        desk = Desk(mutated(RICH, chance), **DIRECTORY)
        desk.compiles(BODY).sealed()

    seen = Counter(outcome(route) for _ in range(1000))
    assert min(seen["routed"], seen["validation-failed"]) > 50


@pytest.mark.parametrize("seed", range(2))
def test_no_content_raises_anything_but_a_refusal(seed):
    chance, desk = random.Random(seed), Desk(RICH, **DIRECTORY)

    def route():
        desk.compiles(BODY | {"content": mutated(BODY["content"], chance)}).sealed()

    seen = Counter(outcome(route) for _ in range(1000))
    assert min(seen["routed"], seen["validation-failed"]) > 50
