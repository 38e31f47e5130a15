"""The options of `attestary backup`, `restore` and `recovery`."""

from pathlib import Path
from typing import Annotated

import typer

from app.wiring.errors import CannotRun
from app.wiring.signals import until_signalled

group = typer.Typer(help="Test backups, and finish a restore.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(metavar="FILE", help="A backup, or a folder to take the newest from.")]
Tenant = Annotated[str | None, typer.Option("--tenant", metavar="SLUG", help="Only this tenant.")]
Reason = Annotated[str, typer.Option(help="Why. It goes into the audit ledger.")]
LastEpoch = Annotated[
    int,
    typer.Option(
        min=0, max=2**30, metavar="N", help="The highest stream epoch ever used, if storage was lost after a restore."
    ),
]


def add_to(cli: typer.Typer) -> None:
    cli.command()(backup)
    cli.command()(restore)
    cli.add_typer(group, name="recovery")


def backup(
    destination: Annotated[
        Path, typer.Argument(metavar="DEST", help="A new file, a folder to make one in, or - for standard output.")
    ],
    tenant: Tenant = None,
) -> None:
    """Write an encrypted backup of the database, the files and the wrapped keys, with the operator's login."""
    with until_signalled() as stop:
        from app.cli.recovery import backups

        backups.back_up(destination, tenant)
    _unless_stopped(stop.requested)


def restore(
    file: File,
    reason: Reason,
    tenant: Tenant = None,
    confirm: Annotated[
        str | None, typer.Option(metavar="CODE", help="From the preview, to replace a tenant's present data.")
    ] = None,
    last_epoch: LastEpoch = 0,
) -> None:
    """Restore everything into a database without tenants, or one tenant into any, with the owner's login.

    Over a tenant that exists, it shows what would be lost and exits with 3, until it is given --confirm.
    """
    from app.cli.recovery import restores

    if confirm is not None and tenant is None:
        raise CannotRun("--confirm goes with --tenant. Everything is restored only where there are no tenants.")
    if not restores.restore(file, reason, tenant, confirm, last_epoch):
        raise typer.Exit(3)


@group.command()
def check(file: File) -> None:
    """Authenticate a whole backup and say what it holds. Needs no database."""
    from app.cli.recovery import backups

    backups.check(file)


@group.command()
def drill(file: File) -> None:
    """Restore a backup into a scratch database, verify every ledger and file, and record how it went."""
    with until_signalled() as stop:
        from app.cli.recovery import backups

        backups.drill(file)
    _unless_stopped(stop.requested)


@group.command()
def files(file: File) -> None:
    """Put back the files that the database names and storage lacks, with the operator's login."""
    from app.cli.recovery import backups

    backups.put_back(file)


@group.command()
def mark(reason: Reason, tenant: Tenant = None, last_epoch: LastEpoch = 0) -> None:
    """Raise the stream epoch and hold publishing after a point-in-time recovery, with the worker's login.

    Run it before any API process or worker starts.
    """
    from app.cli.recovery import restores

    restores.mark(reason, tenant, last_epoch)


@group.command()
def status() -> None:
    """Show the last backups and restore tests, and where publishing is held, with the worker's login."""
    from app.cli.recovery import restores

    restores.status()


@group.command()
def resume(
    reason: Reason, tenant: Tenant = None, every: Annotated[bool, typer.Option("--all", help="Every tenant.")] = False
) -> None:
    """End the hold on publishing, payment releases, timers and automatic erasure, with the worker's login.

    Run it only when every payer has recorded the releases that the restore forgot.
    """
    from app.cli.recovery import restores

    if every == (tenant is not None):
        raise CannotRun("Give either --tenant or --all.")
    restores.resume(reason, tenant)


def _unless_stopped(requested: bool) -> None:
    if requested:
        raise CannotRun("Stopped before the end.")
