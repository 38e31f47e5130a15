"""Versions of templates, document types and back-tests, in few words."""

import json
from functools import partial

from app.analysis.service import backtest
from app.workers.job_runner import JobRunner
from tests.support.company import ok
from tests.support.sealed import in_clear

LEAVE = {
    "displayName": "Leave request",
    "requiredFields": ["employeeRef"],
    "attributesSchema": {
        "type": "object",
        "properties": {"kind": {"type": "string"}, "days": {"type": "integer", "minimum": 1}},
        "required": ["days"],
    },
    "routingFacts": ["days"],
}


def path_of(version):
    return f"/templates/{version['templateKey']}/versions/{version['versionNo']}"


def fresh(company, version):
    return ok(company.paula.get(path_of(version)))


def command(person, version, name, **body):
    """Act on a version as it now stands."""
    return person.post(f"{path_of(version)}/{name}", body, etag=fresh(person.company, version)["etag"])


def tries_to_edit(person, version, definition):
    body = {"definition": definition, "changeNote": "Edited."}
    return person.put(path_of(version), body, etag=fresh(person.company, version)["etag"])


def faults(response):
    assert response.status_code == 422, response.text
    return {(error["pointer"], error["code"]) for error in response.json()["errors"]}


def recorded(company, action):
    """The facts of the ledger's entries of one action, oldest first."""
    rows = company.deployment.sql(
        "select c.* from audit_events a join contents c using (tenant_id, id)"
        " where tenant_id = %s and a.action = %s order by a.occurred_at, a.chain_no",
        company.id,
        action,
    )
    return [json.loads(row.body)["facts"] for row in in_clear(company.deployment, "contents", rows)]


def all_pages(person, path, limit=200):
    items, cursor = [], {}
    while True:
        page = ok(person.get(path, limit=limit, **cursor))
        items += page["items"]
        if page["nextCursor"] is None:
            return items
        cursor = {"cursor": page["nextCursor"]}


def work_off(deployment, slice_size=backtest.SLICE):
    with deployment.database("worker") as db:
        runner = JobRunner(db, {backtest.KIND: partial(backtest.run_slice, size=slice_size)})
        while runner.run_due():
            pass


class Backtest:
    def __init__(self, person, *versions, **filters):
        drafts = [{"templateKey": each["templateKey"], "versionNo": each["versionNo"]} for each in versions]
        self.person = person
        self.response = person.post("/policy/backtests", {"drafts": drafts, **filters})
        self.id = ok(self.response, 202)["operationId"]
        self.path, self.changes_path = f"/operations/{self.id}", f"/policy/backtests/{self.id}/changes"

    def run(self, **options):
        work_off(self.person.company.deployment, **options)
        assert self.operation["state"] == "SUCCEEDED"
        return self

    @property
    def operation(self):
        return ok(self.person.get(self.path))

    @property
    def totals(self):
        return self.operation["result"]

    @property
    def changes(self):
        return {item["documentId"]: item for item in all_pages(self.person, self.changes_path)}
