"""Summing measurements up, and holding them against their targets."""

import math
import statistics
from collections.abc import Iterable, Sequence


def percentile(values: Iterable[float], rank: float) -> float:
    """The least value that `rank` percent of them do not exceed."""
    ordered = sorted(values)
    return ordered[math.ceil(len(ordered) * rank / 100) - 1]


def median_and_range(values: Sequence[float], digits: int = 0) -> str:
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


class Verdicts:
    """Prints a line for each target: what it asks, the figure, and whether it holds."""

    def at_least(self, what: str, figure: float, target: float, unit: str = "") -> None:
        self.judge(what, f"at least {target:,g} {unit}", f"{_rounded(figure)} {unit}", figure >= target)

    def at_most(self, what: str, figure: float, target: float, unit: str = "") -> None:
        self.judge(what, f"at most {target:,g} {unit}", f"{_rounded(figure)} {unit}", figure <= target)

    def under(self, what: str, figure: float, target: float, unit: str = "") -> None:
        self.judge(what, f"under {target:,g} {unit}", f"{_rounded(figure)} {unit}", figure < target)

    def judge(self, what: str, target: str, figure: str, holds: bool) -> None:
        print(f"{what:52} {target:22} {figure:>14}  {'reached' if holds else 'MISSED'}", flush=True)

    def not_measured(self, what: str, why: str) -> None:
        print(f"{what:52} not measured: {why}", flush=True)


def _rounded(figure: float) -> str:
    return f"{figure:,.0f}" if abs(figure) >= 100 else f"{figure:.3g}"
