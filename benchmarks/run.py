"""`make bench ARGS="[NAME ...] [OPTION ...]"`: runs the named benchmarks, each in a process of its own."""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

DEFAULT = "decisions"
_HERE = Path(__file__).resolve().parent


def available() -> list[str]:
    modules = (path for path in _HERE.glob("*.py") if path.stem != "run")
    return sorted(path.stem for path in modules if re.search(r"^def main\(", path.read_text(), re.MULTILINE))


def main() -> int:
    names = list(itertools.takewhile(lambda word: not word.startswith("-"), sys.argv[1:]))
    options, known = sys.argv[1 + len(names) :], available()
    usage = f"Name any of {', '.join(known)}, or all; the default is {DEFAULT}. Options follow, and go to each one."
    if unknown := [name for name in names if name not in (*known, "all")]:
        print(f"There is no benchmark {unknown[0]!r}. {usage}", file=sys.stderr)
        return 2
    if not names and {"-h", "--help"} & set(options):
        print(usage, end="\n\n", flush=True)
    *first, last = [_command(name, options) for name in (known if "all" in names else names or [DEFAULT])]
    os.chdir(_HERE.parent)
    for command in first:
        if status := subprocess.run(command).returncode:
            return status
    # In place of this process, so that a signal reaches the benchmark and it stops its servers.
    return os.execv(sys.executable, last)


def _command(name: str, options: list[str]) -> list[str]:
    program = f"import sys; from benchmarks.{name} import main; sys.argv[0] = {name!r}; sys.exit(main())"
    return [sys.executable, "-c", program, *options]


if __name__ == "__main__":
    sys.exit(main())
