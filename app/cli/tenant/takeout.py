"""`attestary tenant export`."""

from contextlib import closing
from pathlib import Path

from app.cli.caller import command_origin, one_line, system_user
from app.cli.progress import show_progress
from app.cli.slugs import named
from app.cli.terminal import say
from app.db.keyring import CannotDecrypt
from app.kernel.disk import private_file
from app.kernel.refusal import Refusal
from app.records.takeout import archive
from app.wiring import checks, files
from app.wiring.errors import CannotRun
from app.wiring.keys import unhurried_database
from app.wiring.logs import configure_logging


def export_tenant(slug: str, path: Path, purpose: str) -> None:
    settings = checks.for_tenant_export()
    configure_logging(settings)
    request = {"purpose": one_line(purpose, "--purpose"), "systemUser": system_user()}
    if path.exists():
        raise CannotRun(f"{path} exists. Name a new file.")
    with closing(unhurried_database(settings)) as db:
        tenant_id = named(db, [slug])[slug]
        try:
            with private_file(path) as file:
                blobs = files.blobs(settings)
                written = archive.write(db, blobs, tenant_id, file, command_origin(), request, show_progress)
        except OSError as error:
            raise CannotRun(f"Cannot write {path}: {error.strerror or error}") from None
        except (Refusal, CannotDecrypt) as error:
            raise CannotRun(f"Nothing was written. {error}") from None
    show_progress("")
    say(f"Wrote {written.rows} rows and {written.files} files to {path}. It is not encrypted.")
    if damaged := [each for each in written.missing if each["cause"] == "DAMAGED"]:
        raise CannotRun(*(f"{each['table']} {each['id']} is damaged, and was left out." for each in damaged))
