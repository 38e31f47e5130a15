"""A real OpenID provider on loopback: the npm package oidc-provider, run by Node.js."""

import fcntl
import hashlib
import json
import secrets
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import httpx2
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from app.authz.tokens import Issuer
from app.dev.postgres.errors import last_lines
from app.dev.postgres.places import cache_dir, lock_file
from tests.support.servers.missing import missing_server

AUDIENCE = "https://attestary.example/api"
_SOURCE = Path(__file__).with_name("oidc_provider")
_FETCH_SECONDS = 240


def _installed():
    """A folder with the script and its pinned packages, made once for each version of them."""
    if not (shutil.which("node") and (npm := shutil.which("npm"))):
        missing_server("The OpenID provider", "it needs Node.js and npm on PATH.")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_SOURCE.glob("*.js*")))).hexdigest()
    folder = cache_dir() / f"oidc-provider-{digest[:12]}"
    with lock_file(folder.with_suffix(".lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.copytree(_SOURCE, folder, dirs_exist_ok=True)
            command = [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
            try:
                subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, timeout=_FETCH_SECONDS)
            except subprocess.SubprocessError as error:
                missing_server("The OpenID provider", f"npm could not fetch it: {last_lines(str(error.stderr))}")
            (folder / ".complete").touch()
    return folder


class OpenIdProvider:
    """It has its address before it runs, because it and its client must each be told the other's."""

    def __init__(self):
        self._folder = _installed()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        # To a browser this is another site than 127.0.0.1, as a real provider is.
        self.url, self.twin_url = f"http://localhost:{self._port}", f"http://127.0.0.1:{self._port}"
        self.client = {"id": "attestary-pages", "secret": f"{secrets.token_hex(16)}+:%"}
        self.issuer = Issuer(issuer=self.url, audience=AUDIENCE, client=self.client | {"label": "Acme ID"})

    @contextmanager
    def running(self, redirect_uri):
        self._redirect_uri = redirect_uri
        settings = {"port": self._port, "audience": AUDIENCE, "client": self.client, "redirectUri": redirect_uri}
        command, log = ["node", "provider.js", json.dumps(settings)], self._folder / f"{self._port}.log"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with log.open("w") as errors, subprocess.Popen(command, cwd=self._folder, stderr=errors, **pipes) as process:
            try:
                assert "listening\n" in iter(process.stdout.readline, ""), f"It did not start:\n{log.read_text()}"
                yield self
            finally:
                process.kill()
                log.unlink()

    def log_in(self, address, name, *, second_factor=False):
        """Follows an authorization request as a new browser would. Gives the address that it is sent back to."""
        with httpx2.Client(trust_env=False, timeout=60) as http:
            response = http.get(address)
            while not (response.is_redirect and response.headers["location"].startswith(self._redirect_uri)):
                assert not response.is_error, response.text
                form = {"name": name} | ({"mfa": "on"} if second_factor else {})
                response = (
                    http.send(response.next_request) if response.is_redirect else http.post(response.url, data=form)
                )
            return httpx2.URL(response.headers["location"])

    def tokens_of(self, name, *, resource=AUDIENCE, issuer=None):
        issuer, verifier = issuer or self.url, secrets.token_urlsafe(32)
        both = {"client_id": self.client["id"], "redirect_uri": self._redirect_uri, "resource": resource}
        challenge = {"code_challenge": create_s256_code_challenge(verifier), "code_challenge_method": "S256"}
        asked = both | challenge | {"response_type": "code", "scope": "openid attestation.read"}
        code = self.log_in(f"{issuer}/auth?{urlencode(asked)}", name).params["code"]
        proof = {"code": code, "code_verifier": verifier, "client_secret": self.client["secret"]}
        answer = httpx2.post(
            f"{issuer}/token", data=both | proof | {"grant_type": "authorization_code"}, trust_env=False
        )
        return answer.raise_for_status().json()
