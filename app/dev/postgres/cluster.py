"""The files of one server, all in the data folder's `postgres` subfolder."""

import json
import secrets
import shutil
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from app.dev.postgres.account import Account, hand_over, route_to, run_as
from app.dev.postgres.errors import PostgresError, last_lines
from app.kernel.disk import write_private

SUPERUSER = "postgres"
# The first that the system has. Plain C comes last because it changes the case of ASCII letters only.
_LOCALES = ("C.UTF-8", "en_US.UTF-8", "C")


@dataclass(frozen=True)
class Access:
    password: str
    name: str
    """Stands on the server's command line, which tells it from a process that got the same id later."""
    port: int = 0


def cluster_in(home: Path) -> Path:
    return home / "cluster"


def major_of(home: Path) -> int | None:
    """The major version that made the cluster, or None if there is no cluster yet."""
    cluster = cluster_in(home)
    if not cluster.exists():
        return None
    try:
        return int((cluster / "PG_VERSION").read_text())
    except (FileNotFoundError, ValueError) as error:
        raise _damaged(cluster / "PG_VERSION", home) from error


def read_access(home: Path) -> Access:
    try:
        return Access(**json.loads((home / "access.json").read_text()))
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise _damaged(home / "access.json", home) from error


def write_access(home: Path, access: Access) -> None:
    write_private(home / "access.json", json.dumps(asdict(access)))


def create(home: Path, bin_dir: Path, account: Account | None, *, durable: bool) -> None:
    """Build the cluster aside and rename it, so that it either is whole or does not exist."""
    for abandoned in home.glob("unfinished-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    access = Access(password=secrets.token_urlsafe(24), name=f"attestary-{secrets.token_hex(6)}")
    write_access(home, access)
    # A fresh name each time: the initdb of a killed process may still be writing to the last one.
    draft = Path(tempfile.mkdtemp(prefix="unfinished-", dir=home))
    password_file = home / "password"
    try:
        write_private(password_file, access.password)
        hand_over(password_file, account)
        hand_over(draft, account)
        _initdb(bin_dir, draft, password_file, account, durable=durable)
        draft.rename(cluster_in(home))
    finally:
        password_file.unlink(missing_ok=True)
        shutil.rmtree(draft, ignore_errors=True)


def _initdb(bin_dir: Path, folder: Path, password_file: Path, account: Account | None, *, durable: bool) -> None:
    with route_to(folder, account) as data, route_to(password_file, account) as password:
        command = [str(bin_dir / "initdb"), f"--pgdata={data.path}", f"--pwfile={password.path}"]
        command += [f"--username={SUPERUSER}", "--auth=scram-sha-256", "--encoding=UTF8"]
        command += [] if durable else ["--no-sync"]
        for locale in _LOCALES:
            result = run_as(account, [*command, f"--locale={locale}"], [data, password])
            if "invalid locale" not in result.stderr:
                break
    if result.returncode != 0:
        raise PostgresError(
            f"PostgreSQL could not create its files in {folder.parent}:\n{last_lines(result.stderr)}\n"
            "Choose a data folder on a local disk with free space."
        )


def _damaged(path: Path, home: Path) -> PostgresError:
    return PostgresError(f"{path} is missing or damaged. Restore it, or delete {home} to start with an empty database.")
