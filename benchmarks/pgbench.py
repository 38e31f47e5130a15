"""Stock pgbench, which says how fast this machine commits."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from psycopg.conninfo import conninfo_to_dict

from benchmarks.contest import Contender, Turn, timed
from benchmarks.load import CLIENTS
from benchmarks.production import Production

SCALE = 10


class Pgbench(Contender):
    def __init__(self, stage: Production, scale: int) -> None:
        super().__init__("pgbench, transactions")
        self._stage = stage
        self._program = stage.postgres.bin_dir / "pgbench"
        # In the environment, since any user can read a command line.
        login = conninfo_to_dict(stage.new_database("pgbench"))
        self._login = {f"PG{name.upper()}": str(value) for name, value in login.items()}
        self._run("-i", "-q", "-s", scale)

    def run(self, seconds: int) -> tuple[int, float]:
        """How many transactions it made, and how many a second."""
        output = self._run("-c", CLIENTS, "-M", "prepared", "-T", seconds)
        return int(re.findall(r"actually processed: (\d+)", output)[0]), float(re.findall(r"tps = ([\d.]+)", output)[0])

    def play(self, seconds: float, rate: float) -> Turn:
        before = os.times()
        with timed(0, {"database": [self._stage.postgres_pid]}) as turn:
            turn.count, rate = self.run(round(seconds))
        after = os.times()
        # Its own clock leaves out connecting and vacuuming.
        turn.seconds = turn.count / rate
        turn.cpu["client"] = after.children_user + after.children_system - before.children_user - before.children_system
        return turn

    def check(self) -> None:
        """pgbench fails by itself if a transaction does."""

    def _run(self, *arguments: object) -> str:
        command = [str(each) for each in (self._program, *arguments, "pgbench")]
        result = subprocess.run(command, env=self._login, capture_output=True, text=True, timeout=1200)
        if result.returncode:
            raise RuntimeError(f"pgbench failed:\n{result.stderr}")
        return result.stdout


@contextmanager
def stock(stage: Production, processes: int) -> Iterator[Pgbench]:
    """It has no server processes of its own."""
    yield Pgbench(stage, SCALE)
