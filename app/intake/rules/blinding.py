"""A restricted document's search terms, as keyed digests. Dates and the currency stay in clear, for range searches."""

from collections.abc import Iterable

from app.db.keyring import DataKey

KIND = "blind"
# A digest has no order, so every beginning of a word gets its own. Longer words match on this much.
_LONGEST_WORD = len("word:") + 32
_BLINDED = ("word:", "supplier:", "center:", "external:")


def stored(key: DataKey, terms: Iterable[str]) -> set[str]:
    found = set()
    for term in terms:
        if term.startswith("word:"):
            word = term[:_LONGEST_WORD]
            found |= {_blind(key, word[:end]) for end in range(len("word:") + 1, len(word) + 1)}
        else:
            found.add(_blind(key, term) if term.startswith(_BLINDED) else term)
    return found


def sought(keys: Iterable[DataKey], term: str) -> list[str]:
    """What `stored` has made of a term, or of a word that begins with it, under any of the tenant's keys."""
    term = term[:_LONGEST_WORD] if term.startswith("word:") else term
    return [_blind(key, term) for key in keys] if term.startswith(_BLINDED) else []


def number(key: DataKey, normalised: str) -> str:
    """What a restricted document's number is compared with others by."""
    return _blind(key, f"number:{normalised}")


def erased_ref(key: DataKey, external_system: str, external_ref: str) -> str:
    """Stands in for an erased document's reference. It tells nothing, yet the document is known if sent again."""
    return "erased:" + key.blind("external-ref", f"{external_system}\n{external_ref}")


def _blind(key: DataKey, term: str) -> str:
    return f"{KIND}:{key.blind('search', term)}"
