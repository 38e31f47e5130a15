import pytest

from app.kernel.refusal import Invalid
from app.policy.model.document_type import TypeDefinition
from app.policy.model.facts import attribute_facts
from app.policy.rules.attributes import attribute_faults
from tests.support.compiling import Desk, line, purchase
from tests.support.policies import document, invoice_of, payslip_of


@pytest.mark.parametrize(
    ("body", "places"),
    [
        (document("SUPPLIER_INVOICE"), {"displayRef", "supplierRef", "grossAmount"}),
        (document("PAYMENT_PROPOSAL"), {"lines"}),
        (invoice_of("1.00001 SEK", costCenterRef="cc-999"), {"grossAmount", "costCenterRef"}),
        (invoice_of("1 SEK", currency=None, legalEntityRef="entity-no"), {"currency", "legalEntityRef"}),
        (
            invoice_of("1 SEK", lines=[line("1", "cc-9", payeeAccount="x")]),
            {"lines/0/costCenterRef", "lines/0/payeeAccount"},
        ),
        (invoice_of("1 SEK", lines=[line("1")] * 10_001), {"lines"}),
        (payslip_of("1 SEK", periodEnd="2026-11-30"), {"periodEnd"}),
        (payslip_of("1 SEK", employee="nobody"), {"employeeRef"}),
        (purchase(attributes={"months": "3", "neededBy": "2027-02-30"}), {"attributes/months", "attributes/neededBy"}),
    ],
)
def test_content_is_refused_with_every_fault(body, places):
    with pytest.raises(Invalid) as caught:
        Desk().submission(body)
    assert {error.pointer.removeprefix("/content/") for error in caught.value.errors} == places


@pytest.mark.parametrize(
    ("name", "value", "valid"),
    [
        ("date-time", "2027-01-29T08:00:00Z", True),
        ("date-time", "tomorrow", False),
        ("regex", "a{99999999999999999999}", True),
    ],
)
def test_attribute_formats_are_a_fixed_set(name, value, valid):
    schema = {"type": "object", "properties": {"a": {"type": "string", "format": name}}}
    assert (attribute_faults(schema, {"a": value}, "") == []) is valid


def test_a_list_that_may_hold_more_than_texts_is_no_routing_fact():
    mixed = {"type": "array", "prefixItems": [{"type": "object"}], "items": {"type": "string"}}
    schema = {"type": "object", "properties": {"mixed": mixed, "name": {"type": "string"}}}
    definition = TypeDefinition(display_name="T", attributes_schema=schema, routing_facts=("mixed", "name"))
    assert list(attribute_facts(definition)) == ["attributes.name"]
