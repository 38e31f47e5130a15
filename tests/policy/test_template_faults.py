import pytest
from jsonschema import Draft202012Validator

from app.kernel.refusal import Invalid
from app.policy.model.template import Template
from app.policy.rules.template_faults import read_template
from tests.support.compiling import TYPES, faults_of, when
from tests.support.policies import member, money, role, standard_template, step, template

STEP = step("s", "anna")
CAP = {"maximumAmount": money("1 SEK")}


@pytest.mark.parametrize(
    ("condition", "pointer", "code"),
    [
        ({}, "", "empty-condition"),
        ({"all": []}, "", "empty-condition"),
        ({"not": {}}, "/not", "empty-condition"),
        ({"field": "currency"}, "/operator", "required"),
        ({"operator": "EXISTS"}, "/field", "required"),
        (when("grosAmount", "EXISTS"), "/field", "unknown-fact"),
        (when("attributes.note", "EXISTS"), "/field", "unknown-fact"),
        (when("supplierRef", "GT", "a"), "/operator", "wrong-operator"),
        (when("lines", "EQ", True), "/operator", "wrong-operator"),
        (when("supplierRef", "EQ"), "/value", "invalid-value"),
        (when("supplierRef", "EQ", ["a"]), "/value", "invalid-value"),
        (when("supplierRef", "IN", "a"), "/value", "wrong-type"),
        (when("supplierRef", "IN", []), "/value", "wrong-type"),
        (when("supplierRef", "IN", ["a", 5]), "/value/1", "invalid-value"),
        (when("supplierRef", "EXISTS", "yes"), "/value", "wrong-type"),
        (when("supplierRef", "EQ", "a", "SEK"), "/currency", "unexpected-currency"),
        (when("grossAmount", "GT", "5"), "/currency", "required"),
        (when("grossAmount", "GT", 5, "SEK"), "/value", "invalid-value"),
        (when("grossAmount", "LT", "-5", "SEK"), "/value", "invalid-value"),
        (when("dueDate", "GT", "2027-02-30"), "/value", "invalid-value"),
        (when("isCredit", "EQ", "true"), "/value", "invalid-value"),
        (when("attributes.months", "GT", True), "/value", "invalid-value"),
        (when("currency", "EQ", "sek"), "/value", "invalid-value"),
        (when("flags", "EQ", "DUPLICATE"), "/value", "invalid-value"),
        (when("documentType", "EQ", "INVOICE"), "/value", "invalid-value"),
        ({"anyLine": when("supplierRef", "EXISTS")}, "/anyLine/field", "unknown-fact"),
        ({"anyLine": {"allLines": when("amount", "EXISTS")}}, "/anyLine/allLines", "nested-lines"),
    ],
)
def test_conditions_are_typed(condition, pointer, code):
    definition = template(step("s", "anna", includeWhen=condition), types=["PURCHASE"])
    assert faults_of(definition) == [(f"/steps/0/includeWhen{pointer}", code)]


@pytest.mark.parametrize(
    ("field", "hint"), [("grosAmount", "Did you mean 'grossAmount'?"), ("accountRef", "inside anyLine or allLines")]
)
def test_an_unknown_fact_comes_with_the_likely_fix(field, hint):
    with pytest.raises(Invalid) as caught:
        read_template(template(STEP, matching=when(field, "EXISTS")), TYPES)
    assert hint in caught.value.errors[0].message


@pytest.mark.parametrize(
    ("change", "pointer", "code"),
    [
        ({"mode": "QUORUM"}, "/quorum", "quorum-mismatch"),
        ({"quorum": 2}, "/quorum", "quorum-mismatch"),
        ({"assignees": []}, "/assignees", "too-short"),
        ({"assignees": [{"selector": "BOSS"}]}, "/assignees/0/selector", "literal-error"),
        ({"assignees": [member("anna", required=False)]}, "/assignees", "nobody-required"),
        ({"assignees": [role("r", groupRef="g")]}, "/assignees/0/groupRef", "unexpected-field"),
        (
            {"assignees": [role("r", fallbacks=[{"selector": "GROUP"}])]},
            "/assignees/0/fallbacks/0/groupRef",
            "required",
        ),
        ({"assignees": [{"selector": "LOOKUP", "lookup": "x"}]}, "/assignees/0/lookup", "unknown-lookup"),
        ({"separation": {"denySubmiter": False}}, "/separation/denySubmiter", "unknown-field"),
        ({"require_comment": True}, "/require_comment", "unknown-field"),
        ({"labels": {"Swedish": "x"}}, "/labels/Swedish", "invalid-language"),
        ({"deadline": {"basis": "ACTIVATED_AT", "before": "P1D"}}, "/deadline/after", "required"),
        ({"deadline": {"basis": "ACTIVATED_AT", "after": "P1M"}}, "/deadline/after", "invalid-duration"),
        ({"deadline": {"basis": "PERIOD_END", "after": "P1D", "before": "P1D"}}, "/deadline/before", "one-of"),
        (
            {"deadline": {"basis": "PERIOD_END", "after": "PT4H", "workingDays": True}},
            "/deadline/workingDays",
            "no-days",
        ),
        (
            {"deadline": {"basis": "PERIOD_END", "after": "P1W", "workingDays": True}},
            "/deadline/workingDays",
            "no-days",
        ),
        ({"escalation": [{"after": "P1D", "action": "REASSIGN"}]}, "/escalation/0/to", "target-mismatch"),
        ({"escalation": [{"after": "P1D", "action": "APPROVE"}]}, "/escalation/0/action", "needs-cap"),
        ({"correctableFields": ["lines.acountRef"]}, "/correctableFields/0", "unknown-field"),
    ],
)
def test_a_steps_fault_is_reported_once_where_it_is(change, pointer, code):
    assert faults_of(template(STEP | change)) == [(f"/steps/0{pointer}", code)]


