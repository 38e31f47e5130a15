"""Public signing keys, read from a JSON Web Key Set."""

from dataclasses import dataclass
from typing import Any

import jwt

from app.authz.tokens.signed import SignedToken

MAX_KEYS = 100
_MIN_RSA_BITS = 2048
_RSA_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512")
_CURVE_ALGORITHMS = {
    ("EC", "P-256"): ("ES256",),
    ("EC", "P-384"): ("ES384",),
    ("EC", "P-521"): ("ES512",),
    ("OKP", "Ed25519"): ("EdDSA",),
    ("OKP", "Ed448"): ("EdDSA",),
}


@dataclass(frozen=True, slots=True, eq=False)
class SigningKey:
    """Compared by identity, so what one fetch vouched for has to be proved again after the next."""

    key_id: str | None
    algorithms: tuple[str, ...]
    public_key: Any

    def is_named_by(self, token: SignedToken) -> bool:
        return token.key_id is None or token.key_id == self.key_id

    def signed(self, token: SignedToken) -> bool:
        if not self.is_named_by(token) or token.algorithm not in self.algorithms:
            return False
        algorithm = jwt.get_algorithm_by_name(token.algorithm)
        return algorithm.verify(token.signing_input, self.public_key, token.signature)


def read_key_set(document: object) -> tuple[SigningKey, ...]:
    """Skips keys it cannot use: issuers publish encryption keys and newer key types in the same set."""
    entries = document.get("keys") if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise ValueError("the key set has no 'keys' list")
    if len(entries) > MAX_KEYS:
        raise ValueError(f"the key set has more than {MAX_KEYS} keys")
    return tuple(key for entry in entries if isinstance(entry, dict) and (key := _read_key(entry)))


def _read_key(entry: dict[str, Any]) -> SigningKey | None:
    # A key published with its private part ("d") proves nothing: anyone can sign with it.
    if "d" in entry or entry.get("use", "sig") != "sig":
        return None
    try:
        is_rsa = entry["kty"] == "RSA"
        fitting = _RSA_ALGORITHMS if is_rsa else _CURVE_ALGORITHMS[entry["kty"], entry["crv"]]
        algorithms = tuple(name for name in fitting if entry.get("alg", name) == name)
        if not algorithms or "verify" not in entry.get("key_ops", ["verify"]):
            return None
        public_key = jwt.PyJWK(entry, algorithms[0]).key
    except (jwt.PyJWTError, KeyError, TypeError, ValueError):
        return None
    if is_rsa and public_key.key_size < _MIN_RSA_BITS:
        return None
    return SigningKey(entry.get("kid"), algorithms, public_key)
