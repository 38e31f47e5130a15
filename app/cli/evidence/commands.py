"""The options of `attestary verify` and `attestary audit verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer

from app.cli.options import DevFolder, Tenants
from app.cli.terminal import say
from app.wiring.errors import CannotRun

if TYPE_CHECKING:
    from app.audit.notes import VerifierKey

group = typer.Typer(help="Check the audit ledger.", no_args_is_help=True)

_KEY_HELP = "A verifier key from GET /audit/key. Repeat it to trust several."


def add_to(cli: typer.Typer) -> None:
    cli.command()(verify)
    cli.add_typer(group, name="audit")


def verify(
    pack: Annotated[Path, typer.Argument(metavar="PACK", help="The zip from GET /documents/{id}/evidence.")],
    key: Annotated[list[str], typer.Option(metavar="VERIFIER_KEY", help=_KEY_HELP)],
) -> None:
    """Check an evidence pack, with no server or network.

    Tells who approved what, under which policy and with what authority, and exits with 0. Or tells what does not
    hold, and exits with 1. A valid pack can be that of a rejected document: read the first line.
    """
    from app.records.evidence.pack import verifying

    keys = _keys(key)
    try:
        with pack.open("rb") as stream:
            verdict = verifying.verify(stream, keys)
    except OSError as error:
        raise CannotRun(f"Cannot read {pack} ({error.strerror}).") from None
    if verdict.faults:
        say("NOT VALID. Do not rely on anything in this pack.")
        for fault in verdict.faults:
            say(f"  [{fault.code}] {fault.message}")
        raise typer.Exit(1)
    say(f"VALID. {verdict.headline}")
    for section in verdict.sections:
        say()
        say(section.heading)
        for line in section.lines:
            say(f"  {line}")


@group.command("verify")
def verify_ledger(
    tenant: Tenants = None,
    checkpoint: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A checkpoint that you have kept, beside the exported ones; may repeat."),
    ] = None,
    key: Annotated[
        list[str] | None, typer.Option(metavar="VERIFIER_KEY", help=f"{_KEY_HELP} By default the tenant's own.")
    ] = None,
    no_files: Annotated[bool, typer.Option("--no-files", help="Do not read the documents' files.")] = False,
    entries_only: Annotated[
        bool, typer.Option("--entries-only", help="Check only the chains, the entries' facts and the tree.")
    ] = False,
    processes: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=60, help="How many check documents. By default one a core, up to 8."),
    ] = None,
    accept_restore: Annotated[
        list[UUID] | None,
        typer.Option(metavar="ID", help="Leave out the checkpoints of the entries that this restore lost; may repeat."),
    ] = None,
    data_dir: DevFolder = None,
) -> None:
    """Check every chain, the tree, the files, and every plan and decision.

    It only reads, with the settings of `worker` or the operator's login. Exits with 0 if everything holds, and with 1
    if not.
    """
    from app.cli.evidence.ledger import Depth, verify_tenants

    depth: Depth = "entries" if entries_only else "runs" if no_files else "files"
    if not verify_tenants(
        tenant or [], checkpoint or [], _keys(key or []), data_dir, depth, processes, accept_restore or []
    ):
        raise typer.Exit(1)


def _keys(given: list[str]) -> "list[VerifierKey]":
    from app.audit.notes import BadNote, VerifierKey

    keys = []
    for text in given:
        try:
            keys.append(VerifierKey.parse(text))
        except BadNote as cause:
            raise CannotRun(f"--key {text[:200]} {cause}. Give the verifierKey of GET /audit/key, whole.") from None
    return keys
