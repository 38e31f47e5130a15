"""An identity provider's public side, on loopback: metadata and a key set that a test can rotate, break and count."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from app.authz.tokens import Issuer
from app.kernel.clock import system_clock

AUDIENCE = "https://attestary.example/api"
# As the value of a claim or header, leaves it out.
ABSENT = object()
_CURVES = {"ES256": ec.SECP256R1, "ES384": ec.SECP384R1, "ES512": ec.SECP521R1}
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Key:
    kid: str
    algorithm: str
    private: object

    @property
    def jwk(self):
        public = jwt.get_algorithm_by_name(self.algorithm).to_jwk(self.private.public_key(), as_dict=True)
        return {**public, "kid": self.kid, "use": "sig"}


def new_key(algorithm="ES256", kid=None, rsa_bits=2048):
    if algorithm in _CURVES:
        private = ec.generate_private_key(_CURVES[algorithm]())
    elif algorithm == "EdDSA":
        private = ed25519.Ed25519PrivateKey.generate()
    else:
        private = rsa.generate_private_key(65537, rsa_bits)
    return Key(kid or uuid4().hex, algorithm, private)


class KeyServer:
    """Use it as a context manager. `keys` is what it publishes, and the last one signs."""

    def __init__(self, clock=system_clock, *, path="/realm", tls=None):
        self.clock = clock
        self.keys = [new_key()]
        self.requests = []
        self._answers = {}
        self._released = threading.Event()
        self._released.set()
        self._fetched = threading.Condition()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.daemon_threads = False
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.01,))
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"
        self.url = self.origin + path
        self.jwks_uri = self.origin + "/keys"
        self.metadata = {"issuer": self.url, "jwks_uri": self.jwks_uri}
        self.metadata_path = path.rstrip("/") + "/.well-known/openid-configuration"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.release()
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()

    def issuer(self, **settings):
        return Issuer.model_validate({"issuer": self.url, "audience": AUDIENCE, **settings})

    def mint(self, subject="anna", *, key=None, header=None, **claims):
        """An RFC 9068 token that lasts a day, unless claims or headers are replaced."""
        key = key or self.keys[-1]
        now = int(self.clock().timestamp())
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": subject, "iat": now, "exp": now + 86400}
        payload = _present({**usual, "jti": uuid4().hex, "scope": "attestation.read", **claims})
        head = _present({"alg": key.algorithm, "typ": "at+jwt", "kid": key.kid, **(header or {})})
        # Signed by hand, because PyJWT will not write the malformed tokens that tests need.
        content = b".".join(jwt.utils.base64url_encode(json.dumps(part).encode()) for part in (head, payload))
        signature = jwt.get_algorithm_by_name(key.algorithm).sign(content, key.private)
        return (content + b"." + jwt.utils.base64url_encode(signature)).decode()

    def rotate(self, algorithm="ES256", *, kid=None, keep_old=False):
        self.keys = [*(self.keys if keep_old else []), new_key(algorithm, kid)]
        return self.keys[-1]

    def answer(self, body, *, status=200, headers=None, path="/keys"):
        """Replaces what a path answers, until `recover`."""
        self._answers[path] = (status, headers or {}, body)

    def fail(self, status=503):
        self.answer(b"unavailable", status=status)

    def recover(self):
        self._answers.clear()

    def hold(self):
        """Key sets are read when asked for, but not sent until `release`."""
        self._released.clear()

    def release(self):
        self._released.set()

    @property
    def fetches(self):
        return self.requests.count("/keys")

    def wait_for_fetches(self, count):
        with self._fetched:
            assert self._fetched.wait_for(lambda: self.fetches >= count, _PATIENCE_SECONDS)

    def _respond(self, path):
        documents = {"/keys": {"keys": [key.jwk for key in self.keys]}, self.metadata_path: self.metadata}
        usual = (200, {}, documents[path]) if path in documents else (404, {}, b"")
        status, headers, body = self._answers.get(path, usual)
        with self._fetched:
            self.requests.append(path)
            self._fetched.notify_all()
        if path == "/keys":
            self._released.wait(_PATIENCE_SECONDS)
        return status, headers, body if isinstance(body, bytes) else json.dumps(body).encode()


class _Handler(BaseHTTPRequestHandler):
    timeout = _PATIENCE_SECONDS

    def do_GET(self):
        status, headers, body = self.server.owner._respond(self.path)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def handle(self):
        try:
            super().handle()
        except OSError:
            # Clients are meant to hang up on answers that are too slow or too large.
            return

    def log_message(self, *_):
        pass


def _present(members):
    return {name: value for name, value in members.items() if value is not ABSENT}
