"""Approve, submit, inbox, search and history at 1,000,000 documents, beside the same at 10,000."""

import argparse
import json
import statistics
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from app.dev.postgres import scratch_dir
from app.wiring.signals import until_signalled
from benchmarks.client import Api
from benchmarks.figures import Verdicts
from benchmarks.growth import folder
from benchmarks.growth.cases import CASES, Case, Side
from benchmarks.growth.company import DAY, DELEGATORS
from benchmarks.options import up_to

# By then PostgreSQL has settled on a plan for each prepared statement.
_WARM_UP = 12
_CENSUS = """
    select (select count(*) from documents), pg_database_size(current_database()), count(*)
      from workflow_task_snapshots t join memberships m on m.id = t.assigned_membership_id
     where t.state = 'ACTIONABLE' and m.ref = any(%s)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thousands", type=up_to(5000), default=1000, help="of documents, at 35 MB each (1000)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="load into this folder, or use what it holds")
    parser.add_argument("--rounds", type=up_to(130), default=60, help="timed requests of each kind and size (60)")
    parser.add_argument("--only", default="", metavar="TEXT", help="time only the requests with this in their name")
    options = parser.parse_args()
    cases = {name: case for name, case in CASES.items() if options.only.lower() in name.lower()}
    if not cases:
        parser.error(f"no request has {options.only!r} in its name")
    if options.thousands * DAY < folder.SMALL:
        parser.error(f"--thousands must be at least {folder.SMALL // DAY}")
    if options.keep and (options.keep / "postgres").exists() and not folder.loaded_in(options.keep):
        parser.error(f"{options.keep} holds a database, but no finished load. Delete it, or choose another folder")
    with until_signalled() as stop, ExitStack() as stack:
        path = options.keep or stack.enter_context(scratch_dir())
        loaded = folder.loaded_in(path) or folder.load(path, options.thousands * DAY)
        stages, sides = stack.enter_context(folder.opened(path, loaded)), []
        print(stages[0].describe())
        for stage, documents in zip(stages, (folder.SMALL, loaded.documents), strict=True):
            ((stored, size, tasks),) = stage.sql(_CENSUS, DELEGATORS)
            print(f"{stored:,} documents in {size / 1e9:.1f} GB; the delegate sees {tasks:,} tasks", flush=True)
            service = stack.enter_context(stage.serve(1, master_keys=loaded.master_key))
            sides.append(Side(stage, stack.enter_context(closing(Api(service.port))), documents))
        verdicts = Verdicts()
        print(f"Median milliseconds at {folder.SMALL:,} and at {loaded.documents:,}:")
        for name, case in cases.items():
            small, large = _medians(sides, case, options.rounds)
            verdicts.at_most(f"{name:38}{small:7.1f}{large:7.1f}", large / small, 1.3, "x")
    return 130 if stop.requested else 0


def _medians(sides: Sequence[Side], case: Case, rounds: int) -> list[float]:
    """One request at a time. The sides take turns, also at going first."""
    times: list[list[float]] = [[] for _ in sides]
    turns = [(side, case(side, _WARM_UP + rounds), taken) for side, taken in zip(sides, times, strict=True)]
    for _ in range(_WARM_UP + rounds):
        turns.reverse()
        for side, requests, taken in turns:
            request, started = next(requests), time.perf_counter()
            answer = side.send(request)
            taken.append((time.perf_counter() - started) * 1000)
            if request.items is not None and (listed := len(json.loads(answer)["items"])) != request.items:
                raise RuntimeError(f"{request.path} listed {listed}, and not {request.items}.")
    return [statistics.median(taken[_WARM_UP:]) for taken in times]
