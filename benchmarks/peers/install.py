"""The peers' packages, fetched once for each version of their sources, and kept outside the product's environment."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from app.dev.postgres.errors import last_lines
from app.dev.postgres.places import cache_dir, lock_file

_HERE = Path(__file__).resolve().parent
_SECONDS = 600


class PeerUnavailable(Exception):
    """The peer cannot be had on this machine."""


def python() -> Path:
    """The interpreter of the Python peers' environment."""
    requirements = _HERE / "requirements.txt"

    def install(folder: Path) -> None:
        uv = _program("uv", _HERE.parents[1] / ".tools/bin")
        _run(uv, "venv", "--python", sys.executable, folder)
        _run(uv, "pip", "sync", "--system-certs", "--compile-bytecode", "--python", folder, requirements)

    return _once(f"peers-{sys.implementation.cache_tag}", [requirements], install) / "bin/python"


def flowable() -> Path:
    """The service's jar."""
    project, process = _HERE / "with_flowable", _HERE / "invoice.bpmn"

    def build(folder: Path) -> None:
        deployed = shutil.copytree(project, folder) / "src/main/resources/processes"
        deployed.mkdir(parents=True)
        shutil.copy(process, deployed)
        _run(_program("mvn"), "--batch-mode", "--quiet", "--file", folder, "package")

    sources = [process, project / "pom.xml", *sorted(project.rglob("*.java"))]
    return _once("flowable", sources, build) / "target/peer.jar"


def _once(name: str, sources: Iterable[Path], make: Callable[[Path], None]) -> Path:
    folder = cache_dir() / f"{name}-{hashlib.sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()[:12]}"
    with lock_file(folder.with_suffix(".lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished := folder / "finished").exists():
            print(f"Installing into {folder} ...", flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            finished.touch()
    return folder


def _program(name: str, preferred: Path | None = None) -> str:
    if program := (preferred and shutil.which(name, path=preferred)) or shutil.which(name):
        return program
    raise PeerUnavailable(f"it needs {name} on PATH.")


def _run(*command: str | Path) -> None:
    name = Path(command[0]).name
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise PeerUnavailable(f"{name} did not install it in {_SECONDS} s.") from error
    if result.returncode:
        raise PeerUnavailable(f"{name} could not install it:\n{last_lines(result.stdout + result.stderr)}")
