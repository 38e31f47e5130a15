"""The options of `attestary reconcile` and `attestary repair`."""

from functools import partial
from typing import Annotated
from uuid import UUID

import typer

from app.cli.options import DevFolder, Format, Output, Slug, Tenants
from app.cli.terminal import complain
from app.wiring.errors import CannotRun

COULD_NOT_CHECK = 2

repairs = typer.Typer(
    help="Repair what `reconcile` has found, with the settings of `serve`. Without --apply, each only shows its plan.",
    no_args_is_help=True,
)

JobId = Annotated[UUID, typer.Argument(metavar="JOB_ID")]
Apply = Annotated[bool, typer.Option("--apply", help="Carry it out. Needs --reason.")]
Reason = Annotated[str | None, typer.Option(help="Why. It goes into the tenant's audit ledger.")]


def add_to(cli: typer.Typer) -> None:
    cli.command()(reconcile)
    cli.add_typer(repairs, name="repair")


def reconcile(
    tenant: Tenants = None,
    check: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this check; may repeat.")] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Not this check; may repeat.")] = None,
    no_grace: Annotated[
        bool, typer.Option("--no-grace", help="Also count what is merely under way, as on a system at rest.")
    ] = False,
    output: Output = Format.TEXT,
    data_dir: DevFolder = None,
) -> None:
    """Find what is stuck, lost or inconsistent, and tell what resolves it.

    It only reads, with the settings of `worker` or the operator's login. Exits with 0 if all is clean, with 1 if there
    are findings, and with 2 if something could not be checked.
    """
    from app.cli.reconcile.checking import reconcile_tenants

    as_json = output is Format.JSON
    try:
        status = reconcile_tenants(tenant or [], check or [], skip or [], data_dir, grace=not no_grace, as_json=as_json)
    except CannotRun as refusal:
        for reason in refusal.reasons:
            complain(reason)
        status = COULD_NOT_CHECK
    raise typer.Exit(status)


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
    from app.cli.reconcile.repairing import run_repair
    from app.operations.reconcile import repairs as known

    run_repair(slug, partial(getattr(known, name), *arguments), reason, apply=apply)
