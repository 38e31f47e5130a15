"""What the benchmarks' command lines share."""

import argparse
from collections.abc import Callable


def up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"choose from 1 to {most}")
        return int(text)

    return number
