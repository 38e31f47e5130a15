"""The options of `attestary keys`."""

from typing import Annotated

import typer

group = typer.Typer(
    help="Rotate encryption keys. These need the eraser's login in ATTESTARY_DATABASE_URL.", no_args_is_help=True
)

Tenant = Annotated[str | None, typer.Option("--tenant", metavar="SLUG", help="By default, every tenant.")]


@group.command()
def status(tenant: Tenant = None) -> None:
    """Show which master keys are in use, and how much is in clear or under an older data key."""
    from app.cli.keys import work

    work.status(tenant)


@group.command()
def rewrap() -> None:
    """Wrap every data key under the first of ATTESTARY_MASTER_KEYS, after which the others can go."""
    from app.cli.keys import work

    work.rewrap()


@group.command()
def rotate(tenant: Tenant = None) -> None:
    """Give tenants a new data key. What is stored stays under the old one until `keys reencrypt`."""
    from app.cli.keys import work

    work.rotate(tenant)


@group.command()
def reencrypt(tenant: Tenant = None) -> None:
    """Encrypt what is in clear or under an older data key. It can be stopped, and run again, while serving."""
    from app.cli.keys import work

    work.reencrypt(tenant)
