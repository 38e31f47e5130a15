from functools import partial

import pytest

from app.kernel.refusal import Invalid
from app.policy.model.document_type import BUILT_IN
from app.policy.model.policy import Policy
from app.policy.rules.types import read_type
from tests.support.company import ok, pointers, refusal
from tests.support.life import LEAVE, all_pages, command, faults, recorded
from tests.support.policies import document, invoice_of, role, step, template
from tests.support.races import race, table_lock

LONG = {"field": "attributes.days", "operator": "GT", "value": 10}
LEAVE_POLICY = template(step("manager", {"selector": "MANAGER"}), step("long", "bo", includeWhen=LONG), types=["LEAVE"])
INVOICE, PAYSLIP = (BUILT_IN[key].definition.to_json() for key in ("SUPPLIER_INVOICE", "PAYSLIP"))


def defines(company, definition, key="LEAVE"):
    return company.petra.put(f"/document-types/{key}", definition)


def with_properties(**properties):
    return LEAVE | {"attributesSchema": {"type": "object", "properties": properties}}


def leave_of(days, **attributes):
    return document("LEAVE", employeeRef="E-sam", attributes={"days": days, **attributes})


def test_a_tenants_own_type_goes_from_definition_to_approval(company):
    assert pointers(company.sam.post("/documents", leave_of(3))) == {"/documentType"}
    ok(defines(company, LEAVE))
    company.publishes(LEAVE_POLICY)

    bad = document("LEAVE", attributes={"days": 0})
    assert pointers(company.sam.post("/documents", bad)) == {"/content/employeeRef", "/content/attributes/days"}
    assert company.sam.submits(leave_of(10)).plan == {"manager": ["anna"]}
    long_leave = company.sam.submits(leave_of(11))
    company.anna.approves(long_leave)
    company.bo.approves(long_leave)

    assert long_leave.state == "APPROVED"


def test_a_restricted_type_needs_its_clearance_to_create_see_and_approve(company):
    ok(defines(company, LEAVE | {"sensitivity": "RESTRICTED", "clearance": "HEALTH"}))
    company.publishes(template(step("review", role("reviewer")), types=["LEAVE"]))
    for ref in ("sam", "bo"):
        company.changes(ref, clearances=["HEALTH"])

    assert refusal(company.pia.post("/documents", leave_of(3))) == (403, "clearance-required")
    sick_leave = company.sam.submits(leave_of(3))

    assert sick_leave.waiting_for == ["bo"]
    assert refusal(company.audrey.get(sick_leave.path)) == (404, "not-found")
    company.bo.approves(sick_leave)
    assert sick_leave.state == "APPROVED"
    assert recorded(company, "RESTRICTED_READ")


def test_a_sealed_version_keeps_the_type_version_that_checked_it(company):
    ok(defines(company, LEAVE))
    company.publishes(LEAVE_POLICY)
    sealed, unsent = company.sam.submits(leave_of(3)), company.sam.drafts(leave_of(3))

    ok(defines(company, LEAVE | {"attributesSchema": LEAVE["attributesSchema"] | {"required": ["days", "kind"]}}))

    company.anna.approves(sealed)
    assert pointers(unsent.tries_to_submit()) == {"/content/attributes/kind"}
    unsent.resubmit(attributes={"days": 3, "kind": "holiday"})
    assert [each.workflow["snapshot"]["document"]["schemaVersion"] for each in (sealed, unsent)] == [
        "LEAVE/1",
        "LEAVE/2",
    ]
    assert ok(company.sam.get(f"{sealed.path}/versions/1"))["sealed"]["schemaVersion"] == "LEAVE/1"
    assert (
        ok(company.sam.get("/document-types/LEAVE/versions/1"))["definition"]["attributesSchema"]
        == LEAVE["attributesSchema"]
    )


def test_only_changed_content_makes_a_version(company):
    first = ok(defines(company, LEAVE))

    assert ok(defines(company, first["definition"])) == first
    assert ok(defines(company, INVOICE, "SUPPLIER_INVOICE"))["versionNo"] == 0
    assert ok(defines(company, LEAVE | {"displayName": "Leave"}))["versionNo"] == 2
    assert [
        (each["versionNo"], each["after"]["displayName"]) for each in recorded(company, "DOCUMENT_TYPE_DEFINED")
    ] == [
        (1, "Leave request"),
        (2, "Leave"),
    ]


def test_a_built_in_type_gains_attributes_that_policy_can_test(company):
    schema = {"type": "object", "properties": {"urgent": {"type": "boolean"}}}
    ok(defines(company, INVOICE | {"attributesSchema": schema, "routingFacts": ["urgent"]}, "SUPPLIER_INVOICE"))
    company.publishes(
        template(step("a", "bo"), matching={"field": "attributes.urgent", "operator": "EQ", "value": True})
    )
    ok(defines(company, LEAVE))

    assert company.erp.submits(invoice_of("1.00 SEK", attributes={"urgent": True})).waiting_for == ["bo"]
    versions = all_pages(company.sam, "/document-types/SUPPLIER_INVOICE/versions", limit=1)
    assert [each["versionNo"] for each in versions] == [0, 1]
    listed = all_pages(company.sam, "/document-types", limit=3)
    assert [(each["documentType"], each["builtIn"]) for each in listed] == [
        (key, key != "LEAVE") for key in sorted([*BUILT_IN, "LEAVE"])
    ]


