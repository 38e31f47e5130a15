"""Counting round trips to PostgreSQL on the wire, through a proxy on loopback."""

import selectors
import socket
import threading
from contextlib import contextmanager

from psycopg.conninfo import conninfo_to_dict, make_conninfo

_QUERY, _SYNC, _FLUSH, _TERMINATE, _PASSWORD = b"QSHXp"


class _Frontend:
    """Reads what one client sends. The server answers only at a Query, a Sync or a Flush."""

    def __init__(self):
        self._unread, self._started, self._unanswered = b"", False, False

    def round_trips_in(self, data):
        self._unread += data
        count = 0
        # The startup message alone has no type byte.
        while len(self._unread) >= (head := 4 + self._started):
            end = head - 4 + int.from_bytes(self._unread[head - 4 : head])
            if len(self._unread) < end:
                break
            kind = self._unread[0] if self._started else None
            self._unread, self._started = self._unread[end:], True
            if kind in (_QUERY, _SYNC, _FLUSH):
                # A Flush with nothing before it asks for nothing, so nobody waits for it.
                count += kind != _FLUSH or self._unanswered
                self._unanswered = False
            elif kind not in (None, _TERMINATE, _PASSWORD):
                self._unanswered = True
        return count


class Wire:
    """Connect to `url`. `during(action)` gives the action's result and the round trips it took."""

    def __init__(self, url, listener):
        self._server = conninfo_to_dict(url)
        self._listener = listener
        self._count = 0
        port = listener.getsockname()[1]
        self.url = make_conninfo(url, host="127.0.0.1", port=port, sslmode="disable", gssencmode="disable")

    def during(self, action):
        before = self._count
        result = action()
        return result, self._count - before

    def forward(self, stop):
        with selectors.DefaultSelector() as ready:
            ready.register(self._listener, selectors.EVENT_READ)
            while not stop.is_set():
                for key, _ in ready.select(0.05):
                    if key.data is None:
                        self._accept(ready)
                    elif key.fileobj.fileno() >= 0:
                        self._pass_on(ready, key.fileobj, *key.data)
            for key in list(ready.get_map().values()):
                key.fileobj.close()

    def _accept(self, ready):
        client, _ = self._listener.accept()
        host, port = self._server["host"], int(self._server.get("port", 5432))
        if host.startswith("/"):
            server = socket.socket(socket.AF_UNIX)
            server.connect(f"{host}/.s.PGSQL.{port}")
        else:
            server = socket.create_connection((host, port))
        ready.register(client, selectors.EVENT_READ, (server, _Frontend()))
        ready.register(server, selectors.EVENT_READ, (client, None))

    def _pass_on(self, ready, source, target, frontend):
        try:
            if data := source.recv(65536):
                # Counted before it is passed on, so the count is up to date by the time an answer arrives.
                self._count += frontend.round_trips_in(data) if frontend else 0
                target.sendall(data)
                return
        except ConnectionError:
            pass
        for end in (source, target):
            ready.unregister(end)
            end.close()


@contextmanager
def tapped(url):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        wire, stop = Wire(url, listener), threading.Event()
        thread = threading.Thread(target=wire.forward, args=(stop,))
        thread.start()
        try:
            yield wire
        finally:
            stop.set()
            thread.join()
