"""The data folder of `attestary dev`: its lock, its secrets and dev.json."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from app.dev.issuer import DevIssuer
from app.dev.postgres.places import lock_file, try_lock
from app.kernel.clock import system_clock
from app.kernel.disk import write_private
from app.wiring.errors import CannotRun


@dataclass(frozen=True, slots=True, repr=False)
class Secrets:
    # Logins belong to the whole server, so two folders that share one must not reset each other's passwords.
    login_prefix: str = field(default_factory=lambda: f"attestary_dev_{secrets.token_hex(4)}")
    password_seed: str = field(default_factory=secrets.token_hex)
    secret_key: str = field(default_factory=secrets.token_hex)


@dataclass(frozen=True, slots=True)
class Folder:
    path: Path
    secrets: Secrets
    issuer: DevIssuer

    def announce(self, url: str, operator_database_url: str) -> None:
        _write_json(self.path / "dev.json", {"url": url, "operatorDatabaseUrl": operator_database_url})


@contextmanager
def data_folder(path: Path) -> Iterator[Folder]:
    """The folder, to this process alone. dev.json is gone on entering and on leaving: it says that a server is up."""
    with ExitStack() as stack:
        try:
            # Root runs PostgreSQL as another user, who must be able to pass through.
            path.mkdir(0o711 if os.geteuid() == 0 else 0o700, parents=True, exist_ok=True)
            if not try_lock(stack.enter_context(lock_file(path / "dev.lock"))):
                raise CannotRun(f"Another `attestary dev` is using {path}. Stop it, or choose another --data-dir.")
            (path / "dev.json").unlink(missing_ok=True)
            folder = Folder(path, _kept(path / "secrets.json"), DevIssuer(path / "signing-key.pem", system_clock))
        except OSError as error:
            raise CannotRun(f"Cannot keep data in {path} ({error.strerror}). Choose another --data-dir.") from None
        except ValueError as error:
            raise CannotRun(str(error)) from None
        stack.callback((path / "dev.json").unlink, missing_ok=True)
        yield folder


def _kept(path: Path) -> Secrets:
    if not path.exists():
        _write_json(path, asdict(Secrets()))
    path.chmod(0o600)
    try:
        found = json.loads(path.read_bytes())
    except ValueError:
        found = None
    whole = isinstance(found, dict) and found.keys() == asdict(Secrets()).keys()
    if not whole or not all(isinstance(value, str) and value for value in found.values()):
        raise CannotRun(f"{path} is damaged. Delete it to get new secrets; the data stays, and earlier cursors stop.")
    return Secrets(**found)


def _write_json(path: Path, values: dict[str, str]) -> None:
    write_private(path, json.dumps(values, indent=2) + "\n")
