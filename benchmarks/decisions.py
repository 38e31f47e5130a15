"""Decisions a second over HTTP, beside other workflow engines and stock pgbench, in turns on one PostgreSQL."""

import argparse
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from statistics import median

from app.wiring.signals import until_signalled
from benchmarks import ours, pgbench
from benchmarks.contest import Contender, Turn
from benchmarks.figures import Verdicts, median_and_range, percentile
from benchmarks.latency import Latencies, latencies
from benchmarks.load import CLIENTS
from benchmarks.options import some_of, up_to
from benchmarks.peers import servers
from benchmarks.peers.install import PeerUnavailable
from benchmarks.production import Production, production
from tests.support.servers.kafka_jars import KafkaUnavailable

CONTENDERS: dict[str, Callable[[Production, int], AbstractContextManager[Contender]]] = {
    "ours": ours.paused,
    "workers": ours.with_workers,
    "spiff": servers.spiff,
    "dbos": servers.dbos,
    "viewflow": servers.viewflow,
    "flowable": servers.flowable,
    "pgbench": pgbench.stock,
}
# The least that our rate with paused workers is to be, as a multiple of each one's.
BESIDE = {"spiff": 1.0, "dbos": 2.5, "viewflow": 2.5, "pgbench": 0.09}
WITH_WORKERS, SUBMITTING = 0.7, 0.5
MOST_LAG_SECONDS, APPROVE_P99_MS, INBOX_P95_MS = 2, 50, 25
_PARTS = ("app", "database", "workers", "broker", "client")


def main() -> int:
    options, started = _options(), time.monotonic()
    with until_signalled() as stop, production() as stage, ExitStack() as running:
        print(f"{stage.describe()}; {CLIENTS} clients, {options.processes} server processes", flush=True)
        field: dict[str, Contender] = {}
        for name in options.only:
            try:
                print(f"Starting {name} ...", flush=True)
                field[name] = running.enter_context(CONTENDERS[name](stage, options.processes))
            except (PeerUnavailable, KafkaUnavailable) as error:
                print(f"Left out, {name}: {error}", flush=True)
        # Or the set-up's writes would be flushed during someone's turn.
        stage.sql("checkpoint")
        _play(list(field.values()), options.rounds, options.seconds)
        own = {name: each for name, each in field.items() if isinstance(each, ours.Ours)}
        _print_turns(field, own, options.rounds)
        waits = {name: _at_half_load(each, options.rounds, options.latency_seconds) for name, each in own.items()}
        if "ours" in own:
            print(f"Round trips of each approve: {own['ours'].round_trips()}")
        for contender in field.values():
            contender.check()
        print(f"No request was refused, and every final state is right. It took {time.monotonic() - started:.0f} s.\n")
        _judge(field, waits, options.rounds)
    return 130 if stop.requested else 0


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=some_of(CONTENDERS), default=list(CONTENDERS), help=",".join(CONTENDERS))
    parser.add_argument("--rounds", type=up_to(50), default=5, help="turns for each, after warming up (5)")
    parser.add_argument("--seconds", type=up_to(60), default=4, help="about how long a turn lasts (4)")
    parser.add_argument("--latency-seconds", type=up_to(300), default=15, help="the time at half load (15)")
    parser.add_argument("--processes", type=up_to(CLIENTS), default=2, help="server processes for each (2)")
    return parser.parse_args()


def _play(field: Sequence[Contender], rounds: int, seconds: int) -> None:
    for contender in field:
        rates = [contender.take_turn(seconds).rate for _ in range(contender.warm_up_turns)]
        print(f"Warmed up {contender.title}: {', '.join(f'{rate:,.0f}' for rate in rates)} a second", flush=True)
    for number in range(rounds):
        # Back and forth, so that none always follows the same one.
        for contender in field[:: -1 if number % 2 else 1]:
            contender.take_turn(seconds)
        print(f"Round {number + 1}: {', '.join(f'{each.turns[-1].rate:,.0f}' for each in field)}", flush=True)


def _print_turns(field: Mapping[str, Contender], own: Mapping[str, ours.Ours], rounds: int) -> None:
    def row(title: str, turns: Sequence[Turn]) -> None:
        rates = median_and_range([turn.rate for turn in turns])
        cpu = [[1000 * turn.cpu[part] / turn.count for turn in turns if part in turn.cpu] for part in _PARTS]
        cells = [median_and_range(each, 2) if each else "" for each in cpu[:2]]
        cells += [f"{median(each):.2f}" if each else "" for each in cpu[2:]]
        line(title, rates, *cells)

    def line(*cells: str) -> None:
        print("{:27} {:>23} {:>23} {:>21} {:>8} {:>7} {:>7}".format(*cells))

    print(f"\nMedians and ranges of {rounds} rounds, with the milliseconds of CPU that each part took for one.")
    line("Decisions", "a second", *_PARTS)
    for contender in field.values():
        row(contender.title, contender.turns[-rounds:])
    if own:
        line("Created and submitted", "a second", *_PARTS)
    for contender in own.values():
        row(contender.title, contender.submissions[-rounds:])
    print(flush=True)


def _at_half_load(contender: ours.Ours, rounds: int, seconds: int) -> Latencies:
    rate = _rate(contender.turns, rounds) / 2
    waits = latencies(contender, rate, seconds)
    print(f"{contender.title}, at {rate:.0f} decisions a second:")
    for what, took in (("approves", waits.approve), ("inboxes", waits.inbox)):
        ranks = ", ".join(f"p{rank} {percentile(took, rank):.1f}" for rank in (50, 95, 99))
        print(f"{len(took):8,} {what:9} {ranks}, longest {max(took):.1f} ms", flush=True)
    print(f"Before that load, an inbox page not shown before took {median_and_range(waits.unseen_inbox, 1)} ms.")
    return waits


def _judge(field: Mapping[str, Contender], waits: Mapping[str, Latencies], rounds: int) -> None:
    verdicts, rates = Verdicts(), {name: _rate(each.turns, rounds) for name, each in field.items()}

    def compare(what: str, name: str, other: str, target: float) -> None:
        if absent := [each for each in (name, other) if each not in rates]:
            verdicts.not_measured(what, f"{absent[0]} did not run")
        else:
            verdicts.at_least(what, rates[name] / rates[other], target, "x")

    for name, target in BESIDE.items():
        compare(f"Decisions, workers paused, beside {name}", "ours", name, target)
    compare("Decisions, workers running, beside paused", "workers", "ours", WITH_WORKERS)
    if isinstance(working := field.get("workers"), ours.OursWithWorkers):
        verdicts.at_most(
            "Workers' longest lag at a turn's last answer", max(working.lags[-rounds:]), MOST_LAG_SECONDS, "s"
        )
    if isinstance(paused := field.get("ours"), ours.Ours):
        ratio = _rate(paused.submissions, rounds) / rates["ours"]
        verdicts.at_least("Create and submit, beside decisions", ratio, SUBMITTING, "x")
    else:
        verdicts.not_measured("Create and submit, beside decisions", "ours did not run")
    for name, took in waits.items():
        workers = "workers paused" if name == "ours" else "workers running"
        verdicts.under(f"Approve p99 at half load, {workers}", percentile(took.approve, 99), APPROVE_P99_MS, "ms")
        verdicts.under(f"Inbox p95 at half load, {workers}", percentile(took.inbox, 95), INBOX_P95_MS, "ms")


def _rate(turns: Sequence[Turn], rounds: int) -> float:
    """The turns before the last `rounds` were for warming up."""
    return median(turn.rate for turn in turns[-rounds:])
