import json
import re

import pytest
from jsonschema import Draft7Validator

from app.cli import generated
from app.outbox.catalogue.documents import asyncapi
from app.outbox.catalogue.types import EVENT_TYPES
from tests.support.catalogue import faults_of
from tests.support.commands import ROOT

EXAMPLE = json.loads(re.search(r"```json\n(.*?)```", (ROOT / "docs/integration/events.md").read_text(), re.DOTALL)[1])


def test_the_published_catalogue_is_current():
    wanted = {
        f"openapi/{name}": make for name, make in generated.OPENAPI.items() if name.startswith(("events/", "async"))
    }
    wanted["docs/integration/event-types.md"] = generated.DOCS["integration/event-types.md"]

    assert {name: (ROOT / name).read_text() for name in wanted} == {name: make() for name, make in wanted.items()}
    assert len(list((ROOT / "openapi/events").iterdir())) == len(EVENT_TYPES)


def test_every_message_leads_to_the_valid_schema_of_its_type():
    for message in asyncapi()["channels"]["events"]["messages"].values():
        schema = json.loads((ROOT / "openapi" / message["payload"]["$ref"]).read_bytes())

        Draft7Validator.check_schema(schema)
        assert schema["properties"]["eventType"]["const"] == message["name"]


def test_the_manuals_example_fits_its_schema():
    assert faults_of(EXAMPLE) == ()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"amount": "100.00"}, "'amount' was unexpected"),
        ({"outcome": {"mode": "STANDARD"}}, "'approvedAt' is a required property"),
        ({"outcome": EXAMPLE["outcome"] | {"mode": "LUCK"}}, "'LUCK' is not one of"),
        ({"eventId": "7"}, "$.eventId"),
        ({"eventVersion": 2}, "is not in app/outbox/catalogue"),
    ],
)
def test_an_event_that_departs_from_the_catalogue_is_noticed(change, named):
    assert named in "".join(faults_of(EXAMPLE | change))
