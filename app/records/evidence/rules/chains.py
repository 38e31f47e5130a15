"""Whether the entries of a chain are the ones that were written, and all of them."""

from collections.abc import Iterator

from app.audit.model import Head, Recorded
from app.audit.rules import hash_of
from app.records.evidence.model import Fault


def faults_of(entry: Recorded, before: Head) -> Iterator[Fault]:
    """`before` is the end of the chain so far."""
    covered = entry.covered
    number, previous = covered["chainNo"], covered["previousHash"]
    if hash_of(covered) != entry.hash:
        yield Fault("entry-altered", f"Entry {number} ({covered['action']}) was changed after it was written.")
    if number > before.length + 1:
        missing = numbered("Entry", "Entries", before.length + 1, number - 1)
        yield Fault("entry-missing", f"{missing} missing from the chain, before entry {number} ({covered['action']}).")
    elif number != before.length + 1 or previous != (before.hash and before.hash.hex()):
        yield Fault("chain-broken", f"Entry {number} ({covered['action']}) does not follow from the entry before it.")


def after(entry: Recorded) -> Head:
    return Head(entry.covered["chainNo"], entry.hash)


def numbered(one: str, several: str, first: int, last: int) -> str:
    return f"{one} {first} is" if first == last else f"{several} {first} to {last} are"
