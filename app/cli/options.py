"""The options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


Output = Annotated[Format, typer.Option("--format", help="How to print the result.")]
Slug = Annotated[str, typer.Argument(metavar="SLUG", help="The tenant's name in URLs.")]
Tenants = Annotated[
    list[str] | None, typer.Option(metavar="SLUG", help="Only this tenant; may repeat. By default all.")
]
DevFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Check the `attestary dev` that is running on this folder.")
]
