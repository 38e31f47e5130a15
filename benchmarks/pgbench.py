"""Stock pgbench, which says how fast this machine commits."""

import re
import subprocess

from psycopg.conninfo import conninfo_to_dict

from benchmarks.load import CLIENTS
from benchmarks.production import Production


class Pgbench:
    def __init__(self, stage: Production, scale: int) -> None:
        self._program = stage.postgres.bin_dir / "pgbench"
        # In the environment, since any user can read a command line.
        login = conninfo_to_dict(stage.new_database("pgbench"))
        self._login = {f"PG{name.upper()}": str(value) for name, value in login.items()}
        self._run("-i", "-q", "-s", scale)

    def run(self, seconds: int) -> tuple[int, float]:
        """How many transactions it made, and how many a second."""
        output = self._run("-c", CLIENTS, "-M", "prepared", "-T", seconds)
        return int(re.findall(r"actually processed: (\d+)", output)[0]), float(re.findall(r"tps = ([\d.]+)", output)[0])

    def _run(self, *arguments: object) -> str:
        command = [str(each) for each in (self._program, *arguments, "pgbench")]
        result = subprocess.run(command, env=self._login, capture_output=True, text=True, timeout=1200)
        if result.returncode:
            raise RuntimeError(f"pgbench failed:\n{result.stderr}")
        return result.stdout
