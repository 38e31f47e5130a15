import json

import pytest
from jsonschema import Draft202012Validator

from app.policy.service.exchange import template_schema
from tests.support.company import ok, pointers, refusal
from tests.support.life import fresh, path_of
from tests.support.policies import above, invoice_of, standard_template, step, template

BY_HAND = """\
schemaVersion: workflow-template/1
templateKey: by-hand
documentTypes: [SUPPLIER_INVOICE]
matching: {field: supplierRef, operator: IN, value: [NO, 0123], effectiveFrom: 2020-01-01T00:00:00Z}
steps:
  - &review
    key: review
    purpose: Granskning på plats
    mode: ANY_OF
    assignees: [{selector: MEMBERSHIP, memberRef: anna}]
  - <<: *review
    key: large
    includeWhen: {field: grossAmount, operator: GT, value: 10000.00, currency: SEK}
"""


def imports(person, file, note="From git.", **options):
    return person.post("/templates/import", content=file, params={"changeNote": note}, **options)


@pytest.mark.parametrize("as_format", ["json", "yaml"])
def test_export_then_import_loses_nothing(company, as_format):
    case = {"name": "on", "submitterRef": "sam", "expect": {"automatic": False}}
    content = {"legalEntityRef": "NO", "issueDate": "2027-01-29", "attributes": {"days": 1.5, "code": "010", "n": None}}
    definition = standard_template() | {"description": "Två\r\nrader: #1 ", "tests": [case | {"content": content}]}
    original = company.drafts_template(definition)

    exported = company.audrey.get(f"{path_of(original)}/export", format=as_format)
    imported = ok(imports(company.paula, exported.content), 201)

    assert exported.headers["content-type"] == f"application/{as_format}"
    assert f"supplier-invoice-standard-v1.{as_format}" in exported.headers["content-disposition"]
    assert (imported["versionNo"], imported["status"]) == (2, "DRAFT")
    assert imported["configSha256"] == original["configSha256"]
    assert json.dumps(fresh(company, imported)["definition"]) == json.dumps(definition)


def test_a_file_written_by_hand_on_windows_routes_as_it_reads(company):
    draft = ok(imports(company.paula, BY_HAND.replace("\n", "\r\n").encode("utf-16")), 201)
    ok(company.tries_to_publish(draft))

    assert list(company.erp.submits(invoice_of("10000.00 SEK", supplierRef="NO")).plan) == ["review"]
    assert list(company.erp.submits(invoice_of("10000.01 SEK", supplierRef="0123")).plan) == ["review", "large"]


def test_an_import_comes_back_with_the_findings_of_analysis(company):
    draft = ok(imports(company.paula, BY_HAND.replace("memberRef: anna", "memberRef: olle")), 201)

    assert "no-eligible-approver" in {finding["code"] for finding in draft["findings"]}


def test_a_bad_file_is_refused_with_every_fault_and_drafts_nothing(company):
    faulty = BY_HAND.replace("[SUPPLIER_INVOICE]", "[INVOICE]").replace("field: grossAmount", "field: gross") + "x: 1"
    assert pointers(imports(company.paula, faulty)) == {"/documentTypes/0", "/steps/1/includeWhen/field", "/x"}

    repeated = imports(company.paula, BY_HAND + "templateKey: again")
    assert (refusal(repeated), repeated.json()["line"]) == ((422, "unreadable-file"), 14)
    assert refusal(imports(company.paula, b"")) == (422, "empty-file")
    assert pointers(imports(company.paula, "- a list")) == {""}
    assert pointers(imports(company.paula, BY_HAND, note="a\x00b")) == {"/changeNote"}
    assert pointers(company.paula.post("/templates/import", content=BY_HAND)) == {"/changeNote"}
    assert company.rows("workflow_template_versions") == []


def test_files_need_a_policy_role_and_a_retried_import_drafts_once(company):
    assert refusal(imports(company.anna, BY_HAND)) == (403, "missing-role")
    first, again = (ok(imports(company.paula, BY_HAND, key="once"), 201) for _ in range(2))

    assert first == again
    assert refusal(company.anna.get(f"{path_of(first)}/export")) == (403, "missing-role")
    assert pointers(company.paula.get(f"{path_of(first)}/export", format="xml")) == {"/format"}


def test_the_published_schema_tells_a_good_template_from_a_bad_one(company):
    schema = ok(company.paula.get("/schemas/workflow-template"))
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)

    assert schema == template_schema()
    validator.validate(standard_template())
    bad = template(step("a", "anna", mode="MOST"), step("b", "bo", includeWen=above("1.00 SEK")))
    assert {error.json_path for error in validator.iter_errors(bad)} == {"$.steps[0].mode", "$.steps[1]"}
