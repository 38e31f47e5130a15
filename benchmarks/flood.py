"""One tenant's approvals at a calm pace, alone and while another tenant sends as fast as it is answered."""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import c_long
from itertools import chain, islice, repeat, takewhile
from multiprocessing.synchronize import Event

from app.db.shares import REMEMBERED
from app.wiring.signals import until_signalled
from benchmarks.client import Api
from benchmarks.figures import Verdicts, percentile
from benchmarks.load import closed_loop, connected, paced
from benchmarks.options import up_to
from benchmarks.production import Service, production
from benchmarks.tenant import APPROVERS, Approval, Tenant, approve_all

_PER_SECOND, _WARM_UP_DOCUMENTS, _START_SECONDS = 20, 60, 120
# The flood has a process of its own, or its threads would hold up the client that is being timed.
_FORK = multiprocessing.get_context("fork")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=up_to(20), default=3, help="each is one calm and one flooded turn (3)")
    parser.add_argument("--seconds", type=up_to(120), default=15, help="of each turn (15)")
    parser.add_argument("--connections", type=up_to(256), default=64, help="of the flooding tenant (64)")
    parser.add_argument("--processes", type=up_to(16), default=2, help="API processes (2)")
    options = parser.parse_args()
    calm: list[float] = []
    flooded: list[float] = []
    with until_signalled() as stop, production() as stage, stage.serve(options.processes) as service:
        print(stage.describe(), flush=True)
        quiet = Tenant(stage, service.port, "quiet")
        per_turn = _PER_SECOND * options.seconds
        documents = 2 * options.rounds * per_turn // len(APPROVERS) + 1
        with connected(service) as clients:
            closed_loop(clients, repeat(quiet, _WARM_UP_DOCUMENTS), _take_one_through)
            routes = closed_loop(clients, range(documents), lambda api, _: quiet.approvals(api, quiet.submit(api)))
        stage.sql("vacuum analyze")
        stage.sql("checkpoint")
        # All first approvals, then all second ones, so that none overtakes the one before it.
        approvals = chain.from_iterable(zip(*routes, strict=True))

        def turn(clients: list[Api]) -> list[float]:
            timed = paced(clients, islice(approvals, per_turn), _send, _PER_SECOND, options.seconds)
            return [seconds * 1000 for _, seconds in timed]

        sent = _FORK.RawValue(c_long)
        for number in range(options.rounds):
            loud = Tenant(stage, service.port, f"loud-{number}")
            with connected(service, 2 * options.processes) as clients:
                calm += turn(clients)
                with _flooding(service, loud, options.connections, sent):
                    flooded += turn(clients)
        with connected(service, options.connections) as clients:
            time.sleep(REMEMBERED)
            alone = len(closed_loop(clients, repeat(quiet), _take_one_through, options.seconds)) / options.seconds
        for name, times in (("Alone", calm), ("Beside the flood", flooded)):
            print(f"{name:18} median {statistics.median(times):.1f} ms, p99 {percentile(times, 99):.1f} ms")
        print(f"The flood took about {sent.value / options.rounds / options.seconds:.0f} documents a second through,")
        print(f"and such a flood takes {alone:.0f} while no other tenant is about.")
        Verdicts().at_most("Another tenant's p99 in a flood", percentile(flooded, 99) / percentile(calm, 99), 2, "x")
    return 130 if stop.requested else 0


def _send(api: Api, approval: Approval) -> None:
    approval.send(api)


def _take_one_through(api: Api, tenant: Tenant) -> None:
    approve_all(api, tenant.approvals(api, tenant.submit(api)))


@contextmanager
def _flooding(service: Service, tenant: Tenant, connections: int, sent: c_long) -> Iterator[None]:
    began, enough = _FORK.Event(), _FORK.Event()
    process = _FORK.Process(target=_flood, args=(service, tenant, connections, began, enough, sent), daemon=True)
    process.start()
    try:
        if not began.wait(_START_SECONDS):
            raise RuntimeError("The flood did not begin.")
        yield
    finally:
        enough.set()
        process.join()
    if process.exitcode:
        raise RuntimeError("The flood broke off, so the other tenant had it easy.")


def _flood(service: Service, tenant: Tenant, connections: int, began: Event, enough: Event, sent: c_long) -> None:
    with suppress(KeyboardInterrupt), connected(service, connections) as clients:
        began.set()
        sent.value += len(
            closed_loop(clients, takewhile(lambda _: not enough.is_set(), repeat(tenant)), _take_one_through)
        )
