"""The commands. Each imports what it needs only when it runs, so that --help is quick."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli.doctor import doctor
from app.cli.evidence import commands as evidence
from app.cli.importing import commands as importing
from app.cli.keys import commands as keys
from app.cli.policy import commands as policy
from app.cli.reconcile import commands as reconcile
from app.cli.recovery import commands as recovery
from app.cli.tenant import commands as tenant
from app.cli.terminal import INTERRUPTED, complain, say
from app.wiring.errors import CannotRun
from app.wiring.signals import until_signalled

cli = typer.Typer(
    name="attestary",
    help="Decides who must approve a document, records the decisions as evidence, and publishes the outcome.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # They print the locals of every frame, passwords among them.
    pretty_exceptions_enable=False,
)
cli.add_typer(tenant.group, name="tenant")
cli.add_typer(policy.group, name="policy")
cli.add_typer(keys.group, name="keys")
evidence.add_to(cli)
recovery.add_to(cli)
reconcile.add_to(cli)
cli.command()(doctor)
cli.command("import")(importing.import_files)

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"attestary {version('attestary')}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@cli.command()
def dev(
    port: Port = 8000,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where data and keys are kept between runs.")
    ] = None,
    no_demo: Annotated[bool, typer.Option("--no-demo", help="Do not create the demo company.")] = False,
) -> None:
    """Run everything on loopback, with a demo company.

    Starts PostgreSQL (unless ATTESTARY_DATABASE_URL is set), migrates, and runs the API, the workers and a sign-in
    that gives anyone a token.
    """
    with until_signalled():
        from app.dev.run import run_dev

        run_dev(port, data_dir, with_demo=not no_demo, say=say)


@cli.command()
def demo(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A UBL invoice or credit note. By default a bundled one.")
    ] = None,
) -> None:
    """Take an invoice from upload to approval, telling each step."""
    with until_signalled() as stop:
        from app.dev.demo.story import run_demo

        run_demo(file, say)
    if stop.requested:
        raise typer.Exit(INTERRUPTED)


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for all.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="API processes that share the port.")] = 1,
) -> None:
    """Serve the API, as a member of attestary_app."""
    with until_signalled():
        from app.wiring import processes

        processes.serve(host, port, workers)


@cli.command()
def worker() -> None:
    """Publish events and run jobs, as a member of attestary_worker."""
    with until_signalled():
        from app.wiring import processes

        processes.work()


@cli.command()
def migrate() -> None:
    """Bring the schema up to date, as the database's owner."""
    from app.wiring import checks, database, logs

    settings = checks.for_migration()
    logs.configure_logging(settings)
    before, after = database.migrate(settings.database)
    say(f"Nothing to do: the schema is at revision {after}." if before == after else f"Migrated to revision {after}.")


@cli.command()
def openapi(
    write: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write it to DIR, with the other generated files.")
    ] = None,
    docs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the pages on settings, problems and events to DIR.")
    ] = None,
) -> None:
    """Print the API's description. Needs no database."""
    from app.cli import generated

    if write is None and docs is None:
        sys.stdout.write(generated.api_description())
    for folder, files in ((write, generated.OPENAPI), (docs, generated.DOCS)):
        for path in generated.write_all(folder, files) if folder else ():
            say(f"Wrote {path}")


def main() -> None:
    # With the usual threshold, much of the start goes to searching the modules just loaded for garbage.
    gc.set_threshold(20_000, 20, 20)
    try:
        cli()
    except CannotRun as refusal:
        for reason in refusal.reasons:
            complain(reason)
        sys.exit(1)
