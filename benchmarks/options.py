"""What the benchmarks' command lines share."""

import argparse
from collections.abc import Callable, Collection


def up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"choose from 1 to {most}")
        return int(text)

    return number


def some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        chosen = text.split(",")
        if unknown := [name for name in chosen if name not in known]:
            raise argparse.ArgumentTypeError(f"there is no {unknown[0]!r}; choose among {','.join(known)}")
        return [name for name in known if name in chosen]

    return names
