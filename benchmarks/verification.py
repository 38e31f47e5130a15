"""How many entries `attestary audit verify` checks in a second of CPU, and whether its memory grows with the ledger.

Each check runs in a process of its own, at a quarter of a ledger's size and at its full size. One tenant has invoices
that were submitted and approved over HTTP. It is checked with --entries-only, and with every plan and decision
performed again. The other has one long chain of reads. CPU time is used, so a busy machine matters little.
"""

import argparse
import logging
import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import structlog

from app.audit import sequencing
from app.audit import service as audit
from app.audit.model import Fact, Subject, SubjectType
from app.db.database import Database
from app.db.sql import Sql
from app.dev.postgres import embedded_postgres, scratch_dir
from app.records.evidence.service.inspection import Inspection
from tests.support.company import Company, ok
from tests.support.deployment import MASTER_KEY, deployed
from tests.support.policies import invoice_of, standard_template

TARGET = 10_000
MOST_GROWTH_MIB = 10
ENTRIES, EVERYTHING = "entries only", "re-performance"
_BACKEND = Sql("select pg_backend_pid() as pid")


class Measured(NamedTuple):
    entries: int
    own_cpu: float
    database_cpu: float
    wall: float
    peak_mib: float

    @property
    def rate(self) -> float:
        return self.entries / self.own_cpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=2000)
    parser.add_argument("--entries", type=int, default=200_000, help="in the chain of reads")
    options = parser.parse_args()
    if options.documents < 4 or options.entries < 4:
        parser.error("give at least 4 documents and 4 entries")
    if not Path("/proc/self/status").exists():
        parser.error("only Linux tells a process's peak memory")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    missed = []
    with scratch_dir() as folder, embedded_postgres(folder, durable=False) as postgres, deployed(postgres.url) as made:
        for name, grow, count, depths in (
            ("Invoices", _approve, options.documents, (ENTRIES, EVERYTHING)),
            ("Reads", _read, options.entries, (ENTRIES,)),
        ):
            company = Company(made)
            company.publishes(standard_template())
            print(f"{name}: writing {count} ...", flush=True)
            sizes = []
            for part in (count // 4, count - count // 4):
                grow(company, part)
                sizes.append([_checked(company, depth) for depth in depths])
            for depth, small, large in zip(depths, *sizes, strict=True):
                if large.rate < TARGET or large.peak_mib - small.peak_mib >= MOST_GROWTH_MIB:
                    missed.append(f"{name.lower()} with {depth}")
    print(f"The target is {TARGET} entries a CPU second, in memory that grows by less than {MOST_GROWTH_MIB} MiB.")
    print(f"Missed by: {'; '.join(missed)}." if missed else "Every check met it.")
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


def _checked(company: Company, depth: str) -> Measured:
    with company.deployment.database("worker") as db:
        while db.run(UUID(company.id), sequencing.sequence):
            pass
    company.deployment.sql("analyze")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        found = fresh.submit(_measure, company.deployment.url("operator"), MASTER_KEY, UUID(company.id), depth).result()
    print(
        f"  {found.entries} entries, {depth}: {found.rate:.0f} a CPU second ({found.own_cpu:.2f} s), "
        f"{found.entries / (found.own_cpu + found.database_cpu):.0f} with PostgreSQL's ({found.database_cpu:.2f} s); "
        f"{found.wall:.2f} s on the clock; peak memory {found.peak_mib:.0f} MiB",
        flush=True,
    )
    return found


def _measure(url: str, master_key: str, tenant_id: UUID, depth: str) -> Measured:
    db = Database(url, master_keys=[bytes.fromhex(master_key)], pool_size=1)
    backend = db.run(tenant_id, lambda tx: tx.rows(_BACKEND)[0].pid)
    inspection = Inspection(db, tenant_id, None, entries_only=depth == ENTRIES)
    own, theirs, wall = time.process_time(), _cpu_of(backend), time.perf_counter()
    faults = list(inspection.faults())
    own, theirs, wall = time.process_time() - own, _cpu_of(backend) - theirs, time.perf_counter() - wall
    db.close()
    tally = inspection.tally
    if faults or tally.unsealed or tally.plans_compiled != tally.documents:
        raise RuntimeError(f"The ledger was not found sound and whole: {faults[:3]}, {tally}")
    peak = int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) / 1024
    return Measured(tally.entries, own, theirs, wall, peak)


def _cpu_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
