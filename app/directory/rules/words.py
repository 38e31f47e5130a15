"""Finding entries by words of their names, whatever the case and accents."""

import unicodedata


def folded(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))


def matches(words: str | None, *texts: str) -> bool:
    if words is None:
        return True
    searched = folded(" ".join(texts))
    return all(word in searched for word in folded(words).split())
