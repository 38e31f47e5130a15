import pytest

from tests.support.compiling import Desk, line, purchase, rate, when
from tests.support.policies import step, template

FULL = purchase(
    "1000.00 SEK",
    supplierRef="nordkabel",
    employeeRef="E-bo",
    costCenterRef="cc-410",
    projectRef="webshop",
    taxAmount="200.00",
    dueDate="2027-01-29",
    payeeAccounts=["se45 5000 0001"],
    lines=[line("600.00", accountRef="6540"), line("-100.00", "cc-420", accountRef="5410")],
    attributes={"category": "software", "months": 12.5, "urgent": False, "neededBy": "2027-02-01", "tags": ["a", "b"]},
)
BARE = purchase()


def matching(condition, body=FULL):
    desk = Desk(
        template(step("s", "anna"), types=["PURCHASE"], matching=condition), exchangeRates=[rate("EUR/SEK", "10")]
    )
    (result,) = desk.explains(body)
    return result


def including(condition):
    return Desk(template(step("always", "anna"), step("maybe", "carl", includeWhen=condition), types=["PURCHASE"]))


@pytest.mark.parametrize(
    ("field", "below", "equal", "above", "currency"),
    [
        ("grossAmount", "999.9999", "1000", "1000.0001", "SEK"),
        ("grossAmount", "99.9999", "100.00", "100.0001", "EUR"),
        ("taxAmount", "0", "200", "1000", "SEK"),
        ("dueDate", "2027-01-28", "2027-01-29", "2027-01-30", None),
        ("attributes.months", 9, 12.5, "100", None),
        ("attributes.neededBy", "2026-12-31", "2027-02-01", "2027-10-01", None),
    ],
)
def test_amounts_numbers_and_dates_take_every_comparison(field, below, equal, above, currency):
    def holds_for(operator, values):
        return [matching(when(field, operator, value, currency)).matched for value in values]

    values, lists = (below, equal, above), ([below, above], [below, equal])
    assert holds_for("EQ", values) == [False, True, False]
    assert holds_for("NE", values) == [True, False, True]
    assert holds_for("GT", values) == [True, False, False]
    assert holds_for("GTE", values) == [True, True, False]
    assert holds_for("LT", values) == [False, False, True]
    assert holds_for("LTE", values) == [False, True, True]
    assert holds_for("IN", lists) == [False, True]
    assert holds_for("NOT_IN", lists) == [True, False]


@pytest.mark.parametrize(
    ("test", "holds", "words"),
    [
        (("legalEntityRef", "EQ", "entity-se"), True, "legalEntityRef is entity-se"),
        (("legalEntityRef", "EQ", "entity-de"), False, "legalEntityRef is entity-se, not entity-de"),
        (("supplierRef", "NE", "Nordkabel"), True, "supplierRef is nordkabel, not Nordkabel"),
        (("supplierRef", "NE", "nordkabel"), False, "supplierRef is nordkabel"),
        (("documentType", "IN", ["RECEIPT", "PURCHASE"]), True, "documentType is PURCHASE"),
        (("supplierRef", "IN", ["nord", "kabel"]), False, "supplierRef is nordkabel, not one of nord, kabel"),
        (("projectRef", "NOT_IN", list("abcdefg")), True, "projectRef is webshop, not one of a, b, c, d, e and 2 more"),
        (("attributes.category", "NOT_IN", ["software"]), False, "attributes.category is software"),
        (("isCredit", "EQ", True), False, "isCredit is false"),
        (("attributes.urgent", "NE", True), True, "attributes.urgent is false"),
        (("attributes.urgent", "EXISTS"), True, "attributes.urgent is present"),
        (("issueDate", "EXISTS", False), True, "issueDate is missing"),
        (("flags", "EXISTS"), False, "flags is missing"),
        (("lines", "EXISTS"), True, "there are lines"),
        (("dueDate", "LT", "2027-02-01"), True, "dueDate 2027-01-29 is before 2027-02-01"),
        (("grossAmount", "GT", "1000", "SEK"), False, "grossAmount 1000.00 SEK is not greater than 1000 SEK"),
        (("grossAmount", "GT", "50", "EUR"), True, "grossAmount 1000.00 SEK (100.00 EUR) is greater than 50 EUR"),
        (("grossAmount", "GTE", "0.00"), True, "grossAmount 1000.00 SEK is at least 0.00"),
        (("employeeGroups", "EQ", "budget-owners"), True, "employeeGroups includes budget-owners"),
        (("employeeGroups", "NE", "board"), True, "employeeGroups does not include board"),
        (("costCenterRefs", "IN", ["cc-420", "cc-490"]), True, "costCenterRefs includes cc-420"),
        (("attributes.tags", "NOT_IN", ["b", "c"]), False, "attributes.tags includes b"),
    ],
)
def test_a_test_says_why_it_holds_or_fails(test, holds, words):
    result = matching(when(*test))
    assert (result.matched, result.explanation) == (holds, (words,))


