"""Importing over HTTP under a memory cap: refusals of hostile files, large files, and other requests meanwhile."""

import argparse
import json
import os
import platform
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from threading import Event
from typing import Any
from uuid import uuid4

from app.wiring.signals import until_signalled
from benchmarks.client import Api
from benchmarks.production import Production, production
from tests.support.hostile import hostile_files
from tests.support.invoices import cii_invoice, ubl_invoice
from tests.support.payments import pain001, payment
from tests.support.pdfs import hybrid_pdf

TENANT = "/v1/tenants/bench"
REFUSAL_SECONDS, IMPORT_SECONDS = 2, 5
FEW, MANY = 1_000, 10_000
# Linear growth gives at most 10, and quadratic 100. The rest is room for noise.
MOST_GROWTH = 15
_PAUSE_SECONDS = 0.01


def _lines(count: int) -> dict[str, Any]:
    lines = [("12.50", f"Patch cable, {number} cm") for number in range(count)]
    return {"number": uuid4().hex, "gross": f"{count * 15}.00", "lines": lines}


def _payments(count: int) -> bytes:
    payments = [
        payment("12.50", account=f"5{n:07}", name=f"Supplier {n}", end_to_end_id=f"E-{n}", text=f"Invoice {n}")
        for n in range(count)
    ]
    return pain001(payments, uuid4().hex)


# Each call gives another file, since one that is already there would not be stored again.
LARGE_FILES: dict[str, Callable[[int], bytes]] = {
    "UBL invoice": lambda count: ubl_invoice(**_lines(count)),
    "CII invoice": lambda count: cii_invoice(**_lines(count)),
    "Factur-X invoice": lambda count: hybrid_pdf(cii_invoice(**_lines(count))),
    "pain.001": _payments,
}


@dataclass(frozen=True)
class Target:
    port: int
    token: str

    def send(self, data: bytes) -> tuple[float, int, bytes]:
        """The seconds from the first byte sent to the last received, the status and the body."""
        headers = {"Authorization": f"Bearer {self.token}", "Idempotency-Key": str(uuid4())}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            started = time.perf_counter()
            connection.request("POST", f"{TENANT}/documents/import?legalEntityRef=entity-se", data, headers)
            response = connection.getresponse()
            body = response.read()
            return time.perf_counter() - started, response.status, body


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, choices=range(1, 21), default=3, metavar="N", help="of each file (3)")
    parser.add_argument("--memory", type=int, choices=range(128, 8193), default=512, metavar="MIB", help="cap (512)")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the memory cap needs Linux")
    misses: list[str] = []
    with until_signalled() as stop, production() as stage, _capped_server(stage, options.memory) as (port, pid):
        print(f"{os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}; Python {platform.python_version()}")
        print(f"One API process, capped at {options.memory} MiB; {options.runs} runs of each file", flush=True)
        target = _set_up(stage, port)
        misses += _refusals(target, stage.folder / "own.txt", options.runs)
        print(f"Peak resident memory so far: {_peak_mebibytes(pid)} MiB")
        misses += _large_files(target, options.runs)
        print(f"Peak resident memory: {_peak_mebibytes(pid)} MiB")
        print(f"Missed: {'; '.join(misses)}." if misses else "Every target was met.")
    return 130 if stop.requested else int(bool(misses))


@contextmanager
def _capped_server(stage: Production, mebibytes: int) -> Iterator[tuple[int, int]]:
    """The port and the process. The cap is on all it allocates, and the processes it starts inherit it."""
    with stage.serve(1) as service:
        resource.prlimit(service.pid, resource.RLIMIT_DATA, (mebibytes * 2**20,) * 2)
        yield service.port, service.pid


def _peak_mebibytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024


def _set_up(stage: Production, port: int) -> Target:
    admin, token = {"ref": "admin", "subject": "admin", "displayName": "Admin"}, stage.token("admin")
    directory = {
        "legalEntities": [{"ref": "entity-se", "name": "Acme AB", "currency": "SEK", "timeZone": "Europe/Stockholm"}],
        "members": [
            {"ref": "erp", "subject": "erp", "displayName": "ERP", "kind": "SERVICE", "roles": ["integration"]}
        ],
    }
    with closing(Api(port)) as api:
        api.call(token, "POST", "/v1/tenants", {"slug": "bench", "displayName": "Bench", "admin": admin})
        api.call(token, "POST", f"{TENANT}/directory/sync", directory)
    return Target(port, stage.token("erp"))


def _refusals(target: Target, own_file: Path, runs: int) -> Iterator[str]:
    """Prints the times, and gives the targets that were missed."""
    print(f"\n{'Refusal':28}{'answer':22}slowest (target {REFUSAL_SECONDS} s)")
    for name, file in hostile_files(own_file).items():
        answers = [target.send(file.data) for _ in range(runs)]
        for _, status, body in answers:
            if status != file.status or file.cause not in json.loads(body)["detail"]:
                raise RuntimeError(f"{name} gave {status}: {body[:500]!r}")
        slowest = max(seconds for seconds, _, _ in answers)
        print(f"{name:28}{file.status} {file.code:18}{slowest:5.3f} s", flush=True)
        if slowest >= REFUSAL_SECONDS:
            yield f"{name} took {slowest:.1f} s"


def _large_files(target: Target, runs: int) -> Iterator[str]:
    small = json.loads(target.send(ubl_invoice())[2])["documentId"]
    with _reading(target, small) as idle:
        time.sleep(1)
    print(f"\nReading a small document on an idle server: {_latencies(idle)}")
    print(f"{'Import':18}{FEW:>8,}{MANY:>9,}  slowest  growth  reading meanwhile (target {IMPORT_SECONDS} s an import)")
    for name, build in LARGE_FILES.items():
        few, many, waits = [], [], []
        for _ in range(runs):
            for count, times in ((FEW, few), (MANY, many)):
                data = build(count)
                with _reading(target, small) as meanwhile:
                    seconds, status, body = target.send(data)
                if status != 201 or len(json.loads(body)["content"]["lines"]) != count:
                    raise RuntimeError(f"{name} of {count} lines gave {status}: {body[:500]!r}")
                times.append(seconds)
                waits += meanwhile if count == MANY else []
        short, long = statistics.median(few), statistics.median(many)
        print(f"{name:18}{short:6.2f} s{long:7.2f} s{max(many):7.2f} s{long / short:8.1f}  {_latencies(waits)}")
        if max(many) >= IMPORT_SECONDS:
            yield f"{name} took {max(many):.1f} s"
        if long / short > MOST_GROWTH:
            yield f"{name} grew {long / short:.0f} times"


@contextmanager
def _reading(target: Target, document_id: str) -> Iterator[list[float]]:
    """Another client reads a document over and over. Gives the seconds of each read."""
    waits, done = [], Event()

    def read() -> None:
        with closing(Api(target.port)) as api:
            while not (waits and done.wait(_PAUSE_SECONDS)):
                started = time.perf_counter()
                api.call(target.token, "GET", f"{TENANT}/documents/{document_id}")
                waits.append(time.perf_counter() - started)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield waits
        finally:
            done.set()
        reader.result()


def _latencies(waits: list[float]) -> str:
    return f"median {statistics.median(waits) * 1000:.0f} ms, slowest {max(waits) * 1000:.0f} ms, of {len(waits)}"