def test_defining_a_type_needs_an_administrator_or_a_publisher(company):
    assert refusal(company.paula.put("/document-types/LEAVE", LEAVE)) == (403, "missing-role")
    assert pointers(company.admin.put("/document-types/LEAVE", [LEAVE])) == {""}
    for path in ("LEAVE", "LEAVE/versions", "LEAVE/versions/0"):
        assert refusal(company.admin.get(f"/document-types/{path}")) == (404, "not-found")
    ok(company.admin.put("/document-types/LEAVE", LEAVE))


def test_a_version_may_not_break_a_live_template_but_may_outdate_a_draft(company):
    ok(defines(company, LEAVE))
    live = company.publishes(LEAVE_POLICY)
    draft = company.drafts_template(LEAVE_POLICY)

    for breaking in (LEAVE | {"routingFacts": []}, with_properties(days={"type": "string"})):
        refused = defines(company, breaking)
        assert faults(refused) == {("/routingFacts", "breaks-live-template")}
        assert "Version 1 of policy" in refused.json()["errors"][0]["message"]

    ok(command(company.petra, live, "retire", reason="To change the type."))
    ok(defines(company, LEAVE | {"routingFacts": []}))
    assert pointers(company.tries_to_publish(draft)) == {"/definition/steps/1/includeWhen/field"}


def test_a_type_does_not_change_under_a_template_that_is_being_published(company):
    ok(defines(company, LEAVE))
    draft = company.drafts_template(LEAVE_POLICY)

    publication, change = race(
        company.deployment,
        table_lock("workflow_template_windows"),
        partial(company.tries_to_publish, draft),
        partial(defines, company, LEAVE | {"routingFacts": []}),
        in_order=True,
    )

    ok(publication)
    assert faults(change) == {("/routingFacts", "breaks-live-template")}


def test_every_fault_is_named_at_once_even_beside_a_field_of_the_wrong_form(company):
    bad = LEAVE | {
        "displayName": 7,
        "a/b": 1,
        "requiredFields": ["employee"],
        "routingFacts": ["day"],
        "clearance": "X",
    }

    assert pointers(defines(company, bad)) == {
        "/displayName",
        "/a~1b",
        "/requiredFields/0",
        "/routingFacts/0",
        "/clearance",
    }


def test_a_schema_nested_as_deeply_as_a_body_may_be_is_read(company):
    schema = {"type": "object"}
    for _ in range(61):
        schema = {"type": "object", "additionalProperties": schema}

    assert ok(defines(company, {"displayName": "Deep", "attributesSchema": schema}))["versionNo"] == 1


@pytest.mark.parametrize(
    ("key", "definition", "expected"),
    [
        (
            "LEAVE",
            with_properties(days={"type": "integer", "minimum": "1"}),
            "/attributesSchema/properties/days/minimum invalid-schema",
        ),
        ("LEAVE", with_properties(days={"type": "integer", "$ref": "#"}), "/attributesSchema unsupported-schema"),
        ("LEAVE", LEAVE | {"attributesSchema": []}, "/attributesSchema wrong-type"),
        ("LEAVE", with_properties(), "/routingFacts/0 unknown-attribute"),
        ("LEAVE", with_properties(days=True), "/routingFacts/0 untyped-attribute"),
        ("LEAVE", with_properties(days={"type": ["integer", "null"]}), "/routingFacts/0 untyped-attribute"),
        ("LEAVE", LEAVE | {"routingFacts": ["days", "days"]}, "/routingFacts/1 duplicate"),
        ("LEAVE", LEAVE | {"requiredFields": ["days"]}, "/requiredFields/0 unknown-field"),
        ("LEAVE", LEAVE | {"sensitivity": "RESTRICTED"}, "/clearance required"),
        ("LEAVE", LEAVE | {"clearance": "HEALTH"}, "/clearance unexpected-field"),
        ("LEAVE", LEAVE | {"downstreamStates": ["NOT_STARTED"]}, "/downstreamStates/0 reserved"),
        ("PAYSLIP", PAYSLIP | {"clearance": "HEALTH"}, "/clearance immutable"),
        (
            "PAYSLIP",
            PAYSLIP | {"sensitivity": "STANDARD", "clearance": None},
            "/sensitivity immutable, /clearance immutable",
        ),
        ("PAYSLIP", PAYSLIP | {"requiredFields": ["employeeRef"]}, "/requiredFields built-in"),
        ("PAYSLIP", PAYSLIP | {"downstreamStates": ["ARCHIVED"]}, "/downstreamStates built-in"),
    ],
)
def test_a_faulty_definition_is_refused_at_its_fault(key, definition, expected):
    with pytest.raises(Invalid) as refused:
        read_type(definition, key, Policy())

    assert ", ".join(f"{error.pointer} {error.code}" for error in refused.value.errors) == expected
