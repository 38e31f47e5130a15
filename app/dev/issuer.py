"""The development issuer. It signs real access tokens, which the production verifier checks."""

import hashlib
import os
import tempfile
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

import jwt
import rfc8785
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from app.authz.tokens import Issuer
from app.authz.tokens.claims import MAX_NAME_LENGTH, is_name
from app.kernel.actor import Scope
from app.kernel.clock import Clock
from app.wiring import DEV_ISSUER

DEV_AUDIENCE = "attestary"
DEFAULT_SCOPES = tuple(scope for scope in Scope if scope not in (Scope.PLATFORM, Scope.OVERRIDE))
_PREFIX = "attestation."


class DevIssuer:
    def __init__(self, key_file: Path | None, clock: Clock) -> None:
        self._clock = clock
        self._key = _new_key() if key_file is None else _stored_key(key_file)
        self._public = ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        thumbprint = hashlib.sha256(rfc8785.dumps(self._public)).digest()
        self._key_id = urlsafe_b64encode(thumbprint).rstrip(b"=").decode()

    @property
    def issuer(self) -> Issuer:
        return Issuer(issuer=DEV_ISSUER, audience=DEV_AUDIENCE, algorithms=("ES256",))

    @property
    def jwks(self) -> dict[str, Any]:
        return {"keys": [{**self._public, "kid": self._key_id, "use": "sig", "alg": "ES256"}]}

    def mint(
        self,
        subject: str,
        scopes: Iterable[str] | None = None,
        acr: str | None = None,
        lifetime: timedelta = timedelta(hours=12),
    ) -> str:
        """Raises ValueError for an unknown scope, and for a subject or acr that the verifier would refuse."""
        granted = DEFAULT_SCOPES if scopes is None else dict.fromkeys(scope_named(name) for name in scopes)
        now = self._clock()
        claims = {
            "iss": DEV_ISSUER,
            "aud": DEV_AUDIENCE,
            "sub": valid_name("subject", subject),
            "client_id": "attestary-dev",
            "jti": str(uuid4()),
            "iat": int(now.timestamp()),
            "auth_time": int(now.timestamp()),
            "exp": int((now + lifetime).timestamp()),
            "scope": " ".join(granted),
        }
        if acr is not None:
            claims["acr"] = valid_name("acr", acr)
        return jwt.encode(claims, self._key, "ES256", headers={"typ": "at+jwt", "kid": self._key_id})


def scope_named(name: str) -> Scope:
    try:
        return Scope(_PREFIX + name.removeprefix(_PREFIX))
    except ValueError:
        known = ", ".join(scope.removeprefix(_PREFIX) for scope in Scope)
        raise ValueError(f"Unknown scope {name!r:.100}. Use any of: {known}.") from None


def valid_name(field: str, value: str) -> str:
    if not is_name(value):
        raise ValueError(f"The {field} must be 1 to {MAX_NAME_LENGTH} characters of valid Unicode, without NUL.")
    return value


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _stored_key(path: Path) -> ec.EllipticCurvePrivateKey:
    if not path.exists():
        _create_key_file(path)
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey) or not isinstance(key.curve, ec.SECP256R1):
        raise ValueError(f"{path} is not a P-256 private key. Delete it to get a new one; earlier tokens then stop.")
    path.chmod(0o600)
    return key


def _create_key_file(path: Path) -> None:
    pem = _new_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    # Born with mode 0600 and linked into place whole: a kill leaves no half key, and two starts agree on one.
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft:
        draft.write(pem)
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
