"""How long an approve and an inbox take when requests arrive at random, whether or not earlier ones are answered."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event
from urllib.parse import urlencode

from benchmarks.client import Api
from benchmarks.contest import LEAD_IN, documents_for, expect
from benchmarks.load import closed_loop, connected, paced
from benchmarks.ours import Ours
from benchmarks.tenant import APPROVERS, Approval, approve_all

APPROVES_PER_INBOX = 5
# Left waiting for each approver, so that every inbox fills a page.
_PAGE = 50


@dataclass(frozen=True, slots=True)
class Latencies:
    """In milliseconds."""

    approve: list[float]
    inbox: list[float]
    # Pages whose runs the process has yet to load, read one at a time with nothing else going on.
    unseen_inbox: list[float]


@dataclass(frozen=True, slots=True)
class _Approve:
    approval: Approval
    after: Event | None
    done: Event


def latencies(ours: Ours, decisions_per_second: float, seconds: float) -> Latencies:
    """The inboxes are read on top of the decisions."""

    def send(api: Api, request: _Approve | str) -> None:
        if isinstance(request, str):
            # Not parsed, which would hold the other clients up.
            api.send(ours.tenant.tokens[request], "GET", f"{ours.tenant.path}/inbox")
            return
        try:
            if request.after:
                request.after.wait()
            request.approval.send(api)
        finally:
            request.done.set()

    with connected(ours.service) as clients:
        for decided in range(len(APPROVERS)):
            closed_loop(clients, [route[:decided] for route in ours.submit(clients, _PAGE)], approve_all)
            ours.decisions += _PAGE * decided
        lead_in = ours.submit(clients, LEAD_IN)
        routes = ours.submit(clients, documents_for(seconds, decisions_per_second))
        ours.settle()
        ours.stage.sql("vacuum analyze")
        closed_loop(clients, lead_in, approve_all)
        unseen = list(_page_through(ours, clients[0]))
        closed_loop(clients, APPROVERS * 3 * len(clients), send)
        ours.settle()
        requests, rate = list(_requests(routes)), decisions_per_second * (1 + 1 / APPROVES_PER_INBOX)
        took = paced(clients, requests, send, rate, len(requests) / rate, random.Random(1))
        for approver in APPROVERS:
            expect("Tasks in an inbox's page", len(ours.tenant.read(clients[0], approver, "/inbox")["items"]), _PAGE)
    expect(f"Requests answered in twice the time planned, at {rate:.0f} a second", len(took), len(requests))
    ours.count_as_approved(LEAD_IN + len(routes))
    ours.settle()
    return Latencies(
        approve=[1000 * each for request, each in took if isinstance(request, _Approve)],
        inbox=[1000 * each for request, each in took if isinstance(request, str)],
        unseen_inbox=unseen,
    )


def _page_through(ours: Ours, api: Api) -> Iterator[float]:
    """The milliseconds of each full page of the first approver's inbox."""
    query = ""
    while True:
        started = time.perf_counter()
        page = ours.tenant.read(api, APPROVERS[0], f"/inbox{query}")
        if len(page["items"]) == _PAGE:
            yield 1000 * (time.perf_counter() - started)
        if not page["nextCursor"]:
            return
        query = "?" + urlencode({"cursor": page["nextCursor"]})


def _requests(routes: list[list[Approval]]) -> Iterator[_Approve | str]:
    """All first approvals, then all second ones, so that one seldom has to wait for the one before it."""
    latest: list[Event | None] = [None] * len(routes)
    for step, approver in enumerate(APPROVERS):
        for number, route in enumerate(routes):
            request = _Approve(route[step], latest[number], Event())
            latest[number] = request.done
            yield request
            if (step * len(routes) + number) % APPROVES_PER_INBOX == 0:
                yield approver
