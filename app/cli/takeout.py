"""`attestary tenant export`."""

from contextlib import closing
from pathlib import Path

from app.cli.keys_work import command_origin, show_progress
from app.cli.tenants import system_user
from app.cli.terminal import say
from app.db.keyring import CannotDecrypt
from app.db.tx import PLATFORM
from app.directory.service import tenants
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
    if not 3 <= len(purpose.strip()) <= 1000 or not purpose.isprintable():
        raise CannotRun("--purpose must be one line of 3 to 1,000 characters. It goes into the tenant's ledger.")
    if path.exists():
        raise CannotRun(f"{path} exists. Name a new file.")
    request = {"purpose": purpose.strip(), "systemUser": system_user()}
    with closing(unhurried_database(settings)) as db:
        tenant_id = db.run(PLATFORM, lambda tx: tenants.ask_id(tx, slug).get()) if slug.isprintable() else None
        if tenant_id is None:
            raise CannotRun(f"There is no tenant {slug}.")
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
