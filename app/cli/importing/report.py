"""Shows the results of `attestary import`: on stdout, with the progress bar and the reason for a stop on stderr."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.progress import SpinnerColumn

from app.cli.importing.results import SUCCESSES, Outcome, Result
from app.cli.progress import Bar
from app.cli.terminal import complain, counted, say, say_json

_FAULTS_SHOWN = 10
_WIDTH = max(map(len, Outcome)) + 2


class Report:
    def __init__(self, files: Sequence[Path], *, as_json: bool) -> None:
        self._files, self._as_json = files, as_json
        self._results: list[Result] = []
        self._bar = Bar(SpinnerColumn("line"), len(files))

    @contextmanager
    def progress(self) -> Iterator[None]:
        self._bar.show()
        try:
            yield
        finally:
            self._bar.hide()

    def add(self, result: Result) -> None:
        self._results.append(result)
        self._bar.advance()
        for line in () if self._as_json else _lines(result):
            say(line)

    def finish(self) -> int:
        """Gives the exit code."""
        stopper = next((result.problem for result in self._results if result.stops_the_rest), None)
        left = [Result(path, Outcome.NOT_SENT) for path in self._files[len(self._results) :]]
        results = [*self._results, *left]
        counts = Counter(result.outcome for result in results)
        if self._as_json:
            summary = {outcome.value: counts[outcome] for outcome in Outcome}
            say_json({"files": list(map(_json, results)), "summary": summary})
        else:
            parts = ", ".join(f"{counts[outcome]} {_words(outcome)}" for outcome in Outcome if counts[outcome])
            say(f"{counted(len(results), 'file')}: {parts}.")
        if stopper or left:
            reason = _why(stopper.status, stopper.detail) if stopper else "The last file may or may not have arrived."
            complain(f"Stopped. {reason} It is safe to run the command again.")
        return 0 if all(outcome in SUCCESSES for outcome in counts) else 1


def _why(status: int | None, detail: str) -> str:
    if status == 404:
        return "The server has no such tenant, or the token is not a member's. Check --tenant and the URL."
    return detail


def _words(outcome: Outcome) -> str:
    return outcome.replace("-", " ")


def _lines(result: Result) -> Iterator[str]:
    facts = (str(result.path), result.display_ref, result.document_id)
    yield _words(result.outcome).ljust(_WIDTH) + "  ".join(filter(None, facts))
    notes = [f"Warning: {warning.message}" for warning in result.warnings]
    if problem := result.problem:
        notes.append(f"{problem.detail} ({problem.code})")
        notes += (f"{fault.pointer}: {fault.message}" for fault in problem.errors[:_FAULTS_SHOWN])
        if len(problem.errors) > _FAULTS_SHOWN:
            notes.append("There are more, which --format json lists.")
    yield from (" " * _WIDTH + note for note in notes)


def _json(result: Result) -> dict[str, object]:
    return {
        "path": str(result.path),
        "result": result.outcome,
        "documentId": result.document_id,
        "displayRef": result.display_ref,
        "warnings": [warning.model_dump() for warning in result.warnings],
        "problem": result.problem and result.problem.model_dump(),
    }
