"""Progress on stderr, shown only on a terminal."""

import sys

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, TimeRemainingColumn


def show_progress(line: str) -> None:
    """In place of the line before. An empty one clears it."""
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{line}")


class Bar:
    """Hide it before printing a line, or the two run into each other."""

    def __init__(self, label: ProgressColumn, total: int | None = None) -> None:
        columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        self._bar = Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._task = self._bar.add_task("", total=total)
        self._on_a_terminal = sys.stderr.isatty() and self._bar.console.is_interactive

    def restart(self, description: str, total: int) -> None:
        """`description` is read as markup."""
        self._bar.reset(self._task, total=total, description=description)

    def advance(self, done: int = 1) -> None:
        self._bar.advance(self._task, done)

    def show(self) -> None:
        if self._on_a_terminal:
            self._bar.start()

    def hide(self) -> None:
        if self._on_a_terminal:
            self._bar.stop()
