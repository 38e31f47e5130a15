"""How many entries `attestary audit verify` checks in a second, and whether its memory grows with the ledger.

Each check runs in fresh processes, at a quarter of a ledger's size and at its full size. One tenant has invoices that
were submitted and approved over HTTP, and every plan and decision is performed again. The other has one long chain of
reads. A first pass starts the processes and is timed apart. The figure is the median of the passes after it, by the
clock, so it needs a quiet machine.
"""

import argparse
import logging
import multiprocessing
import os
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import structlog

from app.audit import sequencing
from app.audit import service as audit
from app.audit.model import Fact, Subject, SubjectType
from app.db.database import Database
from app.dev.postgres import embedded_postgres, scratch_dir
from app.records.evidence.service.crew import Crew, collect_seldom, default_size
from app.records.evidence.service.inspection import Inspection
from tests.support.company import Company, ok
from tests.support.deployment import MASTER_KEY, deployed
from tests.support.policies import invoice_of, standard_template

TARGET = 10_000
MOST_GROWTH_MIB = 10
PASSES = 3


class Check(NamedTuple):
    name: str
    processes: int = 1
    entries_only: bool = False


class Measured(NamedTuple):
    entries: int
    first_seconds: float
    seconds: float
    # Of one pass, in all its processes and not in PostgreSQL.
    cpu_seconds: float
    peak_mib: float


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=600)
    parser.add_argument("--entries", type=int, default=40_000, help="in the chain of reads")
    parser.add_argument("--processes", type=int, default=default_size())
    options = parser.parse_args()
    if options.documents < 4 or options.entries < 4 or options.processes < 1:
        parser.error("give at least 4 documents, 4 entries and 1 process")
    if not Path("/proc/self/status").exists():
        parser.error("only Linux tells a process's peak memory")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    of_invoices = (
        Check(f"everything, --processes {options.processes}", options.processes),
        Check("everything, --processes 1"),
        Check("--entries-only, --processes 1", entries_only=True),
    )
    missed = []
    with scratch_dir() as folder, embedded_postgres(folder, durable=False) as postgres, deployed(postgres.url) as made:
        for name, grow, count, (usual, *others) in (
            ("Invoices", _approve, options.documents, of_invoices),
            ("Reads", _read, options.entries, (Check("everything"),)),
        ):
            company = Company(made)
            company.publishes(standard_template())
            print(f"{name}: writing {count} ...", flush=True)
            grow(company, count // 4)
            small = _checked(company, usual)
            grow(company, count - count // 4)
            large = _checked(company, usual)
            if large.entries / large.seconds < TARGET or large.peak_mib - small.peak_mib >= MOST_GROWTH_MIB:
                missed.append(name.lower())
            for check in others:
                _checked(company, check)
    print(f"The target is {TARGET} entries a second, in memory that grows by less than {MOST_GROWTH_MIB} MiB.")
    print(f"Missed by: {', '.join(missed)}." if missed else "Both ledgers met it.")
    return 1 if missed else 0


def _approve(company: Company, count: int) -> None:
    """Three steps each, and a comment on the first."""
    for _ in range(count):
        invoice = company.erp.submits(invoice_of("20000.00 SEK"))
        tasks = {task["memberRef"]: task for task in invoice.workflow["tasks"]}
        for version, (ref, comment) in enumerate({"anna": "Delivered.", "bo": None, "fia": None}.items()):
            ok(getattr(company, ref).tries_to_approve(tasks[ref], f'"workflow:{version}"', comment=comment))


def _read(company: Company, count: int) -> None:
    subject = Subject(SubjectType.ACCESS, UUID(company.audrey.id))
    fact = Fact("RESTRICTED_READ", "DOCUMENT", UUID(int=1), {"shown": "DOCUMENT"}, UUID(int=1))
    with company.deployment.database() as db:
        for start in range(0, count, 1000):
            facts = [fact] * min(1000, count - start)
            db.run(UUID(company.id), lambda tx, facts=facts: audit.record(tx, subject, None, facts))


def _checked(company: Company, check: Check) -> Measured:
    with company.deployment.database("worker") as db:
        while db.run(UUID(company.id), sequencing.sequence):
            pass
    company.deployment.sql("analyze")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        found = fresh.submit(measure, company.deployment.url("operator"), MASTER_KEY, UUID(company.id), check).result()
    print(
        f"  {found.entries} entries, {check.name}: {found.entries / found.seconds:.0f} a second, "
        f"{found.entries / found.cpu_seconds:.0f} a CPU second; first pass {found.first_seconds:.1f} s; "
        f"largest process {found.peak_mib:.0f} MiB",
        flush=True,
    )
    return found


def _open(url: str, master_key: str) -> tuple[Database, None]:
    return Database(url, master_keys=[bytes.fromhex(master_key)], pool_size=1), None


def measure(url: str, master_key: str, tenant_id: UUID, check: Check) -> Measured:
    db, _ = _open(url, master_key)
    collect_seldom()
    with closing(db), closing(Crew(check.processes, partial(_open, url, master_key), worth_starting_at=0)) as crew:

        def one_pass() -> tuple[float, int]:
            inspection = Inspection(db, tenant_id, None, entries_only=check.entries_only, crew=crew)
            began = time.perf_counter()
            faults, tally = list(inspection.faults()), inspection.tally
            if faults or tally.unsealed or tally.plans_compiled != tally.documents:
                raise RuntimeError(f"The ledger was not found sound and whole: {faults[:3]}, {tally}")
            return time.perf_counter() - began, tally.entries

        first, entries = one_pass()
        pids = [os.getpid(), *(child.pid for child in multiprocessing.active_children())]
        before = sum(map(_cpu_of, pids))
        seconds = statistics.median(one_pass()[0] for _ in range(PASSES))
        cpu = max(sum(map(_cpu_of, pids)) - before, 0.01) / PASSES
        return Measured(entries, first, seconds, cpu, max(map(_peak_mib_of, pids)))


def _peak_mib_of(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def _cpu_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
