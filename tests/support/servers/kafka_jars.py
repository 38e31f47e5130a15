"""Java and the broker's jars, which Maven fetches once for each version of pom.xml."""

import fcntl
import hashlib
import re
import shutil
import subprocess
from pathlib import Path

from app.dev.postgres.errors import last_lines
from app.dev.postgres.places import cache_dir, lock_file

_POM = Path(__file__).with_name("pom.xml")
_FETCH_SECONDS = 240  # Less than a test's own time limit, so that a dead network gives a skip.


class KafkaUnavailable(Exception):
    """The broker cannot be had on this machine."""


def find_java() -> str:
    if java := shutil.which("java"):
        answer = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
        if (version := re.search(r'version "(\d+)', answer)) and int(version[1]) >= 17:
            return java
    raise KafkaUnavailable("it needs Java 17 or newer on PATH.")


def find_jars() -> Path:
    jars = cache_dir() / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}"
    with lock_file(jars.with_suffix(".lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            draft = jars.with_suffix(".unfinished")
            shutil.rmtree(draft, ignore_errors=True)
            _fetch(draft)
            draft.rename(jars)
    return jars


def _fetch(folder: Path) -> None:
    maven = shutil.which("mvn")
    if not maven:
        raise KafkaUnavailable("it needs Maven (mvn) on PATH to fetch the broker.")
    command = [maven, "--batch-mode", "--quiet", "--file", _POM, "dependency:copy-dependencies"]
    command += ["-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=_FETCH_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise KafkaUnavailable(f"Maven did not fetch the broker in {_FETCH_SECONDS} s.") from error
    if result.returncode != 0:
        raise KafkaUnavailable(f"Maven could not fetch the broker:\n{last_lines(result.stdout + result.stderr)}")
