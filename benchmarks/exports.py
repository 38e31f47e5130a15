"""Whether an export of a million audit entries streams: the worker's peak memory and CPU time, in each format.

Each format gets a new worker process, which exports a tenth of the ledger and then all of it. If it streams, the second
leaves its peak memory where the first put it. The file is then downloaded over HTTP, and its rows are counted.
"""

import argparse
import hashlib
import logging
import multiprocessing
import re
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO

import structlog

from app.attachments.blobs import Blobs
from app.db.database import Database
from app.dev.postgres import embedded_postgres, scratch_dir
from app.records.exports.handlers import export_jobs
from app.records.exports.writers import FORMATS
from app.workers.job_runner import JobRunner
from tests.support.books import Export
from tests.support.company import Company
from tests.support.deployment import MASTER_KEY, deployed
from tests.support.ledgers import fill_ledger

MOST_GROWTH_MIB = 32


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_050_000, help="by default, more than one sheet of xlsx holds")
    parser.add_argument("--format", choices=FORMATS, action="append", help="may be repeated; by default, all")
    options = parser.parse_args()
    if options.entries < 100 or sys.platform != "linux":
        parser.error("it needs Linux, and at least 100 entries")
    _quiet()
    with scratch_dir() as folder, embedded_postgres(folder) as postgres, deployed(postgres.url) as deployment:
        print(f"Writing {options.entries} entries ...", flush=True)
        company = fill_ledger(deployment, options.entries, with_facts=True)
        growth = max(_measure(company, name, options.entries) for name in options.format or FORMATS)
    print(f"Ten times the entries took at most {growth} MiB more. The limit is {MOST_GROWTH_MIB}.")
    return 0 if growth <= MOST_GROWTH_MIB else 1


def _measure(company: Company, name: str, entries: int) -> int:
    deployment = company.deployment
    (tenth,) = company.rows("audit_events", "sequence_no = %s", entries // 10 + 100)
    work = partial(_work, deployment.url("worker"), bytes.fromhex(MASTER_KEY), deployment.folder)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _quiet) as worker:
        Export(company.audrey, "audit", name, until=tenth.occurred_at.isoformat())
        _, early_peak = worker.submit(work).result()
        export, wall = Export(company.audrey, "audit", name), time.perf_counter()
        cpu, peak = worker.submit(work).result()
    wall, file = time.perf_counter() - wall, export.read()["file"]
    with tempfile.TemporaryFile() as copy:
        token = {"Authorization": f"Bearer {deployment.token('audrey')}"}
        with deployment.http.stream("GET", file["url"], headers=token) as answer:
            copy.writelines(answer.iter_bytes())
        copy.seek(0)
        if f"sha256:{hashlib.file_digest(copy, 'sha256').hexdigest()}" != file["sha256"]:
            raise SystemExit(f"The {name} file is not the one that was written.")
        rows = _rows_by_sheet(copy, name)
    ((expected,),) = deployment.sql(
        "select count(*) from audit_events where occurred_at <= %s", export.read()["createdAt"]
    )
    if sum(rows) != expected:
        raise SystemExit(f"Expected {expected} rows in the {name} file, and found {rows}.")
    print(
        f"{name}: {' + '.join(map(str, rows))} rows, {file['sizeBytes'] / 1e6:.0f} MB, in {wall:.0f} s; {cpu:.1f} s of "
        f"the worker's CPU, {sum(rows) / cpu:.0f} rows a CPU second; peak {peak} MiB, and {early_peak} after a tenth",
        flush=True,
    )
    return peak - early_peak


def _rows_by_sheet(file: IO[bytes], name: str) -> list[int]:
    file.seek(0)
    if name != "XLSX":
        return [sum(1 for _ in file) - (name == "CSV")]
    counts = []
    with zipfile.ZipFile(file) as book:
        for sheet in [each for each in book.namelist() if "worksheets/" in each][:-1]:
            count, rest = -1, b""
            with book.open(sheet) as xml:
                while chunk := xml.read(1 << 20):
                    count, rest = count + (rest + chunk).count(b"</row>"), chunk[-5:]
            counts.append(count)
    return counts


def _work(url: str, master_key: bytes, folder: Path) -> tuple[float, int]:
    """Do the jobs that are due. Gives the CPU seconds that took, and the process's peak memory so far in MiB."""
    db, started = Database(url, master_keys=[master_key]), time.process_time()
    try:
        runner = JobRunner(db, export_jobs(Blobs(folder)))
        while runner.run_due():
            pass
    finally:
        db.close()
    # Not `ru_maxrss`, which starts at what the parent had when it started this process.
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return time.process_time() - started, int(peak[1]) // 1024


def _quiet() -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