def table(*rows, by=("supplierRef",)):
    return {"lookups": {"t": {"by": list(by), "rows": list(rows)}}}


PEOPLE = table({"match": ["a"], "assignee": member("bo")})
MOMENT = "2027-01-01T00:00:00Z"
CASE = {"name": "n", "content": {}, "submitterRef": "erp"}


@pytest.mark.parametrize(
    ("change", "pointer", "code"),
    [
        ({"documentTypes": ["INVOICE"]}, "/documentTypes/0", "unknown-document-type"),
        ({"steps": []}, "/steps", "no-steps"),
        ({"steps": [step(f"s{n}", "anna") for n in range(51)]}, "/steps", "too-long"),
        ({"documentTypes": ["PAYSLIP"], "autoApprove": CAP}, "/autoApprove", "never-automatic"),
        ({"documentTypes": ["RECEIPT", "PAYMENT_PROPOSAL"], "autoApprove": CAP}, "/autoApprove", "never-automatic"),
        ({"employeeAcknowledgement": True}, "/employeeAcknowledgement", "payslips-only"),
        ({"rules": [{"key": "r"}]}, "/rules", "one-of"),
        ({"matching": None, "rules": [{"key": "r"}, {"key": "r"}]}, "/rules/1/key", "duplicate"),
        ({"matching": {"effectiveFrom": MOMENT, "effectiveUntil": MOMENT}}, "/matching/effectiveUntil", "empty-window"),
        (table(by=["grossAmount"]), "/lookups/t/by/0", "unknown-fact"),
        (table({"match": ["a", "b"], "value": "v"}), "/lookups/t/rows/0/match", "wrong-length"),
        (table({"match": ["a"]}), "/lookups/t/rows/0", "required"),
        (
            table({"match": ["a"], "assignee": {"selector": "LOOKUP", "lookup": "t"}}),
            "/lookups/t/rows/0/assignee/selector",
            "nested-lookup",
        ),
        (PEOPLE | {"outcomeAttributes": {"a": {"lookup": "t"}}}, "/outcomeAttributes/a/lookup", "wrong-lookup"),
        (PEOPLE | {"matching": when("lookups.t", "EQ", "bo")}, "/matching/field", "unknown-fact"),
        ({"outcomeAttributes": {"a": {}}}, "/outcomeAttributes/a", "one-of"),
        ({"tests": [CASE | {"expect": {}}]}, "/tests/0/expect", "empty-expectation"),
        ({"tests": [CASE | {"expect": {"approvers": {}}}]}, "/tests/0/expect", "empty-expectation"),
    ],
)
def test_a_templates_fault_is_reported_once_where_it_is(change, pointer, code):
    assert faults_of(template(STEP) | change) == [(pointer, code)]


def test_a_part_of_the_wrong_shape_hides_no_fault_beside_it():
    definition = template(
        step("s", {"selector": "ROLE", "maximumAmount": 5}),
        matching={"priority": "high", "all": [when("currency", "IS", "SEK"), when("colour", "EXISTS")]},
        **table({"match": ["a"], "value": 5}, {"match": ["a", "b"], "value": "v"}),
    )
    assert [pointer for pointer, _ in faults_of(definition)] == [
        "/lookups/t/rows/0/value",
        "/lookups/t/rows/1/match",
        "/matching/all/0/operator",
        "/matching/all/1/field",
        "/matching/priority",
        "/steps/0/assignees/0/maximumAmount",
        "/steps/0/assignees/0/roleKey",
    ]


def test_the_json_schema_accepts_a_template_and_catches_a_misspelt_field():
    schema = Template.model_json_schema()
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    assert validator.is_valid(standard_template())
    assert not validator.is_valid(template(STEP | {"includeIf": {}}))


def test_the_json_schema_describes_every_field_of_the_language():
    schema = Template.model_json_schema()
    parts = {"Template": schema} | {name: part for name, part in schema["$defs"].items() if name != "Limit"}
    fields = {f"{name}.{field}": about for name, part in parts.items() for field, about in part["properties"].items()}
    assert "Step.includeWhen" in fields
    assert [name for name, about in fields.items() if "description" not in about] == []
