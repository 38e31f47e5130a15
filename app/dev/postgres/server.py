"""Starting and stopping the server."""

import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from app.dev.postgres import cluster
from app.dev.postgres.account import Account, borrowed_account, hand_over, process_options, route_to
from app.dev.postgres.binaries import find_binaries, requested_major
from app.dev.postgres.errors import PostgresError, last_lines
from app.dev.postgres.leftovers import pid_file_lines, take_over
from app.dev.postgres.places import lock_file, own_folder, try_lock
from app.wiring.signals import uninterrupted

_HOST = "127.0.0.1"
_START_SECONDS = 300  # Recovery after a crash replays the log first.
_STOP_SECONDS = 30
_PORT_ATTEMPTS = 5


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    """The superuser's libpq URL, with its password."""
    bin_dir: Path


@contextmanager
def embedded_postgres(data_dir: Path, *, durable: bool = True, major: int | None = None) -> Iterator[Server]:
    """Run PostgreSQL on loopback, with its files in `data_dir/postgres`, until the context is left.

    `durable=False` turns fsync off. `major` defaults to ATTESTARY_POSTGRES_MAJOR, then to the version that made
    the folder, then to the newest one installed.
    """
    with ExitStack() as stack:
        try:
            server = _start(stack, data_dir.absolute(), durable, requested_major(major))
        except OSError as error:
            raise PostgresError(
                f"PostgreSQL cannot be set up in {data_dir}: {error}. Choose a data folder that you can write in."
            ) from error
        yield server


def _start(stack: ExitStack, data_dir: Path, durable: bool, major: int | None) -> Server:
    account = borrowed_account()
    mode = 0o711 if account else 0o700
    data_dir.mkdir(mode, parents=True, exist_ok=True)
    home = own_folder(data_dir / "postgres", mode)
    if not try_lock(stack.enter_context(lock_file(home / "owner.lock"))):
        raise PostgresError(f"Another process is using {data_dir}. Stop it, or choose another data folder.")

    made_by = cluster.major_of(home)
    if made_by and major and made_by != major:
        raise PostgresError(
            f"{data_dir} was made by PostgreSQL {made_by}, so version {major} cannot open it. "
            f"Unset ATTESTARY_POSTGRES_MAJOR or ask for {made_by}, or choose another data folder."
        )
    bin_dir = find_binaries(made_by or major, account)
    if made_by is None:
        with uninterrupted():  # A killed initdb leaves a server of its own running.
            cluster.create(home, bin_dir, account, durable=durable)

    access = cluster.read_access(home)
    server_lock = stack.enter_context(lock_file(home / "server.lock"))
    take_over(cluster.cluster_in(home), access.name, server_lock)
    hand_over(cluster.cluster_in(home), account)  # A copy made by root belongs to root.

    for _ in range(_PORT_ATTEMPTS):
        access = replace(access, port=_free_port(access.port))
        cluster.write_access(home, access)
        with uninterrupted():
            process = _spawn(home, bin_dir, account, _settings(access, durable), server_lock)
            stack.callback(_stop, process)
        if _becomes_ready(process, home):
            return Server(f"postgresql://{cluster.SUPERUSER}:{access.password}@{_HOST}:{access.port}/postgres", bin_dir)
        log = (home / "server.log").read_text(errors="replace")
        if "could not bind" not in log:  # Otherwise another program took the port between our look and the start.
            break
    raise PostgresError(
        f"PostgreSQL did not start:\n{last_lines(log)}\nFix what it reports (the whole log is {home / 'server.log'}), "
        "or choose another data folder."
    )


def _settings(access: cluster.Access, durable: bool) -> dict[str, object]:
    flushing = "on" if durable else "off"
    return {
        "cluster_name": access.name,
        "listen_addresses": _HOST,
        "port": access.port,
        "unix_socket_directories": "",
        "max_connections": 200,
        "fsync": flushing,
        "full_page_writes": flushing,
    }


def _free_port(preferred: int) -> int:
    with socket.socket() as probe:
        # As PostgreSQL does, or the last run's closed connections would make its port look taken.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((_HOST, preferred))
        except OSError:
            probe.bind((_HOST, 0))
        return int(probe.getsockname()[1])


def _spawn(
    home: Path, bin_dir: Path, account: Account | None, settings: dict[str, object], server_lock: int
) -> subprocess.Popen[bytes]:
    log_path = home / "server.log"
    log_path.touch(0o600)  # It quotes failed statements.
    with route_to(cluster.cluster_in(home), account) as data, log_path.open("wb") as log:
        return subprocess.Popen(
            [bin_dir / "postgres", "-D", data.path, *(f"--{name}={value}" for name, value in settings.items())],
            stdout=log,
            stderr=log,
            pass_fds=[data.descriptor, server_lock],
            # Ctrl-C goes to the terminal's whole process group, and would stop the server under its clients.
            start_new_session=True,
            **process_options(account),
        )


def _becomes_ready(process: subprocess.Popen[bytes], home: Path) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if pid_file_lines(cluster.cluster_in(home))[7:8] == ["ready"]:  # The line that pg_ctl waits for.
            return True
        time.sleep(0.02)
    return False


def _stop(process: subprocess.Popen[bytes]) -> None:
    # Fast shutdown, then immediate shutdown. Committed data survives all three.
    for request in (signal.SIGINT, signal.SIGQUIT, signal.SIGKILL):
        process.send_signal(request)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
            return
