"""Faults that a change causes outside the template itself, and faults that hide behind others."""

from tests.analysis.desk import Analysed
from tests.support.company import DIRECTORY, Company, ok
from tests.support.compiling import grant
from tests.support.policies import above, money, role, step, template

ASKING = step("s", role("reviewer"))


def graver(answer):
    return [(each["code"], each.get("templateKey")) for each in answer["findings"] if each["severity"] != "info"]


def test_publishing_reports_what_another_template_does_with_the_documents_it_inherits(company):
    company.publishes(template(ASKING, key="top"))
    company.publishes(template(step("s", role("nobody")), key="low", priority=1))

    narrowed = company.publishes(template(ASKING, key="top", matching={"priority": 100, **above("100.00 SEK")}))
    again = company.publishes(template(ASKING, key="top", matching={"priority": 101, **above("100.00 SEK")}))

    assert ("no-eligible-approver", "low") in graver(narrowed)
    assert ("no-eligible-approver", "low") not in graver(again)


def test_dropping_a_type_or_retiring_its_last_template_is_reported(company):
    company.publishes(template(ASKING, types=["SUPPLIER_INVOICE", "RECEIPT"]))

    second = company.publishes(template(ASKING))
    retired = ok(company.petra.post("/templates/policy/versions/2/retire", {"reason": "Done."}, etag=second["etag"]))

    for answer, kind in ((second, "RECEIPT"), (retired, "SUPPLIER_INVOICE")):
        (hole,) = (each for each in answer["findings"] if each["code"] == "no-matching-rule")
        assert (hole["severity"], hole["example"]["documentType"]) == ("warning", kind)


def test_every_gap_between_the_rules_amounts_is_named():
    low = {"key": "low", "field": "grossAmount", "operator": "LT", **money("1000.00 SEK")}
    middle = {"key": "middle", "all": [above("1000.00 SEK"), {"not": above("50000.00 SEK")}]}

    message = Analysed(template(ASKING, rules=[low, middle])).all("no-matching-rule", "error")[0].message

    assert "exactly 1000.00 SEK" in message
    assert "above 50000.00 SEK" in message


def test_cost_centres_without_a_limit_do_not_hide_the_ceiling_of_the_others():
    needing = template(step("s", role("finance-approver"), requireAuthority=True))

    found = Analysed(needing, authority=[grant("fia", "5000.00 SEK", costCenterRef="cc-410")])

    assert any("above 5000.00 SEK" in each.message for each in found.all("no-eligible-approver", "error"))
    assert not any("Nobody can approve the step s. " in each.message for each in found.all())


def test_preconditions_that_nothing_can_meet_are_an_error():
    never = {"code": "never", "message": "No.", "require": {"all": [above("100.00 SEK"), {"not": above("50.00 SEK")}]}}

    assert Analysed(template(ASKING, preconditions=[never])).one("impossible-preconditions").severity == "error"


def test_without_any_employee_a_claims_template_is_said_to_be_unchecked(deployment):
    members = [member | {"employeeRef": None} for member in DIRECTORY["members"]]
    company = Company(deployment, DIRECTORY | {"members": members})

    (finding,) = company.drafts_template(template(ASKING, types=["EXPENSE_CLAIM"]))["findings"]

    assert (finding["code"], "no member has an employeeRef" in finding["message"]) == ("analysis-incomplete", True)
