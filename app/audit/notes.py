"""Signed notes and checkpoints, as c2sp.org/signed-note and c2sp.org/tlog-checkpoint define them, with Ed25519."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from app.audit.merkle import HASH_SIZE
from app.kernel.canonical import sha256

LARGEST_NOTE = 64 * 1024
_ED25519 = b"\x01"
_NAME = r"[^\s+\x00-\x1f]+"
_VERIFIER_KEY = re.compile(rf"({_NAME})\+([0-9a-f]{{8}})\+(\S+)")
_SIGNATURE = re.compile(rf"— ({_NAME}) (\S+)")


class BadNote(ValueError):
    """Its message goes on from the name of what was read: "... is not signed by any of the keys"."""


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decoded(text: str) -> bytes:
    """Only the one way to write the bytes is accepted, or a character could be changed without effect."""
    try:
        data = base64.b64decode(text, validate=True)
    except ValueError:
        data = b""
    if not data or encoded(data) != text:
        raise BadNote("holds malformed base64")
    return data


@dataclass(frozen=True, slots=True)
class VerifierKey:
    name: str
    public: bytes

    @classmethod
    def parse(cls, text: str) -> "VerifierKey":
        if not (found := _VERIFIER_KEY.fullmatch(text.strip())) or not text.strip().isprintable():
            raise BadNote("is not of the form name+id+key")
        material = decoded(found[3])
        if len(material) != 33 or material[:1] != _ED25519:
            raise BadNote("is not an Ed25519 key")
        key = cls(found[1], material[1:])
        if key.id.hex() != found[2]:
            raise BadNote("has an id that does not fit its name and key")
        return key

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public)[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{encoded(_ED25519 + self.public)}"


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.key = VerifierKey(name, self._private.public_key().public_bytes_raw())

    def signature_line(self, text: str) -> str:
        return f"— {self.key.name} {encoded(self.key.id + self._private.sign(text.encode()))}\n"


def sign(text: str, *signers: Signer) -> str:
    """`text` ends in a line break."""
    return text + "\n" + "".join(signer.signature_line(text) for signer in signers)


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    # Each is a key's name, and its id followed by the signature.
    signatures: tuple[tuple[str, bytes], ...]

    @classmethod
    def parse(cls, raw: bytes) -> "Note":
        try:
            whole = raw.decode() if len(raw) <= LARGEST_NOTE else ""
        except UnicodeDecodeError:
            whole = ""
        text, blank, block = whole.rpartition("\n\n")
        lines = [_SIGNATURE.fullmatch(line) for line in block.removesuffix("\n").split("\n")]
        if not (blank and block.endswith("\n") and all(lines)) or re.search(r"[\x00-\x09\x0b-\x1f]", whole):
            raise BadNote("is not a signed note")
        return cls(text + "\n", tuple((line[1], decoded(line[2])) for line in lines if line))

    def signed_by(self, keys: Iterable[VerifierKey]) -> VerifierKey:
        """The first of the keys that has signed. Signatures by other keys are ignored, and a false one is refused."""
        signers = []
        for key in keys:
            for name, signature in self.signatures:
                if (name, signature[:4]) == (key.name, key.id):
                    try:
                        Ed25519PublicKey.from_public_bytes(key.public).verify(signature[4:], self.text.encode())
                    except InvalidSignature:
                        raise BadNote("has a signature that does not fit its text") from None
                    signers.append(key)
        if not signers:
            claimed = ", ".join(f"{name[:100]}+{signature[:4].hex()}" for name, signature in self.signatures[:3])
            raise BadNote(f"is not signed by a trusted key (it names {claimed})")
        return signers[0]


@dataclass(frozen=True, slots=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    @classmethod
    def parse(cls, text: str) -> "Checkpoint":
        """Lines after the third are extensions, which are ignored."""
        lines = text.split("\n")[:-1]
        if len(lines) < 3 or not all(lines) or not re.fullmatch(r"0|[1-9][0-9]{0,17}", lines[1]):
            raise BadNote("is not a checkpoint")
        if len(root := decoded(lines[2])) != HASH_SIZE:
            raise BadNote("has no SHA-256 root hash")
        return cls(lines[0], int(lines[1]), root)

    @classmethod
    def open(cls, raw: bytes, origin: str, keys: Iterable[VerifierKey]) -> "Checkpoint":
        """The checkpoint in a note, if it is of that log and one of the log's keys has signed it."""
        note = Note.parse(raw)
        if (checkpoint := cls.parse(note.text)).origin != origin:
            raise BadNote(f"is of another ledger, {checkpoint.origin[:100]}")
        note.signed_by(key for key in keys if key.name == origin)
        return checkpoint

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{encoded(self.root)}\n"
