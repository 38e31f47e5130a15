"""Trying every configured dependency, all at once and within a time limit."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Thread
from typing import Literal

from app.wiring.doctor import database, services
from app.wiring.doctor.errors import NotTried
from app.wiring.errors import CannotRun
from app.wiring.settings import Settings

# It tells what it found, or raises CannotRun with what to do. Neither quotes a library, whose words can hold a secret.
Probe = Callable[[Settings], str]

_PROBES: dict[str, tuple[Probe, str]] = {
    "database": (database.server, "ATTESTARY_DATABASE_URL"),
    "login": (database.login, "ATTESTARY_DATABASE_URL"),
    "schema": (database.schema, "ATTESTARY_DATABASE_URL"),
    "master-keys": (database.master_keys, "ATTESTARY_DATABASE_URL"),
    "eraser-login": (database.eraser, "ATTESTARY_ERASER_DATABASE_URL"),
    "storage": (services.storage, "ATTESTARY_STORAGE_DIR or ATTESTARY_S3_ENDPOINT"),
    "checkpoints": (services.checkpoints, "ATTESTARY_CHECKPOINT_DIR or ATTESTARY_S3_ENDPOINT"),
    "scanner": (services.malware_scanner, "ATTESTARY_SCANNER"),
    "kafka": (services.kafka, "ATTESTARY_KAFKA_BOOTSTRAP_SERVERS and ATTESTARY_KAFKA_SECURITY_PROTOCOL"),
    "issuers": (services.issuers, "ATTESTARY_ISSUERS"),
    "mail": (services.mail, "ATTESTARY_SMTP_HOST, ATTESTARY_SMTP_PORT and ATTESTARY_SMTP_SECURITY"),
}


@dataclass(frozen=True, slots=True)
class Result:
    name: str
    status: Literal["OK", "FAILED", "SKIPPED"]
    detail: str


def examine(settings: Settings, seconds: float) -> list[Result]:
    results: dict[str, Result] = {}

    def run(name: str) -> None:
        results[name] = _tried(name, settings)

    # Daemons, so that a server that hangs cannot keep the command from ending.
    threads = [Thread(target=run, args=[name], name=f"attestary-doctor-{name}", daemon=True) for name in _PROBES]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    late = f"No answer within {seconds:g} s. Check {{}}, the server, and the network between."
    return [results.get(name) or Result(name, "FAILED", late.format(named)) for name, (_, named) in _PROBES.items()]


def _tried(name: str, settings: Settings) -> Result:
    probe, named = _PROBES[name]
    try:
        return Result(name, "OK", probe(settings))
    except NotTried as why:
        return Result(name, "SKIPPED", str(why))
    except CannotRun as refusal:
        return Result(name, "FAILED", " ".join(refusal.reasons))
    except Exception as error:
        return Result(name, "FAILED", f"It failed with {type(error).__name__}. Check {named}, and the server's log.")
