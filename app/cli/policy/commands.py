"""The options of `attestary policy`, whose commands read files and need no server or database."""

from datetime import UTC, date, datetime, time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import Format, Output

group = typer.Typer(help="Check and test a policy that is kept in files.", no_args_is_help=True, rich_markup_mode=None)


class FailOn(StrEnum):
    ERROR = "error"
    WARNING = "warning"


def _moment(text: str) -> datetime:
    try:
        if len(text) == len("2027-01-29"):
            moment = datetime.combine(date.fromisoformat(text), time(12), UTC)
        else:
            moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None or not 1900 <= moment.year < 3000:
        raise typer.BadParameter("Give a date such as 2027-01-29, or an instant such as 2027-01-29T08:00:00Z.")
    return moment


Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH...", help="Templates, document types and selection policies in JSON or YAML, or their folders."
    ),
]
DirectoryFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A directory sync's body. By default directory.yaml in or just above PATH."),
]
At = Annotated[
    datetime | None,
    typer.Option(
        parser=_moment, metavar="WHEN", help="The time to suppose: an instant, or a date for its noon in UTC."
    ),
]


@group.command()
def check(
    paths: Paths,
    directory: DirectoryFile = None,
    at: At = None,
    fail_on: Annotated[FailOn, typer.Option(help="The mildest finding that fails the check.")] = FailOn.ERROR,
    output: Output = Format.TEXT,
) -> None:
    """Report every fault, and then what analysis finds.

    Exits with 0 if all is well, 1 if not, and 2 if the input cannot be used.
    """
    from app.cli.policy import reports

    with reports.exiting_if_unusable():
        report = reports.check(paths, directory, at, fail_on)
    raise typer.Exit(reports.show(report, as_json=output is Format.JSON))


@group.command("test")
def run_tests(
    paths: Paths,
    directory: DirectoryFile = None,
    at: At = None,
    min_coverage: Annotated[
        int, typer.Option(min=0, max=100, metavar="PERCENT", help="Of each template's rules, and of its steps.")
    ] = 0,
    output: Output = Format.TEXT,
) -> None:
    """Run the templates' test cases, and report rule and step coverage.

    Exits with 0 if all is well, 1 if not, and 2 if the input cannot be used.
    """
    from app.cli.policy import reports

    with reports.exiting_if_unusable():
        report = reports.run_tests(paths, directory, at, min_coverage)
    raise typer.Exit(reports.show(report, as_json=output is Format.JSON))
