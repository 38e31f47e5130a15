"""Simulation, analysis and the findings of a publication, over HTTP."""

import pytest

from tests.support.company import ok, pointers, refusal
from tests.support.policies import (
    claim_of,
    invoice_of,
    member,
    owner,
    payslip_of,
    role,
    standard_template,
    step,
    template,
)
from tests.support.published import specified_template


def scenario(body, by="sam", **more):
    return {"documentType": body["documentType"], "content": body["content"], "submitterRef": by, **more}


def simulated(company, body):
    return ok(company.paula.post("/policy/simulate", body))


def asked(plan):
    return {each["key"]: sorted(task["memberRef"] for task in each["tasks"]) for each in plan["steps"]}


def named(version):
    return {"templateKey": version["templateKey"], "versionNo": version["versionNo"]}


def case(expect, **content):
    return {
        "name": f"Case {expect}",
        "content": invoice_of("500.00 SEK", **content)["content"],
        "submitterRef": "sam",
        "expect": expect,
    }


@pytest.mark.parametrize("definition", [standard_template, specified_template])
def test_analysis_finds_the_ceiling_and_the_owners_own_invoice(company, definition):
    published = company.publishes(definition())

    findings = ok(company.paula.post("/policy/analysis", {}))["findings"]

    (ceiling,) = (f for f in findings if "above 50000.00 SEK" in f["message"])
    (own,) = (f for f in findings if "owner's own document has no reviewer" in f["message"])
    assert (ceiling["stepKey"], ceiling["example"]["content"]["grossAmount"]) == ("finance-final", "50000.01")
    assert (own["stepKey"], own["severity"], ceiling["severity"]) == ("substance", "error", "error")
    assert {ceiling["message"], own["message"]} <= {finding["message"] for finding in published["findings"]}
    for finding in (f for f in findings if f["code"] in ("no-eligible-approver", "no-matching-rule")):
        refused = simulated(company, finding["example"])["refusal"]
        assert (refused["code"], refused.get("stepKey")) == (finding["code"], finding.get("stepKey"))
    for example in (ceiling["example"], own["example"]):
        real = invoice_of("1 SEK", **example["content"]) | {"onBehalfOfRef": example["submitterRef"]}
        assert refusal(company.erp.tries_to_submit(real)) == (422, "no-eligible-approver")


def test_a_simulation_asks_whom_a_submission_would_and_stores_nothing(company):
    manager = step(
        "manager",
        {"selector": "MANAGER"},
        member("anna", fallbacks=[role("finance-approver")]),
        separation={"denySubmitter": False, "denyPriorCoder": True},
    )
    company.publishes(
        template(manager, step("owner", owner(fallbacks=[role("finance-approver")])), types=["EXPENSE_CLAIM"])
    )
    claim = claim_of("900.00 SEK", employee="carl", costCenterRef="cc-420")
    tables = ("documents", "audit_events", "idempotency_keys", "outbox_events")
    before = [len(company.rows(table)) for table in tables]

    answer = simulated(company, scenario(claim, by="anna"))

    assert [len(company.rows(table)) for table in tables] == before
    assert sorted(answer) == ["plan", "rules"]
    assert asked(answer["plan"]) == {"manager": ["bo", "fia", "filip"], "owner": ["fia", "filip"]}
    assert asked(answer["plan"]) == company.anna.submits(claim).plan


def test_a_refusal_comes_with_why_each_rule_failed(acme):
    answer = simulated(acme, scenario(invoice_of("10.00 EUR", legalEntityRef="entity-de")))

    assert sorted(answer) == ["refusal", "rules"]
    assert answer["refusal"]["code"] == "no-matching-rule"
    ((matched, (why,)),) = ((rule["matched"], rule["explanation"]) for rule in answer["rules"])
    assert not matched
    assert "entity-de" in why


