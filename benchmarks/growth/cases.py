"""The requests that are timed. Each gives the same amount of answer at either size."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import cycle
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

from benchmarks.client import Api
from benchmarks.growth import company
from benchmarks.growth.company import APPROVER, CLEARING, DAY, DELEGATE, EMPLOYEE, LARGE, SMALL, People, ref_of
from benchmarks.growth.copies import FIRST_DAY
from benchmarks.production import Production

PAGE = 50
_TO_APPROVE = """
    select m.ref, t.id, t.version from workflow_task_snapshots t
      join memberships m on (m.tenant_id, m.id) = (t.tenant_id, t.assigned_membership_id)
     where t.state = 'ACTIONABLE' and m.ref = any(%s) order by random() limit %s
"""
# A server that has been running has the last days in memory. One that has just started has not.
_READ_RECENT = """
    select sum((select sum(length(c.body || e.event_hash))
                  from audit_events e join contents c on (c.tenant_id, c.id) = (e.tenant_id, e.id)
                 where (e.tenant_id, e.subject_id) = (d.tenant_id, d.id))),
           sum((select count(*) from document_participants p where (p.tenant_id, p.document_id) = (d.tenant_id, d.id)))
      from (select * from documents order by tenant_id desc, id desc limit %s) d
"""


@dataclass(frozen=True, slots=True)
class Request:
    who: str
    path: str
    # How many the answer must list.
    items: int | None = None
    body: object = None
    etag: str | None = None


class Side:
    """One of the two deployments."""

    def __init__(self, stage: Production, api: Api, documents: int) -> None:
        self.stage, self.api, self.days = stage, api, documents // DAY
        self.people, self.dice = People(stage), random.Random()

    def send(self, request: Request) -> bytes:
        method, token = "GET" if request.body is None else "POST", self.people.tokens[request.who]
        return self.api.send(token, method, company.PATH + request.path, request.body, request.etag)

    def any_number(self, days: int | None = None) -> str:
        """Of a document from the last `days`, or of any age."""
        return f"{FIRST_DAY + self.days - 1 - self.dice.randrange(days or self.days)}{self.dice.randrange(DAY):03}"


# Gives at least so many requests. What it does to prepare one is not timed.
Case = Callable[[Side, int], Iterator[Request]]


def _approve(side: Side, times: int) -> Iterator[Request]:
    tasks = side.stage.sql(_TO_APPROVE, CLEARING, times)
    if len(tasks) < times:
        raise RuntimeError(f"Only {len(tasks)} tasks are left to approve. Ask for fewer rounds, or load again.")
    return (Request(who, f"/tasks/{task}/approve", body={}, etag=f'"task:{version}"') for who, task, version in tasks)


def _submit(side: Side, _: int) -> Iterator[Request]:
    # For an owner whose inbox is not measured.
    for paper in cycle(company.papers(datetime.now(UTC).date())):
        if paper.supplier:
            new = replace(paper, number=uuid4().hex[:12], owner=company.OWNERS[-1])
            yield Request("erp", "/documents", body=new.request())


def _approve_new(side: Side, times: int) -> Iterator[Request]:
    for submit in _submit(side, times):
        run = json.loads(side.send(submit))["workflow"]["workflowId"]
        tasks = side.people.get(side.api, "erp", f"/workflows/{run}")["tasks"]
        (task,) = (each for each in tasks if each["state"] == "ACTIONABLE")
        yield Request(task["memberRef"], f"/tasks/{task['taskId']}/approve", body={}, etag='"workflow:0"')


def _list(who: str, path: str, items: int = PAGE, page: int = 1, limit: int = PAGE, **filters: object) -> Case:
    """A filter may be a function of the side, which is asked anew for each request."""

    def requests(side: Side, _: int) -> Iterator[Request]:
        while True:
            query = {name: each(side) if callable(each) else each for name, each in filters.items()} | {"limit": limit}
            for _ in range(page - 1):
                query["cursor"] = side.people.get(side.api, who, f"{path}?{urlencode(query)}")["nextCursor"]
            yield Request(who, f"{path}?{urlencode(query)}", items)

    return requests


def _search(who: str = "erp", **options: Any) -> Case:
    return _list(who, "/documents", **options)


def _issued(days_after_first: int) -> Callable[[Side], object]:
    def day(side: Side) -> object:
        ((first,),) = side.stage.sql("select created_at::date from documents order by tenant_id, id limit 1")
        return first + timedelta(days_after_first)

    return day


def _history(days: int | None) -> Case:
    def requests(side: Side, _: int) -> Iterator[Request]:
        if days:
            side.stage.sql(_READ_RECENT, (days + 1) * DAY)
        while True:
            found = side.people.get(side.api, "erp", f"/documents?externalRef={side.any_number(days)}")
            yield Request("erp", f"/documents/{found['items'][0]['documentId']}/history")

    return requests


CASES: dict[str, Case] = {
    # Each is the same page again and again, so its runs are in the server's memory. Loading them is not timed.
    "Inbox": _list(APPROVER, "/inbox"),
    "Inbox, delegate": _list(DELEGATE, "/inbox"),
    "Inbox, delegate, third page of 25": _list(DELEGATE, "/inbox", items=25, page=3, limit=25),
    "Search, no filter": _search(),
    "Search, state": _search(state="REJECTED"),
    "Search, type": _search(documentType="EXPENSE_CLAIM"),
    "Search, type that none has": _search(documentType="PAYSLIP", items=0),
    "Search, owner": _search(ownerRef=EMPLOYEE),
    "Search, small supplier": _search(supplierRef=ref_of(SMALL)),
    "Search, large supplier, third page": _search(supplierRef=ref_of(LARGE), page=3),
    "Search, large supplier and amount": _search(supplierRef=ref_of(LARGE), minimumAmount="10000"),
    "Search, narrow range of amounts": _search(minimumAmount="20000", maximumAmount="21500"),
    "Search, wide range of amounts": _search(minimumAmount="10000"),
    "Search, the oldest week": _search(issuedFrom=_issued(0), issuedTo=_issued(6)),
    "Search, text: a number": _search(q=lambda side: f"F-{side.any_number()}", items=1),
    "Search, text: a name": _search(q=SMALL),
    "Search, text: a beginning, third page": _search(q="nord", page=3),
    "Search, text that none has": _search(q="nordisk kaffe", items=0),
    "Search, by an approver": _search(APPROVER),
    "Search, by an approver, text": _search(APPROVER, q="frakt", items=20, limit=20),
    "Search, by a delegate": _search(DELEGATE),
    "History, of the last ten days": _history(10),
    "History, of any age": _history(None),
    "Approve, a new document": _approve_new,
    "Approve, of any age": _approve,
    "Create and submit": _submit,
}
