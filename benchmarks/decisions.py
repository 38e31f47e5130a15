"""Decisions per second over HTTP, beside stock pgbench on the same server, and the round trips of one approve."""

import argparse
import os
import platform
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event
from typing import TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from app.dev.demo.files import HERE, read_yaml
from app.wiring.signals import until_signalled
from benchmarks.production import Api, Production, production
from tests.support.round_trips import tapped

T = TypeVar("T")
U = TypeVar("U")

CLIENTS = 8
TENANT = "/v1/tenants/bench"
APPROVERS = ("anna", "bo", "fia")
# Enough for each connection to have prepared its statements.
_WARM_UP_DOCUMENTS = 4 * CLIENTS

# A document's approvals in order, each as a token and a path.
Route = list[tuple[str, str]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=_up_to(100_000), default=2000, help="each takes three decisions (2000)")
    parser.add_argument("--seconds", type=_up_to(600), default=20, help="the longest that each side runs (20)")
    parser.add_argument("--processes", type=_up_to(16), default=2, help="API processes (2)")
    parser.add_argument("--scale", type=_up_to(100), default=10, help="pgbench's scale (10)")
    options = parser.parse_args()
    with until_signalled() as stop, production() as stage:
        _describe(stage, options.processes)
        with stage.serve(options.processes) as port:
            tokens = _set_up(stage, port)
            count = options.documents + _WARM_UP_DOCUMENTS + 2
            routes = _shared_out(port, range(count), lambda api, number: _submit(api, tokens, number))
            spare, routes = routes[:2], routes[2:]
            _shared_out(port, routes[:_WARM_UP_DOCUMENTS], _approve)
            _settle(stage)
            rate = _measure(stage, port, routes[_WARM_UP_DOCUMENTS:], options.seconds)
        transactions = _pgbench(stage, options.scale, options.seconds)
        print(f"pgbench      {transactions:8.0f} per second (-c {CLIENTS} -M prepared, scale {options.scale})")
        print(f"ratio        {rate / transactions:8.3f} decisions for each pgbench transaction")
        trips = _round_trips(stage, *spare)
        print(f"round trips  {max(trips):8} at most for one approve (by step: {', '.join(map(str, trips))})")
    return 130 if stop.requested else 0


def _up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"choose from 1 to {most}")
        return int(text)

    return number


def _describe(stage: Production, processes: int) -> None:
    with psycopg.connect(stage.postgres.url) as connection:
        names = ("server_version", "fsync", "synchronous_commit")
        version, fsync, commit = (connection.execute(f"show {name}").fetchall()[0][0] for name in names)
    print(f"{os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}; Python {platform.python_version()}")
    print(f"PostgreSQL {version.split()[0]}, fsync {fsync}, synchronous_commit {commit}")
    print(f"{CLIENTS} clients, {processes} API processes, no workers", flush=True)


def _set_up(stage: Production, port: int) -> dict[str, str]:
    script = read_yaml(HERE / "story.yaml")
    tokens = {subject: stage.token(subject) for subject in ("admin", "paula", "petra", "erp", *APPROVERS)}
    admin = {"ref": "admin", "subject": "admin", "displayName": "Admin"}
    with closing(Api(port)) as api:
        api.call(tokens["admin"], "POST", "/v1/tenants", {"slug": "bench", "displayName": "Bench", "admin": admin})
        api.call(tokens["admin"], "POST", f"{TENANT}/directory/sync", script["directory"])
        body = {"definition": script["template"], "changeNote": "For the benchmark."}
        draft = api.call(tokens["paula"], "POST", f"{TENANT}/templates", body)
        publish = f"{TENANT}/templates/{draft['templateKey']}/versions/1/publish"
        api.call(tokens["petra"], "POST", publish, {}, draft["etag"])
    return tokens


def _submit(api: Api, tokens: dict[str, str], number: int) -> Route:
    content = {"displayRef": f"F-{number}", "supplierRef": f"supplier-{number}", "legalEntityRef": "entity-se"}
    content |= {"costCenterRef": "cc-410", "grossAmount": "18750.00", "currency": "SEK"}
    body = {"documentType": "SUPPLIER_INVOICE", "externalRef": str(number), "content": content, "submit": True}
    workflow_id = api.call(tokens["erp"], "POST", f"{TENANT}/documents", body)["workflow"]["workflowId"]
    tasks = api.call(tokens["erp"], "GET", f"{TENANT}/workflows/{workflow_id}")["tasks"]
    task_ids = {task["memberRef"]: task["taskId"] for task in tasks}
    return [(tokens[ref], f"{TENANT}/tasks/{task_ids[ref]}/approve") for ref in APPROVERS]