def test_a_simulation_names_every_fault_of_its_input(acme):
    def faults(body):
        return pointers(acme.paula.post("/policy/simulate", body))

    acme.changes("olle", status="SUSPENDED")
    invoice, draft = invoice_of("10.00 SEK"), {"templateKey": "supplier-invoice-standard", "versionNo": 1}

    assert faults(scenario(invoice_of("1,5 SEK", costCenterRef="cc-0"), by="nobody")) == {
        "/submitterRef",
        "/content/grossAmount",
        "/content/costCenterRef",
    }
    assert faults(scenario(invoice, by="olle")) == {"/submitterRef"}
    assert faults(scenario(invoice) | {"documentType": "MEMO"}) == {"/documentType"}
    assert faults(scenario(invoice, drafts=[draft, draft, draft | {"templateKey": "x"}])) == {"/drafts/1", "/drafts/2"}


@pytest.mark.parametrize("path", ["/policy/simulate", "/policy/analysis"])
def test_either_policy_role_may_ask_and_nobody_else(acme, path):
    body = scenario(invoice_of("10.00 SEK")) if path.endswith("simulate") else {}

    ok(acme.petra.post(path, body, headers={"Idempotency-Key": None}))

    assert {refusal(acme.anna.post(path, body)), refusal(acme.admin.post(path, body))} == {(403, "missing-role")}


def test_a_draft_is_analysed_as_if_it_were_live_and_its_examples_say_so(acme):
    draft = acme.drafts_template(template(step("finance", role("finance-approver")), key="rival", priority=200))

    def ties(findings):
        return [finding for finding in findings if finding["code"] == "rule-tie"]

    (tie,) = ties(ok(acme.paula.post("/policy/analysis", {"drafts": [named(draft)]}))["findings"])

    assert simulated(acme, tie["example"])["refusal"]["templateKeys"] == ["rival", "supplier-invoice-standard"]
    assert [finding["example"] for finding in ties(draft["findings"])] == [tie["example"]]
    assert ties(ok(acme.paula.post("/policy/analysis", {}))["findings"]) == []


def test_editing_a_draft_gives_the_findings_of_the_new_content(company):
    draft = company.drafts_template(template(step("review", "olle")))
    body = {"definition": template(step("review", role("finance-approver"))), "changeNote": "Ask finance."}

    edited = ok(company.paula.put("/templates/policy/versions/1", body, etag=draft["etag"]))

    assert "error" in {finding["severity"] for finding in draft["findings"]}
    assert "error" not in {finding["severity"] for finding in edited["findings"]}


def test_a_failing_test_case_stops_publication_and_the_live_version_stays(acme):
    tests = [
        case({"approvers": {"review": ["fia", "filip"]}}),
        case({"approvers": {"review": ["bo"]}, "steps": ["budget"]}),
        case({"refusal": "no-matching-rule"}),
        case({"automatic": False}, costCenterRef="cc-0"),
    ]
    draft = acme.drafts_template(
        standard_template() | {"steps": [step("review", role("finance-approver"))], "tests": tests}
    )

    refused = acme.tries_to_publish(draft)

    assert [finding["code"] for finding in draft["findings"]].count("template-test-failed") == 3
    assert refusal(refused) == (422, "template-test-failed")
    assert pointers(refused) == {f"/definition/tests/{index}" for index in (1, 2, 3)}
    assert "Expected the step review to ask bo, but it asks fia, filip." in refused.json()["errors"][0]["message"]
    assert acme.erp.submits(invoice_of("500.00 SEK")).waiting_for == ["anna"]


def test_a_test_case_may_expect_a_refusal_or_a_later_day(company):
    rules = [{"key": "next-year", "effectiveFrom": "2099-01-01T00:00:00Z"}]
    tests = [case({"refusal": "no-matching-rule"}), case({"ruleKey": "next-year"}) | {"at": "2099-02-01T00:00:00Z"}]

    assert company.publishes(template(step("review", "bo"), rules=rules, tests=tests))["status"] == "PUBLISHED"


def test_findings_are_the_same_whatever_payslips_exist(company):
    company.publishes(template(step("payroll", role("payroll-approver")), types=["PAYSLIP"]))
    before = ok(company.paula.post("/policy/analysis", {}))

    company.pia.submits(payslip_of("43210.98 SEK"))

    assert ok(company.paula.post("/policy/analysis", {})) == before
    assert any(finding.get("templateKey") == "policy" and "example" in finding for finding in before["findings"])
