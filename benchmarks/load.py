"""Clients that send as fast as they are answered, or at a set pace."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from random import Random
from threading import Event, Lock
from typing import TypeVar

from benchmarks.client import Api
from benchmarks.production import Service
from benchmarks.usage import accepted_by

T = TypeVar("T")
U = TypeVar("U")

CLIENTS = 8
_SPREAD_SECONDS = 60


@contextmanager
def connected(service: Service, count: int = CLIENTS) -> Iterator[list[Api]]:
    """Connections shared evenly among the service's processes, as a load balancer would share them.

    The kernel gives each to whichever process wakes first, so one that lands on a full process is made again.
    """
    share, deadline = math.ceil(count / service.processes), time.monotonic() + _SPREAD_SECONDS
    held: Counter[int] = Counter()
    clients: list[Api] = []
    with ExitStack() as stack:
        while len(clients) < count:
            api, pid = stack.enter_context(closing(Api(service.port))), None
            while pid is None:
                if time.monotonic() > deadline:
                    raise RuntimeError(f"{count} connections could not be spread over {service.processes} processes.")
                time.sleep(0.001)
                pid = accepted_by(service.pid, service.port, api.own_port)
            if held[pid] < share:
                held[pid] += 1
                clients.append(api)
            else:
                api.close()
        yield clients


def closed_loop(
    clients: Sequence[Api], items: Iterable[T], work: Callable[[Api, T], U], seconds: float = math.inf
) -> list[U]:
    """Each client takes the next item once it is free, until there is none or the time is up.

    Given an iterator, it leaves the items that were not begun in it.
    """
    waiting, taking, abandoned = iter(items), Lock(), Event()
    deadline = time.monotonic() + seconds
    done: list[U] = []

    def client(api: Api) -> None:
        while time.monotonic() < deadline and not abandoned.is_set():
            with taking:
                try:
                    item = next(waiting)
                except StopIteration:
                    return
            done.append(work(api, item))

    with ThreadPoolExecutor(len(clients)) as pool:
        try:
            for future in wait([pool.submit(client, api) for api in clients], return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            abandoned.set()
    return done


def paced(
    clients: Sequence[Api],
    items: Iterable[T],
    work: Callable[[Api, T], object],
    per_second: float,
    seconds: float,
    chance: Random | None = None,
) -> list[tuple[T, float]]:
    """Begins items at even intervals, or with `chance` at random moments, and gives each with its seconds.

    They count from when it should have begun, so a stall is charged to everything that it held up. A load that
    falls far behind is ended at twice its time.
    """
    numbers = range(round(per_second * seconds))
    moments = sorted(chance.uniform(0, seconds) if chance else number / per_second for number in numbers)
    started = time.perf_counter()
    plan = zip((started + moment for moment in moments), items, strict=False)

    def on_time(api: Api, planned: tuple[float, T]) -> tuple[T, float]:
        due, item = planned
        time.sleep(max(0, due - time.perf_counter()))
        work(api, item)
        return item, time.perf_counter() - due

    return closed_loop(clients, plan, on_time, 2 * seconds)
