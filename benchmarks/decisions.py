"""Decisions per second over HTTP, beside stock pgbench on the same server, and the round trips of one approve."""

import argparse
import time
from contextlib import closing
from functools import partial

from app.wiring.signals import until_signalled
from benchmarks.client import Api
from benchmarks.figures import Verdicts
from benchmarks.load import CLIENTS, closed_loop, connected
from benchmarks.options import up_to
from benchmarks.pgbench import Pgbench
from benchmarks.production import Production, production
from benchmarks.tenant import APPROVERS, Approval, Tenant, approve_all
from benchmarks.usage import cpu_seconds
from tests.support.round_trips import tapped

# Enough for each connection to have prepared its statements.
_WARM_UP_DOCUMENTS = 4 * CLIENTS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=up_to(100_000), default=2000, help="each takes three decisions (2000)")
    parser.add_argument("--seconds", type=up_to(600), default=20, help="the longest that each side runs (20)")
    parser.add_argument("--processes", type=up_to(16), default=2, help="API processes (2)")
    parser.add_argument("--scale", type=up_to(100), default=10, help="pgbench's scale (10)")
    options = parser.parse_args()
    with until_signalled() as stop, production() as stage:
        print(stage.describe(), flush=True)
        with stage.serve(options.processes) as service, connected(service) as clients:
            tenant, count = Tenant(stage, service.port), options.documents + _WARM_UP_DOCUMENTS + 2
            routes = closed_loop(clients, range(count), lambda api, _: tenant.approvals(api, tenant.submit(api)))
            spare, routes = routes[:2], routes[2:]
            closed_loop(clients, routes[:_WARM_UP_DOCUMENTS], approve_all)
            stage.sql("vacuum analyze")
            stage.sql("checkpoint")
            app, database, client = cpu_seconds(service.pid), cpu_seconds(stage.postgres_pid), time.process_time()
            started = time.perf_counter()
            documents = len(closed_loop(clients, routes[_WARM_UP_DOCUMENTS:], approve_all, options.seconds))
            decisions = documents * len(APPROVERS)
            rate = decisions / (time.perf_counter() - started)
            used = (cpu_seconds(service.pid) - app, cpu_seconds(stage.postgres_pid) - database)
            app, database, client = (each / decisions * 1000 for each in (*used, time.process_time() - client))
        stored = stage.sql("select count(*) from workflow_instances where state = 'APPROVED'")[0][0]
        if stored != documents + _WARM_UP_DOCUMENTS:
            raise RuntimeError(f"{documents + _WARM_UP_DOCUMENTS} were approved, but the database has {stored}.")
        print(f"{rate:.0f} decisions a second; ms of CPU: app {app:.2f}, database {database:.2f}, client {client:.2f}")
        transactions = Pgbench(stage, options.scale).run(options.seconds)[1]
        print(f"Round trips of each approve: {_round_trips(stage, *spare)}")
        Verdicts().at_least("Decisions beside stock pgbench", rate / transactions, 0.09, "x")
    return 130 if stop.requested else 0


def _round_trips(stage: Production, warm_up: list[Approval], route: list[Approval]) -> list[int]:
    with tapped(stage.logins.app) as wire, stage.serve(1, wire.url) as service, closing(Api(service.port)) as api:
        # A new process first reads the tenant's directory.
        approve_all(api, warm_up)
        return [wire.during(partial(approval.send, api))[1] for approval in route]
