import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator

from app.policy.service.exchange import template_schema
from tests.support.route_table import APP, OPERATIONS

PUBLISHED = Path(__file__).parents[2] / "openapi" / "openapi.json"


def test_the_published_description_is_the_applications():
    current = PUBLISHED.is_file() and json.loads(PUBLISHED.read_text(encoding="utf-8")) == APP.openapi()

    assert current, "Run `attestary openapi` and commit what it writes."


def test_every_reference_leads_to_a_valid_schema():
    schemas = APP.openapi()["components"]["schemas"]

    assert set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(APP.openapi()))) <= set(schemas)
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)


def test_no_schema_is_named_after_its_module():
    """As happens when two models share a name. Generated clients would then break when a file moves."""
    assert [name for name in APP.openapi()["components"]["schemas"] if "__" in name] == []


def test_every_operation_has_a_name_of_its_own():
    names = [each.described["operationId"] for each in OPERATIONS]

    assert sorted(names) == sorted(set(names))


def test_every_operation_describes_what_admission_asks_of_it():
    for each in OPERATIONS:
        given = {(parameter["in"], parameter["name"]) for parameter in each.described["parameters"]}

        assert {name for place, name in given if place == "path"} == set(each.route.param_convertors), each
        assert (("header", "Idempotency-Key") in given) == each.terms.mutates, each
        assert (("header", "If-Match") in given) == bool(each.terms.if_match), each
        assert [scope for one in each.described["security"] for scope in one["bearer"]] == list(each.terms.scopes)
        assert set(each.described["responses"]["422"]["content"]) == {"application/problem+json"}, each


def test_the_published_template_schema_is_the_languages():
    assert json.loads(PUBLISHED.with_name("workflow-template.schema.json").read_bytes()) == template_schema()
