"""Each process's memory over ten minutes of submitting, approving and reading inboxes, with the workers running."""

import argparse
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from statistics import linear_regression

from app.wiring.signals import until_signalled
from benchmarks.client import Api
from benchmarks.figures import Verdicts
from benchmarks.load import CLIENTS, closed_loop, connected
from benchmarks.options import up_to
from benchmarks.ours import OursWithWorkers, with_workers
from benchmarks.production import production
from benchmarks.tenant import APPROVERS, Approval
from benchmarks.usage import allocated_megabytes, resident_megabytes, tree
from tests.support.servers.kafka_jars import KafkaUnavailable

MOST_MEGABYTES = 200
# What counts as flat: the most that a process may grow after warming up.
MOST_GROWTH_MEGABYTES = 5
_WARM_UP_SHARE = 0.2
# Documents that wait for their approvals, so that the first approver's inbox fills a page.
_WAITING = 100


@dataclass(frozen=True, slots=True)
class Sample:
    second: float
    allocated: float


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=up_to(86_400), default=600, help="of which a fifth is warm-up (600)")
    parser.add_argument("--processes", type=up_to(CLIENTS), default=2, help="API processes (2)")
    options = parser.parse_args()
    if options.seconds < 10:
        parser.error("a soak needs at least 10 seconds")
    try:
        with until_signalled() as stop, production() as stage, with_workers(stage, options.processes) as ours:
            print(f"{stage.describe()}; {CLIENTS} clients for {options.seconds} s", flush=True)
            processes = dict(_processes(ours))
            samples = _soak(ours, processes, options.seconds)
            if replaced := [name for name, pid in _processes(ours) if processes.get(name) != pid]:
                raise RuntimeError(f"{replaced[0]} was not there at the start.")
            peaks = {name: resident_megabytes(pid, peak=True) for name, pid in processes.items()}
            _report(samples, peaks, _WARM_UP_SHARE * options.seconds)
            print(f"{ours.approved:,} documents approved. The workers were {ours.settle():.1f} s behind at the end.")
            ours.check()
    except KafkaUnavailable as error:
        raise SystemExit(f"The soak needs Kafka, and {error}") from error
    return 130 if stop.requested else 0


def _processes(ours: OursWithWorkers) -> Iterator[tuple[str, int]]:
    for role, part in (("serve", "app"), ("worker", "workers")):
        for first in ours.parts[part]:
            for pid in tree(first):
                command = Path(f"/proc/{pid}/cmdline").read_text()
                kind = "" if pid == first else "'s tracker" if "resource_tracker" in command else "'s API process"
                yield f"{role}{kind} {pid}", pid


def _soak(ours: OursWithWorkers, processes: dict[str, int], seconds: int) -> dict[str, list[Sample]]:
    tenant, samples = ours.tenant, {name: list[Sample]() for name in processes}

    def sampling() -> Iterator[int]:
        """Numbers for the documents. About once a second, the client that asks for one also takes the samples."""
        started, due = time.monotonic(), 0.0
        for number in count():
            if (second := time.monotonic() - started) >= due:
                due = second + 1
                for name, pid in processes.items():
                    samples[name].append(Sample(second, allocated_megabytes(pid)))
            yield number

    def one_document(api: Api, _: int) -> None:
        waiting.append(tenant.approvals(api, tenant.submit(api)))
        # With a new token each time, so that whatever is kept for each token grows as it would.
        api.send(ours.stage.token(APPROVERS[0]), "GET", f"{tenant.path}/inbox")
        for approver, approval in zip(APPROVERS, waiting.popleft(), strict=True):
            replace(approval, token=ours.stage.token(approver)).send(api)

    with connected(ours.service) as clients:
        waiting: deque[list[Approval]] = deque(ours.submit(clients, _WAITING))
        ours.stage.sql("vacuum analyze")
        ours.count_as_approved(len(closed_loop(clients, sampling(), one_document, seconds)))
    return samples


def _report(samples: dict[str, list[Sample]], peaks: dict[str, float], warm_up: float) -> None:
    """Growth is that of the line that best fits the samples after warming up."""
    line = "{:28} {:>14} {:>21} {:>11} {:>8}".format
    print("\n" + line("MB", "peak resident", "allocated when warm", "at the end", "growth"))
    growths = []
    for name, taken in samples.items():
        warm = [sample for sample in taken if sample.second >= warm_up]
        allocated = [sample.allocated for sample in warm]
        growths.append(_growth([sample.second for sample in warm], allocated))
        print(line(name, *(f"{figure:.1f}" for figure in (peaks[name], allocated[0], allocated[-1], growths[-1]))))
    print()
    verdicts = Verdicts()
    verdicts.under("The largest process's peak", max(peaks.values()), MOST_MEGABYTES, "MB")
    verdicts.at_most("The largest growth after warming up", max(growths), MOST_GROWTH_MEGABYTES, "MB")


def _growth(seconds: list[float], megabytes: list[float]) -> float:
    if len(seconds) < 2:
        raise RuntimeError("Too few samples were taken to show a trend. Give more --seconds.")
    return linear_regression(seconds, megabytes).slope * (seconds[-1] - seconds[0])
