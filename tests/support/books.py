"""Reports and exports, in few words."""

import csv
import io
import json
from functools import partial
from uuid import UUID

import openpyxl

from app.audit import sequencing
from app.records.exports import job
from app.records.exports.handlers import export_jobs
from app.records.exports.model import WRITE
from app.workers.job_runner import JobRunner
from tests.support.company import ok


def place_entries(company):
    """Give this tenant's entries their positions, as a worker would."""
    with company.deployment.database("worker") as db:
        while db.run(UUID(company.id), sequencing.sequence):
            pass


def listed(person, path, limit=200, **filters):
    """Every row, across all pages."""
    items, cursor = [], {}
    while True:
        page = ok(person.get(path, limit=limit, **filters, **cursor))
        items += page["items"]
        if page["nextCursor"] is None:
            return items
        cursor = {"cursor": page["nextCursor"]}


def entries(person, **filters):
    return listed(person, "/audit/entries", **filters)


def report(person, name, **filters):
    return listed(person, f"/reports/{name}", **filters)


def totals(person, name, **filters):
    return ok(person.get(f"/reports/{name}/totals", **filters))


def amounts(totals_or_row):
    found = totals_or_row.get("amounts") or [each["amount"] for each in totals_or_row.get("currencies", ())]
    return [f"{each['value']} {each['currency']}" for each in found]


def run_export_jobs(deployment, batch=job.BATCH, blobs=None):
    blobs = blobs or deployment.storage.blobs
    with deployment.database("worker") as db:
        runner = JobRunner(db, {**export_jobs(blobs), WRITE: partial(job.write, blobs, batch=batch)})
        while runner.run_due():
            pass


def tries_to_export(person, name, file_format="JSONL", purpose="Year-end audit", **filters):
    return person.post(
        "/audit/exports", {"report": name, "format": file_format, "purpose": purpose, "filters": filters}
    )


class Export:
    def __init__(self, person, name, file_format="JSONL", **more):
        self.person, self.format = person, file_format
        self.response = tries_to_export(person, name, file_format, **more)
        self.id = ok(self.response, 202)["operationId"]
        self.path = f"/audit/exports/{self.id}"

    def written(self, **options):
        run_export_jobs(self.person.company.deployment, **options)
        assert self.state == "READY"
        return self

    def read(self):
        return ok(self.person.get(self.path))

    @property
    def state(self):
        return self.read()["state"]

    def tries_to_download(self):
        return self.person.get(f"{self.path}/file")

    def download(self):
        answer = self.tries_to_download()
        assert answer.status_code == 200, answer.text
        return answer.content

    def rows(self):
        return rows_in(self.download(), self.format)


def rows_in(data, file_format):
    if file_format == "JSONL":
        return [json.loads(line) for line in data.splitlines()]
    if file_format == "CSV":
        return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    sheets = [list(sheet.values) for sheet in openpyxl.load_workbook(io.BytesIO(data)) if sheet.title != "Summary"]
    return [dict(zip(heading, row, strict=True)) for heading, *rows in sheets for row in rows]
