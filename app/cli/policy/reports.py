"""What `attestary policy check` and `test` find, for people and as JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

import typer

from app.analysis.model import ExampleResult, Finding
from app.analysis.offline import Fault, Workspace, load
from app.analysis.offline_files import Files, Holds, UnusableInput, read_files
from app.analysis.rules.coverage import Tally, coverage
from app.analysis.rules.examples import run_examples
from app.analysis.rules.findings import analyse
from app.cli.terminal import complain, counted, say, say_json
from app.kernel.canonical import Json
from app.kernel.clock import rfc3339, system_clock, to_milliseconds
from app.policy.model.template import Template

_FINE, _FAILED, _UNUSABLE = 0, 1, 2


@dataclass(frozen=True, slots=True)
class Report:
    passed: bool
    lines: list[str]
    fields: Json


@contextmanager
def exiting_if_unusable() -> Iterator[None]:
    try:
        yield
    except UnusableInput as unusable:
        for reason in unusable.reasons:
            complain(reason)
        raise typer.Exit(_UNUSABLE) from None


def show(report: Report, *, as_json: bool) -> int:
    """Gives the exit code."""
    if as_json:
        say_json({"passed": report.passed} | report.fields)
    else:
        for line in report.lines:
            say(line)
    return _FINE if report.passed else _FAILED


def check(paths: Sequence[Path], directory: Path | None, at: datetime | None, fail_on: str) -> Report:
    files = read_files(paths, directory)
    space = load(files, to_milliseconds(at or system_clock()))
    faults, notes, findings = space.faults, _notes(files, space), None
    if space.faults:
        # With a template left out, analysis would report holes that the finished policy does not have.
        notes.append("Nothing was analysed. Correct the faults first.")
    elif space.directory is None:
        notes.append("Nothing was analysed, because there is no directory. Give one with --directory.")
    else:
        findings = analyse(space.policy, space.directory.roster, space.directory.rates_on, space.now)
    found = Counter(finding.severity for finding in findings or ())
    passed = not (faults or found["error"] or (fail_on == "warning" and found["warning"]))
    counts = [counted(len(faults), "fault")]
    counts += [] if findings is None else [counted(found["error"], "error"), counted(found["warning"], "warning")]
    lines = [
        *map(_fault_line, faults),
        *(line for finding in findings or () for line in _finding_lines(finding, space)),
        *notes,
        f"{_verdict(passed)}: {counted(len(files.holding(Holds.TEMPLATE)), 'template')}, {', '.join(counts)}.",
    ]
    listed = None if findings is None else [each.to_json() | _finding_place(each, space) for each in findings]
    return Report(passed, lines, _common(space, faults, notes) | {"findings": listed})


def run_tests(paths: Sequence[Path], directory: Path | None, at: datetime | None, min_coverage: int) -> Report:
    files = read_files(paths, directory)
    if files.directory is None:
        raise UnusableInput("Test cases name people, so they need a directory. Give one with --directory.")
    space = load(files, to_milliseconds(at or system_clock()))
    notes = _notes(files, space)
    if space.faults or space.directory is None:
        lines = [*map(_fault_line, space.faults), *notes, "Failed: no test case was run. Correct the faults first."]
        return Report(False, lines, _common(space, space.faults, notes) | {"templates": []})
    roster, rates_on, versions = space.directory.roster, space.directory.rates_on, space.policy.versions
    results = {each.template_key: run_examples(space.policy, each, roster, rates_on, space.now) for each in versions}
    every = [result for own in results.values() for result in own]
    if not every:
        raise UnusableInput("No template has a test case. Add some under `tests`.")
    parts = [
        _template_report(space, each.definition, results[each.template_key], every, min_coverage) for each in versions
    ]
    passed, good = all(part.passed for part in parts), sum(result.passed for result in every)
    summary = f"{_verdict(passed)}: {good} of {counted(len(every), 'test case')} passed"
    if short := sum(not part.fields["coverage"]["sufficient"] for part in parts):
        summary += f"; coverage is under {min_coverage}% in {counted(short, 'template')}"
    lines = [*(line for part in parts for line in part.lines), *notes, f"{summary}."]
    return Report(passed, lines, _common(space, [], notes) | {"templates": [part.fields for part in parts]})


def _template_report(
    space: Workspace, template: Template, own: list[ExampleResult], every: list[ExampleResult], min_coverage: int
) -> Report:
    source, covered = space.sources[template.template_key], coverage(template, every)
    tallies, sufficient = {"rules": covered.rules, "steps": covered.steps}, covered.reaches(min_coverage)
    shares = ", ".join(f"{name} {len(tally.covered)}/{tally.total}" for name, tally in tallies.items())
    lines = [f"{template.template_key}: {sum(result.passed for result in own)}/{len(own)} passed, {shares}"]
    cases = []
    for index, result in enumerate(own):
        line = source.line_of(f"/tests/{index}")
        cases.append({"name": result.name, "line": line, "passed": result.passed, "differences": result.differences})
        if not result.passed:
            lines += [f"  {_place(source.path, line)}: {result.name}", *(f"    {each}" for each in result.differences)]
    lines += [f"  No passing case reaches the rule {key}." for key in covered.rules.missed]
    lines += [f"  No passing case reaches the step {key}." for key in covered.steps.missed]
    fields = {
        "templateKey": template.template_key,
        "file": str(source.path),
        "tests": cases,
        "coverage": {"sufficient": sufficient} | {name: _tally_fields(tally) for name, tally in tallies.items()},
    }
    return Report(sufficient and all(result.passed for result in own), lines, fields)


def _tally_fields(tally: Tally) -> Json:
    return {"covered": tally.covered, "missed": tally.missed}


def _notes(files: Files, space: Workspace) -> list[str]:
    """What was passed over, so that a green result never stands for more than was looked at."""
    notes = [
        f"Skipped {each.path}: it is no template, document type or selection policy." for each in files.holding(None)
    ]
    notes += [f"Skipped {each.path}: name it with --directory to use it." for each in files.holding(Holds.DIRECTORY)]
    if space.directory and space.directory.rates and not space.directory.rates_on(space.now.date()).currencies:
        newest = max(rate.date for rate in space.directory.rates)
        notes.append(f"None of the directory's rates serves on {space.now.date()}. To use them, add --at {newest}.")
    return notes


def _common(space: Workspace, faults: Sequence[Fault], notes: list[str]) -> Json:
    listed = [{"file": str(fault.file), "line": fault.line} | asdict(fault.error) for fault in faults]
    return {"at": rfc3339(space.now), "faults": listed, "notes": notes}


def _fault_line(fault: Fault) -> str:
    return f"{_place(fault.file, fault.line)}: fault {fault.error.code} at {fault.error.pointer}: {fault.error.message}"


def _finding_place(finding: Finding, space: Workspace) -> Json:
    if (source := space.sources.get(finding.template_key or "")) is None:
        return {}
    steps = {step["key"]: f"/steps/{index}" for index, step in enumerate(source.body["steps"])}
    return {"file": str(source.path), "line": source.line_of(steps.get(finding.step_key, "/templateKey"))}


def _finding_lines(finding: Finding, space: Workspace) -> Iterator[str]:
    place = _finding_place(finding, space)
    where = f"{_place(place['file'], place['line'])}: " if place else ""
    yield f"{where}{finding.severity} {finding.code}: {finding.message}"
    if finding.example:
        yield f"    Example: {json.dumps(finding.example.to_json(), ensure_ascii=False)}"


def _place(file: Path | str, line: int | None) -> str:
    return f"{file}:{line}" if line else str(file)


def _verdict(passed: bool) -> str:
    return "Passed" if passed else "Failed"
