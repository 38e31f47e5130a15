"""A receiver of webhooks on loopback, which keeps what it is sent and answers as a test says."""

import json
import ssl
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.requests.append(request)
        answer = self.server.answer(request)
        status, more = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, value in {"Content-Length": "0", **more}.items():
            self.send_header(name, value)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Set `answer` to a function from a request to a status, or to a status and headers."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.connections, self.answer = [], 0, lambda request: 204
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/hook"

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        """Senders hang up on purpose."""

    def sequences(self, document):
        about = (request.json["document"] for request in self.requests)
        return [each["eventSequence"] for each in about if each["id"] == document.id]


@contextmanager
def receiving(certificate=None):
    with Receiver() as receiver:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
        thread = Thread(target=receiver.serve_forever, args=[0.02])
        thread.start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
            thread.join()