def test_an_account_is_the_same_whatever_its_spaces_and_case():
    assert matching(when("payeeAccounts", "IN", ["SE4550 000001"])).matched
    assert not matching(when("payeeAccounts", "EQ", "SE4550000002")).matched


YES, NO = when("supplierRef", "EQ", "nordkabel"), when("supplierRef", "EQ", "other")


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ({}, True),
        ({"all": [YES, YES]}, True),
        ({"all": [YES, NO]}, False),
        ({"any": [NO, YES]}, True),
        ({"any": [NO, NO]}, False),
        ({"not": NO}, True),
        ({"not": {"any": [NO, {"all": [YES]}]}}, False),
        ({**YES, "any": [YES], "not": YES}, False),
        ({"anyLine": when("accountRef", "EQ", "5410")}, True),
        ({"allLines": when("accountRef", "EQ", "5410")}, False),
        ({"allLines": when("projectRef", "EQ", "webshop")}, True),
        ({"allLines": when("amount", "GTE", "10", "EUR")}, True),
        ({"anyLine": {"all": [when("accountRef", "EQ", "6540"), when("costCenterRef", "EQ", "cc-410")]}}, True),
        ({"anyLine": {"all": [when("accountRef", "EQ", "6540"), when("costCenterRef", "EQ", "cc-420")]}}, False),
    ],
)
def test_conditions_combine(condition, holds):
    assert matching(condition).matched is holds


def test_a_line_test_names_the_line_and_stays_short():
    assert matching({"anyLine": when("accountRef", "EQ", "5410")}).explanation == ("line 2: accountRef is 5410",)
    many = matching({"anyLine": when("accountRef", "EXISTS")}, purchase("1 SEK", lines=[line("1")] * 100))
    assert many.explanation[4:] == ("line 5: accountRef is missing", "and 95 more")


@pytest.mark.parametrize(
    ("condition", "pointer"),
    [
        (when("projectRef", "NE", "x"), "/content/projectRef"),
        (when("projectRef", "NOT_IN", ["x"]), "/content/projectRef"),
        (when("grossAmount", "LT", "5", "SEK"), "/content/grossAmount"),
        (when("attributes.months", "GT", 1), "/content/attributes/months"),
        (when("employeeGroups", "NE", "board"), "/content/employeeRef"),
        (when("costCenterRefs", "NE", "cc-410"), "/content/costCenterRef"),
        ({"allLines": when("accountRef", "EXISTS")}, "/content/lines"),
    ],
)
def test_a_missing_fact_fails_a_match_but_never_drops_a_step(condition, pointer):
    assert not matching(condition, BARE).matched
    for asked in (condition, {"not": condition}):
        refusal = including(asked).refuses(BARE)
        assert (refusal.code, refusal.facts["stepKey"], refusal.errors[0].pointer) == ("missing-fact", "maybe", pointer)


def test_a_fact_missing_from_one_line_is_pointed_at():
    body = purchase("1 SEK", lines=[line("1", accountRef="1"), line("1")])
    refusal = including({"anyLine": when("accountRef", "EQ", "2")}).refuses(body)
    assert refusal.errors[0].pointer == "/content/lines/1/accountRef"
    assert "maybe" in including({"anyLine": when("accountRef", "EQ", "1")}).asks(body)


@pytest.mark.parametrize("order", [1, -1])
def test_exists_guards_a_test_in_either_order(order):
    test = when("projectRef", "EQ", "webshop")
    only_if_present = including({"all": [when("projectRef", "EXISTS"), test][::order]})
    also_if_absent = including({"any": [when("projectRef", "EXISTS", False), test][::order]})
    assert only_if_present.compiles(BARE).omitted_steps[0].omitted_because == "projectRef is missing"
    assert "maybe" in only_if_present.asks(FULL)
    assert "maybe" in also_if_absent.asks(BARE)
