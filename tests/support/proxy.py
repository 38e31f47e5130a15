"""A proxy that misbehaves on the way to a real server."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from app.client import Client

PASS, LOSE_THE_ANSWER = "pass", "lose the answer"


@contextmanager
def through_a_proxy(company, *script):
    """Gives the client, its waits and the keys it sent. After the script, every request is passed on."""
    steps, waits, keys = iter(script), [], []

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            keys.append(self.headers["Idempotency-Key"])
            step, size = next(steps, PASS), int(self.headers["Content-Length"])
            if isinstance(step, tuple):
                while size:
                    size -= len(self.rfile.read(min(size, 2**16)))
            else:
                real = company.http.post(self.path, content=self.rfile.read(size), headers=dict(self.headers))
                if step == LOSE_THE_ANSWER:
                    return
                step = real.status_code, {"Content-Type": real.headers["content-type"]}, real.content
            status, headers, body = step
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        thread = threading.Thread(target=proxy.serve_forever, args=(0.01,))
        thread.start()
        address = f"http://127.0.0.1:{proxy.server_port}"
        try:
            with Client(address, company.slug, company.deployment.token("erp"), sleep=waits.append) as client:
                yield client, waits, keys
        finally:
            proxy.shutdown()
            thread.join()
