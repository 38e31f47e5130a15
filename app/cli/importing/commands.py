"""The options of `attestary import`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import Format, Output
from app.cli.terminal import INTERRUPTED
from app.wiring.signals import until_signalled


def import_files(
    paths: Annotated[
        list[Path],
        # Not `readable`: one closed file is a result of its own, and must not hold up the others.
        typer.Argument(metavar="PATH...", readable=False, help="E-invoices and payment files, or folders of them."),
    ],
    tenant: Annotated[str, typer.Option(envvar="ATTESTARY_TENANT", metavar="SLUG", help="The tenant's name in URLs.")],
    legal_entity: Annotated[
        str, typer.Option(envvar="ATTESTARY_LEGAL_ENTITY", metavar="REF", help="The entity that is to pay.")
    ],
    cost_center: Annotated[
        str | None, typer.Option(envvar="ATTESTARY_COST_CENTER", metavar="REF", help="The cost centre of every file.")
    ] = None,
    supplier: Annotated[
        str | None, typer.Option(envvar="ATTESTARY_SUPPLIER", metavar="REF", help="By default each file's seller.")
    ] = None,
    submit: Annotated[
        bool, typer.Option("--submit/--no-submit", envvar="ATTESTARY_SUBMIT", help="Also submit each for approval.")
    ] = False,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="The server. Or set ATTESTARY_URL.")] = None,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Send to the `attestary dev` that runs in DIR.")
    ] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", readable=False, help="A file with the access token. Or set ATTESTARY_TOKEN_FILE."),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(
            "--token", metavar="TOKEN", help="Other users of this machine can see it. Prefer ATTESTARY_TOKEN."
        ),
    ] = None,
    output: Output = Format.TEXT,
) -> None:
    """Send files to a running server, each as a draft.

    It is safe to run again: a file that is already there makes no second document. Without a URL, files go to an
    `attestary dev` that runs in its default folder. Exits with 0 if every file is in, 1 if not, and 2 if the options
    cannot be used.
    """
    from app.cli.importing import inputs
    from app.cli.importing.report import Report
    from app.cli.importing.sending import Order, send
    from app.client import Client

    files, secret = inputs.files_in(paths), inputs.access_token(token, token_file)
    address = inputs.server_address(url, data_dir)
    given = {"legalEntityRef": legal_entity, "costCenterRef": cost_center, "supplierRef": supplier}
    order = Order({name: inputs.text(ref) for name, ref in given.items() if ref is not None}, submit)
    report = Report(files, as_json=output is Format.JSON)
    with until_signalled() as stop, Client(address, inputs.text(tenant), secret) as client:
        for file in files:
            with report.progress():
                result = send(client, file, order)
            report.add(result)
            if result.stops_the_rest:
                break
    status = report.finish()
    raise typer.Exit(INTERRUPTED if stop.requested else status)
