"""clamd's wire protocol."""

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO
from urllib.parse import urlsplit

# A Unix socket's path, or a host and a port.
Address = str | tuple[str, int]

_CONNECT_SECONDS = 5
# clamd's own limit on a scan is two minutes by default.
_ANSWER_SECONDS = 300
_CHUNK = 256 * 1024
_LONGEST_ANSWER = 4096


class NoVerdict(Exception):
    """Nothing can be said about the file yet. The cause is a code that is shown with it."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


def address_of(url: str) -> Address:
    """Raises ValueError."""
    parts = urlsplit(url)
    if parts.scheme == "unix" and parts.path.startswith("/") and not parts.netloc:
        return parts.path
    if parts.scheme == "tcp" and parts.hostname and parts.port and not parts.path:
        return parts.hostname.encode("idna").decode(), parts.port
    raise ValueError(url)


class Session:
    """One connection, so that every answer comes from the same daemon with the same configuration."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def version(self) -> str:
        self._connection.sendall(b"zVERSION\0")
        return self._answer()

    def scan(self, stream: IO[bytes]) -> str:
        """Such as `stream: OK` or `stream: Name FOUND`."""
        stream.seek(0)
        # Past its StreamMaxLength clamd answers and hangs up, without reading the rest.
        with suppress(BrokenPipeError, ConnectionResetError):
            self._connection.sendall(b"zINSTREAM\0")
            while chunk := stream.read(_CHUNK):
                self._connection.sendall(struct.pack("!I", len(chunk)) + chunk)
            self._connection.sendall(bytes(4))
        return self._answer()

    def _answer(self) -> str:
        answer = b""
        while b"\0" not in answer:
            more = self._connection.recv(_LONGEST_ANSWER)
            if not more or len(answer) > _LONGEST_ANSWER:
                raise ConnectionError
            answer += more
        # It starts with the number of its command.
        return answer.partition(b"\0")[0].decode("ascii", "replace").partition(": ")[2]


@contextmanager
def session(address: Address) -> Iterator[Session]:
    try:
        with _connected(address) as connection:
            connection.settimeout(_ANSWER_SECONDS)
            connection.sendall(b"zIDSESSION\0")
            yield Session(connection)
            with suppress(OSError):
                connection.sendall(b"zEND\0")
    except OSError as error:
        raise NoVerdict("scanner-unreachable") from error


@contextmanager
def _connected(address: Address) -> Iterator[socket.socket]:
    if isinstance(address, str):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_CONNECT_SECONDS)
            connection.connect(address)
            yield connection
    else:
        with socket.create_connection(address, _CONNECT_SECONDS) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            yield connection
