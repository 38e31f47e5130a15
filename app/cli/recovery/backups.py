"""Taking a backup, checking one, testing one by restoring it, and taking files from one."""

import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from psycopg.conninfo import make_conninfo

from app.attachments.blobs import Blobs
from app.cli.caller import command_origin, system_user
from app.cli.progress import show_progress
from app.cli.terminal import complain, counted, say
from app.db.database import Database
from app.db.keyring import CannotDecrypt, Keyring
from app.db.migrate import upgrade
from app.db.roles import DatabaseRole
from app.db.tx import PLATFORM
from app.kernel.clock import rfc3339, system_clock
from app.kernel.disk import private_file
from app.kernel.ids import new_id
from app.operations.recovery import backup as taking
from app.operations.recovery import catalogue, runs, whole
from app.operations.recovery.aftermath import Occasion
from app.operations.recovery.loading import Target
from app.operations.recovery.model import Manifest
from app.operations.recovery.objects import Keys, Objects
from app.records.evidence.service.inspection import Inspection
from app.wiring import checks, files
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging
from app.wiring.recovery import backup_keys, connected, in_words, opened
from app.wiring.settings import Settings

_NAMED = 20


def back_up(destination: Path, slug: str | None) -> None:
    settings = checks.for_backup()
    configure_logging(settings)
    piped = str(destination) == "-"
    with ExitStack() as stack:
        # One tenant's is not what the alert on the age of backups is about.
        if slug is None:
            stack.enter_context(_recorded(settings, "BACKUP"))
        with in_words():
            if destination.is_dir():
                destination /= f"attestary-{f'of-{slug}-' * bool(slug)}{system_clock():%Y%m%dT%H%M%SZ}.backup"
            with (
                connected(settings.database, DatabaseRole.OPERATOR) as connection,
                _standard_output() if piped else _new_file(destination) as file,
            ):
                manifest = taking.take(connection, Objects(files.place(settings)), file, backup_keys(settings)[0], slug)
        (complain if piped else say)(f"Wrote {'the backup' if piped else destination}: {_holding(manifest)}.")
        _require_every_file(manifest)


def check(path: Path) -> None:
    with in_words(), opened(path, checks.for_reading_a_backup()) as backup:
        manifest = backup.manifest
    say(f"Backup {manifest.id} is whole: {_holding(manifest)}.")
    say(f"Schema revision: {manifest.revision}")
    say(f"Master keys needed: {', '.join(manifest.master_key_ids) or 'none'}")
    say(f"Tenants{'' if manifest.whole else ' (chosen with --tenant)'}: {', '.join(manifest.tenants) or 'none'}")
    _require_every_file(manifest)


def drill(path: Path) -> None:
    settings = checks.for_drill()
    configure_logging(settings.model_copy(update={"log_level": "error"}))
    faults = []
    with _recorded(settings, "RESTORE_TEST"), in_words(), ExitStack() as stack:
        backup, url = stack.enter_context(opened(path, settings)), stack.enter_context(_scratch_database(settings))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="attestary-drill-")))
        started = system_clock()
        with connected(url) as connection:
            target = Target(connection, Keyring(settings.masters()), system_clock, command_origin())
            occasion = Occasion(new_id(), "A restore test.", system_user(), Objects(folder), lambda _: ())
            faults += whole.restore(target, backup, occasion, partial(upgrade, url)).warnings
        say(f"Restored {_holding(backup.manifest)}, in {(system_clock() - started).total_seconds():.0f} s.")
        faults += (f"The backup lacks the file {key}." for key in backup.manifest.missing_files)
        db = stack.enter_context(closing(Database(url, master_keys=settings.masters(), statement_timeout=0)))
        for slug, tenant_id in backup.manifest.tenants.items():
            show_progress(f"Verifying {slug}")
            inspection = Inspection(db, tenant_id, Blobs(folder))
            try:
                faults += (f"{slug}: [{fault.code}] {fault.message}" for fault in inspection.faults())
            except CannotDecrypt as error:
                faults.append(f"{slug}: {error}")
            show_progress("")
            tally = inspection.tally
            say(f"{slug}: checked entries: {tally.entries}, documents: {tally.documents}, files: {tally.files}")
        if faults:
            raise CannotRun(*faults, f"The restore test FAILED. Faults found: {len(faults)}.")
    say("The restore test passed.")


def put_back(path: Path) -> None:
    settings = checks.for_backup()
    configure_logging(settings)
    with in_words(), opened(path, settings) as backup:
        objects = Objects(files.place(settings))
        with connected(settings.database, DatabaseRole.OPERATOR) as connection:
            named = Keys(catalogue.object_keys(connection, catalogue.tables(connection).values(), None))
        with closing(named), closing(Keys(key for key in named if not objects.has(key))) as missing:
            say(f"Files missing: {len(missing)}. Put back: {objects.fill(backup, missing)}.")
            if left := [key for key in missing if not objects.has(key)]:
                raise CannotRun(*(f"This backup lacks {key}." for key in left[:_NAMED]), f"Still missing: {len(left)}.")


def _holding(manifest: Manifest) -> str:
    counts = {"tenant": len(manifest.tenants), "row": manifest.rows, "file": manifest.files}
    told = ", ".join(counted(count, noun) for noun, count in counts.items())
    return f"{told}, as of {rfc3339(manifest.taken_at)}"


def _require_every_file(manifest: Manifest) -> None:
    if missing := manifest.missing_files:
        raise CannotRun(
            *(f"Storage lacked {key}." for key in missing[:_NAMED]),
            f"The backup can be restored, but lacks files: {len(missing)}. "
            "Put them back from an earlier one with `attestary recovery files`.",
        )


@contextmanager
def _recorded(settings: Settings, kind: runs.Kind) -> Iterator[None]:
    started, succeeded = system_clock(), False
    try:
        yield
        succeeded = True
    finally:
        try:
            with in_words(), closing(Database(settings.database, pool_size=1)) as db:
                db.run(PLATFORM, lambda tx: runs.record(tx, kind, started, succeeded=succeeded))
        except CannotRun as refusal:
            # A standby takes no writes, and a database that awaits its migration may lack the table.
            complain(f"The outcome was not recorded for monitoring. {refusal.reasons[0]}")


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    if sys.stdout.isatty():
        raise CannotRun("Standard output is a terminal. Redirect it, or name a file.")
    yield sys.stdout.buffer
    sys.stdout.buffer.flush()


def _new_file(path: Path) -> AbstractContextManager[IO[bytes]]:
    if path.exists():
        raise CannotRun(f"{path} exists. Name a new file, or a folder.")
    if not path.parent.is_dir():
        raise CannotRun(f"{path.parent} is not a folder. Create it, or name another.")
    return private_file(path)


@contextmanager
def _scratch_database(settings: Settings) -> Iterator[str]:
    assert settings.drill_database_url
    server, name = settings.drill_database_url.get_secret_value(), f"attestary_drill_{secrets.token_hex(6)}"

    def run(*statements: str) -> None:
        try:
            with connected(server) as connection:
                for statement in statements:
                    connection.execute(statement)
        except CannotRun as refusal:
            raise CannotRun(*(each.replace("_DATABASE_", "_DRILL_DATABASE_") for each in refusal.reasons)) from None

    run(f"create database {name}")
    try:
        # Roles belong to the server, so another deployment's logins there would otherwise get in.
        run(f"revoke connect on database {name} from public")
        yield make_conninfo(server, dbname=name)
    finally:
        run(f"drop database {name} with (force)")
