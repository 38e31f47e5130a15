"""`attestary reconcile`, `attestary repair` and `attestary doctor`."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from app.cli.terminal import complain, say
from app.wiring.errors import CannotRun

COULD_NOT_CHECK = 2

repairs = typer.Typer(
    help="Repair what `reconcile` has found, with the settings of `serve`. Without --apply, each only shows its plan.",
    no_args_is_help=True,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Slug = Annotated[str, typer.Argument(metavar="SLUG")]
JobId = Annotated[UUID, typer.Argument(metavar="JOB_ID")]
Apply = Annotated[bool, typer.Option("--apply", help="Carry it out. Needs --reason.")]
Reason = Annotated[str | None, typer.Option(help="Why. It goes into the tenant's audit ledger.")]


def add_to(cli: typer.Typer) -> None:
    cli.command()(reconcile)
    cli.command()(doctor)
    cli.add_typer(repairs, name="repair")


def reconcile(
    tenant: Annotated[
        list[str] | None, typer.Option(metavar="SLUG", help="Only this tenant; may repeat. By default all.")
    ] = None,
    check: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this check; may repeat.")] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Not this check; may repeat.")] = None,
    no_grace: Annotated[
        bool, typer.Option("--no-grace", help="Also count what is merely under way, as on a system at rest.")
    ] = False,
    as_json: AsJson = False,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check the `attestary dev` that is running on this folder.")
    ] = None,
) -> None:
    """Find what is stuck, lost or inconsistent, and tell what resolves it.

    It only reads, with the settings of `worker` or the operator's login. Exits with 0 if all is clean, with 1 if there
    are findings, and with 2 if something could not be checked.
    """
    from app.cli.reconcile_run import reconcile_tenants

    try:
        status = reconcile_tenants(tenant or [], check or [], skip or [], data_dir, grace=not no_grace, as_json=as_json)
    except CannotRun as refusal:
        for reason in refusal.reasons:
            complain(reason)
        status = COULD_NOT_CHECK
    raise typer.Exit(status)


def doctor(
    timeout: Annotated[
        int, typer.Option(min=1, max=600, metavar="SECONDS", help="How long each dependency has to answer.")
    ] = 10,
    as_json: AsJson = False,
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
    if as_json:
        say(json.dumps({"status": "FAILED" if failed else "OK", "checks": [asdict(result) for result in results]}))
    else:
        for result in results:
            say(f"{result.name:<13} {result.status:<8} {result.detail}")
        say(f"FAILED. Checks that failed: {failed}." if failed else "OK. No check failed.")
    raise typer.Exit(1 if failed else 0)


@repairs.command()
def replay_stream(
    slug: Slug,
    destination: Annotated[str, typer.Argument(metavar="DESTINATION", help="kafka, notifications or webhook:ID.")],
    document_id: Annotated[
        UUID | None, typer.Argument(metavar="[DOCUMENT_ID]", help="By default every stream that fails.")
    ] = None,
    apply: Apply = False,
    reason: Reason = None,
) -> None:
    """Send a parked stream again, from the event that failed."""
    _repair("replay_stream", slug, apply, reason, destination, document_id)


@repairs.command()
def retry_job(slug: Slug, job_id: JobId, apply: Apply = False, reason: Reason = None) -> None:
    """Queue a failed job again."""
    _repair("retry_job", slug, apply, reason, job_id)


@repairs.command()
def dismiss_job(slug: Slug, job_id: JobId, apply: Apply = False, reason: Reason = None) -> None:
    """Give up the failed job of an operation, such as an export."""
    _repair("dismiss_job", slug, apply, reason, job_id)


@repairs.command()
def rearm_timer(
    slug: Slug,
    workflow_id: Annotated[UUID, typer.Argument(metavar="WORKFLOW_ID")],
    apply: Apply = False,
    reason: Reason = None,
) -> None:
    """Queue the reminders, deadline and escalations of a run's active step."""
    _repair("rearm_timer", slug, apply, reason, workflow_id)


@repairs.command()
def rescan_file(
    slug: Slug,
    attachment_id: Annotated[UUID, typer.Argument(metavar="ATTACHMENT_ID")],
    apply: Apply = False,
    reason: Reason = None,
) -> None:
    """Queue the scan of a file that waits for a verdict."""
    _repair("rescan_file", slug, apply, reason, attachment_id)


def _repair(name: str, slug: str, apply: bool, reason: str | None, *arguments: object) -> None:
    from app.cli.reconcile_repair import run_repair
    from app.operations.reconcile import repairs as known

    run_repair(slug, partial(getattr(known, name), *arguments), reason, apply=apply)
