"""openapi/released.json holds what the last release promised. `make promise` adds to it."""

import copy
import json

import pytest

from tests.support.commands import ROOT
from tests.support.compatibility import breaks, promises

CURRENT = promises(ROOT / "openapi")
APPROVE = "POST /v1/tenants/{slug}/tasks/{taskId}/approve"
FEED = "GET /v1/tenants/{slug}/events"
APPROVED = "workflow.approved.v1.json"


def test_nothing_that_was_released_is_broken():
    assert breaks(json.loads((ROOT / "openapi/released.json").read_bytes()), CURRENT) == []


def fields(api, schema):
    return api["schemas"][schema]["properties"]


def parameter(api, name):
    return next(each for each in api["operations"][FEED]["parameters"] if each["name"] == name)


def outcome(api):
    return api["events"][APPROVED]["properties"]["outcome"]


def after(change):
    changed = copy.deepcopy(CURRENT)
    change(changed)
    return "\n".join(breaks(CURRENT, changed))


BREAKING = {
    "approve is gone": lambda api: api["operations"].pop(APPROVE),
    "no longer answers 200": lambda api: api["operations"][APPROVE]["responses"].pop("200"),
    "no longer lets a caller in": lambda api: api["operations"][FEED].update(security=[{"bearer": ["other"]}]),
    "after in query is now required": lambda api: parameter(api, "after").update(required=True),
    "limit in query has a tighter maximum": lambda api: parameter(api, "limit")["schema"].update(maximum=100),
    "no longer defaults to 100": lambda api: parameter(api, "limit")["schema"].update(default=10),
    "body.comment is gone": lambda api: fields(api, "Approve").pop("comment"),
    "body.comment is now required": lambda api: api["schemas"]["Approve"].update(required=["comment"]),
    "body.comment has changed its type": lambda api: fields(api, "Approve")["comment"]["anyOf"].pop(),
    "no longer takes 'FINAL'": lambda api: fields(api, "Reject")["disposition"]["enum"].remove("FINAL"),
    "200.decisionId is gone": lambda api: fields(api, "Approved").pop("decisionId"),
    "200.etag may now be absent": lambda api: api["schemas"]["Approved"]["required"].remove("etag"),
    "200.taskVersion has changed its type": lambda api: fields(api, "Approved")["taskVersion"].update(type="string"),
    "no longer gives 'APPROVED'": lambda api: api["schemas"]["WorkflowState"]["enum"].remove("APPROVED"),
    "200.items[].document.id is gone": lambda api: fields(api, "EventDocument").pop("id"),
    f"{APPROVED} is gone": lambda api: api["events"].pop(APPROVED),
    "$.outcome.mode is gone": lambda api: outcome(api)["properties"].pop("mode"),
    "$.outcome.approvedAt has another format": lambda api: outcome(api)["properties"]["approvedAt"].update(
        format="date"
    ),
    "$.outcome.mode has changed its type": lambda api: outcome(api)["properties"]["mode"].update(
        type=["string", "null"]
    ),
    "attestation.events.v1 is gone": lambda api: api["topics"].clear(),
}


@pytest.mark.parametrize("named", BREAKING)
def test_a_breaking_change_is_named(named):
    assert named in after(BREAKING[named])


def test_additions_break_nothing():
    def add(api):
        api["operations"]["GET /v1/new"] = api["operations"][FEED]
        fields(api, "Approve")["mood"] = fields(api, "Approved")["mood"] = {"type": "string"}
        api["schemas"]["Approved"]["required"].append("mood")
        api["schemas"]["WorkflowState"]["enum"].append("DORMANT")
        parameter(api, "limit")["schema"].update(maximum=1000)
        outcome(api)["properties"]["more"] = {"type": "string"}
        api["events"]["workflow.approved.v2.json"] = {"type": "object"}

    assert after(add) == ""
