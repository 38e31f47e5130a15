"""The HTTP client that every load uses."""

import json
import socket
from typing import Any
from uuid import uuid4

import httptools


class Refused(RuntimeError):
    def __init__(self, request: str, status: int, answer: bytes) -> None:
        super().__init__(f"{request} gave {status}: {answer.decode(errors='replace')[:2000]}")
        self.status = status


class Api:
    """One kept-alive connection. A bare socket, because a heavier client would take its CPU from the server."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.own_port: int = self._socket.getsockname()[1]

    def close(self) -> None:
        self._socket.close()

    def call(self, token: str, method: str, path: str, body: object = None, etag: str | None = None) -> Any:
        return json.loads(self.send(token, method, path, body, etag))

    def send(self, token: str, method: str, path: str, body: object = None, etag: str | None = None) -> bytes:
        """The answer, unparsed. Raises `Refused` unless it is a success."""
        headers = {"Authorization": f"Bearer {token}"} | ({"If-Match": etag} if etag else {})
        if method != "GET":
            headers |= {"Content-Type": "application/json", "Idempotency-Key": str(uuid4())}
        status, answer = self.exchange(method, path, headers, b"" if body is None else json.dumps(body).encode())
        if status >= 300:
            raise Refused(f"{method} {path}", status, answer)
        return answer

    def exchange(self, method: str, path: str, headers: dict[str, str], body: bytes = b"") -> tuple[int, bytes]:
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n{lines}Content-Length: {len(body)}\r\n\r\n"
        self._socket.sendall(head.encode() + body)
        answer = _Answer()
        parser = httptools.HttpResponseParser(answer)
        while not answer.complete:
            if not (received := self._socket.recv(65536)):
                raise ConnectionError(f"The server hung up on {method} {path}.")
            parser.feed_data(received)
        return parser.get_status_code(), b"".join(answer.parts)


class _Answer:
    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.complete = False

    def on_body(self, part: bytes) -> None:
        self.parts.append(part)

    def on_message_complete(self) -> None:
        self.complete = True
