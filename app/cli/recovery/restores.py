"""Restoring, marking a recovery that the database server made, and resuming publishing after either."""

from contextlib import closing
from functools import partial
from pathlib import Path

from app.cli.caller import command_origin, one_line, system_user
from app.cli.slugs import every, one_or_all
from app.cli.terminal import complain, say
from app.db.keyring import CannotDecrypt, Keyring
from app.db.migrate import current_revision, known_revisions, upgrade
from app.db.tx import PLATFORM
from app.kernel.clock import rfc3339, system_clock
from app.kernel.ids import new_id
from app.operations.recovery import aftermath, loading, runs, tenant, whole
from app.operations.recovery.aftermath import Occasion
from app.operations.recovery.loading import Restored, Target
from app.operations.recovery.model import Manifest
from app.operations.recovery.objects import Objects
from app.queries.restores import ask_held
from app.records.retention.service.again import erase_again
from app.wiring import checks, evidence, files
from app.wiring.errors import CannotRun
from app.wiring.keys import master_key_faults, unhurried_database
from app.wiring.logs import configure_logging
from app.wiring.recovery import connected, in_words, opened
from app.wiring.settings import Settings

_GRAVE = {
    "payment_releases": "Payment releases that are forgotten, and could be given AGAIN",
    "workflow_decisions": "Decisions that must be made again",
    "legal_holds": "Legal holds that must be placed again",
    "directory_revisions": "Changes to the directory that are undone, revocations among them",
}


def restore(path: Path, reason: str, slug: str | None, confirmation: str | None, last_epoch: int) -> bool:
    """False if it only showed a preview."""
    settings = checks.for_restore()
    configure_logging(settings)
    with in_words():
        occasion = _occasion(settings, reason, last_epoch)
        with opened(path, settings) as backup, connected(settings.database) as connection:
            target = Target(connection, Keyring(settings.masters()), system_clock, command_origin())
            done: Restored | tenant.Preview
            if slug is None:
                done = whole.restore(target, backup, occasion, partial(upgrade, settings.database))
            else:
                loading.require_owner(connection)
                # Or the tenant's keys could be wrapped under a master key that the running processes lack.
                if current_revision(connection) == known_revisions()[-1] and (wrong := [*master_key_faults(settings)]):
                    raise CannotRun(*wrong)
                done = tenant.restore(target, backup, slug, occasion, erase_again, confirmation)
    manifest = backup.manifest
    if isinstance(done, tenant.Preview):
        _show(done, manifest, str(slug))
        return False
    say(f"Restored rows: {done.rows}, and files: {done.files}, as of {rfc3339(manifest.taken_at)}.")
    ours = tuple(str(manifest.tenants[each]) for each in done.tenants)
    done.warnings += (f"The backup lacks the file {key}." for key in manifest.missing_files if key.startswith(ours))
    _tell(done, occasion)
    return True


def mark(reason: str, slug: str | None, last_epoch: int) -> None:
    settings = checks.for_recovery(storage=True)
    configure_logging(settings)
    done = Restored()
    with in_words(), closing(unhurried_database(settings)) as db:
        occasion = _occasion(settings, reason, last_epoch)
        chosen = one_or_all(db, slug)
        # Storage first, so that its failure leaves every tenant as it was.
        outside = {name: occasion.outside(tenant_id) for name, tenant_id in chosen.items()}
        for name, tenant_id in chosen.items():
            work = partial(aftermath.mark, occasion=occasion, outside=outside[name])
            done.add(name, db.run(tenant_id, work, command_origin()))
        for name, tenant_id in chosen.items():
            occasion.objects.note_epoch(tenant_id, done.tenants[name].stream_epoch)
    _tell(done, occasion)


def resume(reason: str, slug: str | None) -> None:
    settings = checks.for_recovery()
    configure_logging(settings)
    work, faults = partial(aftermath.resume, reason=one_line(reason, "--reason"), system_user=system_user()), []
    with in_words(), closing(unhurried_database(settings)) as db:
        for name, tenant_id in one_or_all(db, slug).items():
            try:
                feed = db.run(tenant_id, work, command_origin())
            except CannotDecrypt as error:
                faults.append(f"{name} is still held. {error}")
            else:
                say(f"{name}: publishing {f'resumed in epoch {feed.stream_epoch}' if feed else 'was not held'}")
    if faults:
        raise CannotRun(*faults)


def status() -> None:
    settings = checks.for_recovery()
    configure_logging(settings)
    kinds: dict[runs.Kind, str] = {"BACKUP": "Backup", "RESTORE_TEST": "Restore test"}
    with in_words(), closing(unhurried_database(settings)) as db:
        latest = {key: rfc3339(at) for key, at in db.run(PLATFORM, runs.latest, snapshot=True).items()}
        for kind, name in kinds.items():
            good, bad = (latest.get((kind, succeeded), "never") for succeeded in (True, False))
            say(f"{name}: last succeeded {good}, last failed {bad}")
        for slug, tenant_id in every(db).items():
            held, restores = db.run(tenant_id, lambda tx: (ask_held(tx).get(), aftermath.on_record(tx)), snapshot=True)
            if held or restores:
                say(f"{slug}: publishing {'is HELD' if held else 'runs'}")
            for each in restores:
                of = f" of a backup from {rfc3339(each.backup_taken_at)}" if each.backup_taken_at else ""
                say(f"  Restore {each.id}{of} at {rfc3339(each.at)}, to epoch {each.stream_epoch}: {each.reason}")


def _occasion(settings: Settings, reason: str, last_epoch: int) -> Occasion:
    objects, archive = Objects(files.place(settings)), evidence.archive(settings)
    return Occasion(new_id(), one_line(reason, "--reason"), system_user(), objects, archive.of, last_epoch)


def _show(preview: tenant.Preview, manifest: Manifest, slug: str) -> None:
    say(f"This would take {slug} back to {rfc3339(manifest.taken_at)}. Nothing has been changed.")
    say(f"  {'Rows of':<36}{'lost':>10}{'brought back':>14}{'changed back':>14}")
    for name, each in preview.differences.items():
        say(f"  {name:<36}{each.lost:>10}{each.returned:>14}{each.reverted:>14}")
    for name, meaning in _GRAVE.items():
        if (found := preview.differences.get(name)) and found.lost:
            say(f"{meaning}: {found.lost}")
    if preview.erased_since:
        say(f"Documents that were erased since, and stay erased: {preview.erased_since}")
    say(f"Keep the present state with `attestary backup DEST --tenant {slug}`. Then add: --confirm {preview.code}")


def _tell(done: Restored, occasion: Occasion) -> None:
    for slug, each in done.tenants.items():
        say(f"{slug}: epoch {each.stream_epoch}, resumeAfter {each.resume_after}, publishing held")
        if each.lost.names:
            say(f"  Exported checkpoints that its ledger now contradicts: {len(each.lost.names)}")
    if any(each.lost.names for each in done.tenants.values()):
        say(f"`attestary audit verify` reports those as faults until you give it --accept-restore {occasion.id}")
    say("Payments, revocations and holds made after that moment are forgotten. Payment releases, timers and automatic")
    say("erasure are held too. Have each payer send its later releases again with `forgotten`, see to the rest, tell")
    say("the consumers, and only then run `attestary recovery resume`.")
    for warning in done.warnings:
        complain(warning)
