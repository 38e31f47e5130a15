"""What `attestary audit verify` does and tells."""

import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal
from uuid import UUID

from rich.progress import TextColumn

from app.attachments.blobs import Blobs
from app.audit.notes import LARGEST_NOTE, BadNote, Checkpoint, Note, VerifierKey
from app.audit.rules import origin_of
from app.cli.development import settings_of_development
from app.cli.evidence.losses import Losses
from app.cli.progress import Bar
from app.cli.slugs import SEES_NO_TENANT, every, named
from app.cli.terminal import say
from app.db.database import Database
from app.db.keyring import CannotDecrypt
from app.kernel.refusal import Refusal
from app.records.evidence.service.crew import Crew, collect_seldom, default_size
from app.records.evidence.service.inspection import Inspection, Tally
from app.wiring import checks, evidence, files
from app.wiring.build import open_database
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging
from app.wiring.settings import Settings

Kept = list[tuple[str, bytes]]
# Each includes those before it.
Depth = Literal["entries", "runs", "files"]


def verify_tenants(
    slugs: list[str],
    checkpoints: list[Path],
    keys: Sequence[VerifierKey],
    data_dir: Path | None,
    depth: Depth,
    processes: int | None,
    restores: Sequence[UUID] = (),
) -> bool:
    """Whether everything holds."""
    kept = _by_origin(checkpoints)
    settings = settings_of_development(data_dir) if data_dir else checks.for_audit()
    archive, faults, opener = evidence.archive(settings), 0, partial(open_for_checking, settings, depth)
    db, blobs = opener()
    collect_seldom()
    try:
        with closing(db), closing(Crew(processes or default_size(), opener)) as crew:
            if not (chosen := named(db, slugs) if slugs else every(db)):
                raise CannotRun(SEES_NO_TENANT)
            # A whole tenant can have been removed, and then only such a checkpoint tells.
            for origin in kept.keys() - {origin_of(tenant_id) for tenant_id in chosen.values()}:
                say(f"[no-such-ledger] {kept[origin][0][0]} is a checkpoint of {origin}, which is not being checked.")
                faults += 1
            for slug, tenant_id in chosen.items():
                say(f"Tenant {slug}")
                losses = Losses(db, tenant_id, restores)
                with closing(_Stages()) as bar:
                    outside = chain(kept.get(origin_of(tenant_id), ()), losses.without_accepted(archive.of(tenant_id)))
                    inspection = Inspection(
                        db, tenant_id, blobs, outside, keys, bar.advance, entries_only=depth == "entries", crew=crew
                    )
                    for fault in inspection.faults():
                        bar.close()
                        say(f"  [{fault.code}] {fault.message}")
                        faults += 1
                _tell(inspection.tally, depth)
                losses.tell()
    except Refusal as refusal:
        raise CannotRun(f"The check could not be finished: {refusal.detail.partition('. ')[0].rstrip('.')}.") from None
    except CannotDecrypt as error:
        raise CannotRun(f"The check could not be finished. {error} Check ATTESTARY_MASTER_KEYS.") from None
    except BrokenExecutor:
        raise CannotRun("The check could not be finished: one of its processes ended. Try fewer --processes.") from None
    say(f"NOT VALID. Faults found: {faults}." if faults else "VALID. No fault was found.")
    return not faults


def open_for_checking(settings: Settings, depth: Depth) -> tuple[Database, Blobs | None]:
    configure_logging(settings.model_copy(update={"log_level": "error"}))
    return open_database(settings), files.blobs(settings) if depth == "files" else None


def _by_origin(paths: list[Path]) -> dict[str, Kept]:
    """A file holds the note itself, or the answer of GET /audit/checkpoint."""
    found: dict[str, Kept] = defaultdict(list)
    for path in paths:
        try:
            with path.open("rb") as file:
                note = file.read(LARGEST_NOTE + 1)
            note = json.loads(note)["checkpoint"].encode() if note.startswith(b"{") else note
            found[Checkpoint.parse(Note.parse(note).text).origin].append((str(path), note))
        except OSError as error:
            raise CannotRun(f"Cannot read {path} ({error.strerror}).") from None
        except (BadNote, AttributeError, KeyError, RecursionError, ValueError):
            raise CannotRun(f"{path} is not a checkpoint. Save one from GET /audit/checkpoint, unchanged.") from None
    return dict(found)


def _tell(tally: Tally, depth: Depth) -> None:
    say(f"  Entries: {tally.entries}, of which not yet under a checkpoint: {tally.unsealed}")
    if depth == "entries":
        say("  Versions, plans and decisions: NOT checked")
    else:
        say(f"  Documents: {tally.documents}, of which erased on record: {tally.erased_documents}")
        say(f"  Runs performed again: {tally.runs_replayed}, with decisions: {tally.decisions}")
        say(f"  Plans compiled again: {tally.plans_compiled}")
    say(f"  Files: {tally.files if depth == 'files' else 'NOT checked'}")
    if tally.kept_checkpoints:
        say(f"  Checkpoints kept elsewhere: {tally.kept_checkpoints}, which reach entry {tally.kept_size}")
    else:
        say("  Checkpoints kept elsewhere: NONE, so a log that was cut short would not show")


class _Stages:
    def __init__(self) -> None:
        self._bar, self._stage = Bar(TextColumn("  {task.description}")), ""

    def advance(self, stage: str, total: int, done: int) -> None:
        if stage != self._stage:
            self._stage = stage
            self._bar.restart(f"Checking the {stage}", total)
        self._bar.advance(done)
        self._bar.show()

    def close(self) -> None:
        self._bar.hide()
