"""`attestary doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from app.cli.options import Format, Output
from app.cli.terminal import say
from app.wiring.errors import CannotRun


def doctor(
    timeout: Annotated[
        int, typer.Option(min=1, max=600, metavar="SECONDS", help="How long each dependency has to answer.")
    ] = 10,
    output: Output = Format.TEXT,
) -> None:
    """Try every dependency that the settings name, and tell what to do about each that fails.

    Run it with the settings of `serve` or `worker`. Exits with 0 if none fails, and with 1 otherwise.
    """
    from app.wiring import checks, logs
    from app.wiring.doctor import Result, examine

    try:
        settings = checks.for_doctor()
    except CannotRun as refusal:
        results = [Result("settings", "FAILED", reason) for reason in refusal.reasons]
    else:
        logs.configure_logging(settings)
        checks.warn_of_misspellings()
        logs.configure_logging(settings.model_copy(update={"log_level": "error"}))
        results = examine(settings, timeout)
    failed = sum(result.status == "FAILED" for result in results)
    if output is Format.JSON:
        say(json.dumps({"status": "FAILED" if failed else "OK", "checks": [asdict(result) for result in results]}))
    else:
        for result in results:
            say(f"{result.name:<13} {result.status:<8} {result.detail}")
        say(f"FAILED. Checks that failed: {failed}." if failed else "OK. No check failed.")
    raise typer.Exit(1 if failed else 0)
