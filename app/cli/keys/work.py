"""What the `keys` commands do. A tenant that fails is named at the end, and stops no other."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from uuid import UUID

from app.cli.caller import command_origin
from app.cli.progress import show_progress
from app.cli.slugs import one_or_all
from app.cli.terminal import counted, say
from app.db.database import Database
from app.db.keyring import CannotDecrypt
from app.db.tx import PLATFORM
from app.kernel.refusal import Refusal
from app.records.keys import reencrypt as sweep
from app.records.keys import rotation
from app.wiring import checks, files
from app.wiring.errors import CannotRun
from app.wiring.keys import unhurried_database
from app.wiring.logs import configure_logging
from app.wiring.settings import Settings

_PLATFORM = "(platform)"


def status(slug: str | None) -> None:
    def show(db: Database, name: str, tenant_id: UUID) -> Iterator[str]:
        keys, left = db.run(tenant_id, lambda tx: (rotation.keys_by_master(tx), sweep.backlog(tx)), snapshot=True)
        under = "".join(f"; {count} under master key {master}" for master, count in sorted(keys.items()))
        rest = f"; {left.in_clear} in clear; {left.under_older_keys} under older data keys"
        say(f"{name}: {counted(keys.total(), 'data key')}{under}{rest * (tenant_id != PLATFORM)}")
        for missing in sorted(keys.keys() - set(db.keyring.master_key_ids)):
            yield f"ATTESTARY_MASTER_KEYS lacks the master key {missing}."

    settings = checks.for_keys()
    with closing(unhurried_database(settings)) as db:
        first, *others = db.keyring.master_key_ids
    say(f"Master keys: {', '.join([f'{first} (current)', *others])}")
    _each_tenant(settings, slug, show, platform=slug is None)


def rewrap() -> None:
    def work(db: Database, name: str, tenant_id: UUID) -> Iterator[str]:
        say(f"{name}: {counted(db.run(tenant_id, rotation.rewrap, command_origin()), 'data key')} rewrapped")
        return iter(())

    _each_tenant(checks.for_keys(), None, work, platform=True)
    say("Every data key is under the first master key. Keep the others for as long as you keep older backups.")


def rotate(slug: str | None) -> None:
    def work(db: Database, name: str, tenant_id: UUID) -> Iterator[str]:
        say(f"{name}: new data key {db.run(tenant_id, rotation.rotate, command_origin())}")
        return iter(())

    _each_tenant(checks.for_keys(), slug, work)


def reencrypt(slug: str | None) -> None:
    settings = checks.for_keys(storage=True)
    blobs = files.blobs(settings)

    def work(db: Database, name: str, tenant_id: UUID) -> Iterator[str]:
        done: Counter[str] = Counter()
        for step in sweep.reencrypt(db, blobs, tenant_id, command_origin()):
            done[step.what] += step.done
            show_progress(f"{name}: {done.total()}")
            yield from (f"{step.what} {each} is damaged, and was left as it is." for each in step.damaged)
        show_progress("")
        say(f"{name}: {', '.join(f'{count} {what}' for what, count in done.items() if count) or 'nothing'} encrypted")
        left = db.run(tenant_id, sweep.backlog, snapshot=True)
        if count := left.in_clear + left.under_older_keys:
            yield f"{count} left. If a second run leaves them too, `attestary audit verify` says what is wrong."

    _each_tenant(settings, slug, work)


def _each_tenant(
    settings: Settings,
    slug: str | None,
    work: Callable[[Database, str, UUID], Iterator[str]],
    *,
    platform: bool = False,
) -> None:
    """`work` gives its faults."""
    configure_logging(settings)
    faults: list[str] = []
    with closing(unhurried_database(settings)) as db:
        chosen = one_or_all(db, slug)
        # Last, because processes test their master keys on the platform's data key when they start.
        for name, tenant_id in (chosen | ({_PLATFORM: PLATFORM} if platform else {})).items():
            try:
                faults += (f"{name}: {fault}" for fault in work(db, name, tenant_id))
            except (CannotDecrypt, Refusal) as error:
                faults.append(f"{name}: {error}")
    if faults:
        raise CannotRun(*faults)