def _approve(api: Api, route: Route) -> list[float]:
    """Each decision's seconds."""
    seconds = []
    for version, (token, path) in enumerate(route):
        started = time.perf_counter()
        api.call(token, "POST", path, {}, f'"workflow:{version}"')
        seconds.append(time.perf_counter() - started)
    return seconds


def _shared_out(port: int, items: Sequence[T], work: Callable[[Api, T], U], seconds: float = 3600) -> list[U]:
    """The clients take items from one queue until it is empty or the time is up."""
    waiting: SimpleQueue[T] = SimpleQueue()
    for item in items:
        waiting.put(item)
    deadline, abandoned = time.monotonic() + seconds, Event()

    def client() -> list[U]:
        done = []
        with closing(Api(port)) as api, suppress(Empty):
            while time.monotonic() < deadline and not abandoned.is_set():
                done.append(work(api, waiting.get_nowait()))
        return done

    with ThreadPoolExecutor(CLIENTS) as pool:
        try:
            return [result for future in [pool.submit(client) for _ in range(CLIENTS)] for result in future.result()]
        finally:
            abandoned.set()


def _settle(stage: Production) -> None:
    """As `pgbench -i` does for its tables, so that neither side pays for its own loading."""
    with psycopg.connect(stage.postgres.url, autocommit=True) as connection:
        connection.execute("vacuum analyze")
        connection.execute("checkpoint")


def _measure(stage: Production, port: int, routes: Sequence[Route], longest: int) -> float:
    before, started = _approved(stage), time.perf_counter()
    documents = _shared_out(port, routes, _approve, longest)
    elapsed = time.perf_counter() - started
    if (stored := _approved(stage) - before) != len(documents):
        raise RuntimeError(f"{len(documents)} documents were approved over HTTP, but the database has {stored}.")
    seconds = [each for document in documents for each in document]
    cuts, rate = statistics.quantiles(seconds, n=100, method="inclusive"), len(seconds) / elapsed
    print(f"decisions    {rate:8.0f} per second ({len(seconds)} in {elapsed:.1f} s)")
    print(f"latency      {cuts[49] * 1000:8.1f} ms median, {cuts[98] * 1000:.1f} ms at the 99th percentile", flush=True)
    return rate


def _approved(stage: Production) -> int:
    with psycopg.connect(stage.logins.operator) as operator:
        return int(
            operator.execute("select count(*) from workflow_instances where state = 'APPROVED'").fetchall()[0][0]
        )


def _pgbench(stage: Production, scale: int, seconds: int) -> float:
    with psycopg.connect(stage.postgres.url, autocommit=True) as connection:
        connection.execute("create database pgbench")
    # In the environment, since any user can read a command line.
    login = {f"PG{name.upper()}": str(value) for name, value in conninfo_to_dict(stage.postgres.url).items()}

    def pgbench(*arguments: object) -> str:
        command = [str(each) for each in (stage.postgres.bin_dir / "pgbench", *arguments, "pgbench")]
        result = subprocess.run(command, env=login, capture_output=True, text=True, timeout=seconds + 600)
        if result.returncode:
            raise RuntimeError(f"pgbench failed:\n{result.stderr}")
        return result.stdout

    pgbench("-i", "-q", "-s", scale)
    _settle(stage)
    return float(re.findall(r"tps = ([0-9.]+)", pgbench("-c", CLIENTS, "-M", "prepared", "-T", seconds))[0])


def _round_trips(stage: Production, warm_up: Route, route: Route) -> list[int]:
    with tapped(stage.logins.app) as wire, stage.serve(1, wire.url) as port, closing(Api(port)) as api:
        # A new process first reads the tenant's directory.
        _approve(api, warm_up)
        return [
            wire.during(partial(api.call, token, "POST", path, {}, f'"workflow:{version}"'))[1]
            for version, (token, path) in enumerate(route)
        ]
