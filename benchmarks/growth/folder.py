"""The data folder: one server with a small and a large database, loaded once and usable again."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from psycopg.conninfo import make_conninfo

from app.db.keyring import new_master_key
from app.dev.folder import Secrets
from app.dev.logins import prepare_database
from app.dev.postgres import embedded_postgres
from benchmarks.growth import company, copies
from benchmarks.production import Production
from tests.support.key_server import KeyServer

SMALL = 10_000
_WHILE_LOADING = {"wal_level": "minimal", "max_wal_senders": "0", "autovacuum": "off"}
_SEQUENCING_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Loaded:
    documents: int
    master_key: str = field(default_factory=new_master_key)
    secrets: dict[str, str] = field(default_factory=lambda: asdict(Secrets()))


def note_in(folder: Path) -> Path:
    """Written last, so a folder without it is not loaded."""
    return folder / "scale.json"


def loaded_in(folder: Path) -> Loaded | None:
    return Loaded(**json.loads(note_in(folder).read_text())) if note_in(folder).exists() else None


def load(folder: Path, documents: int) -> Loaded:
    loaded = Loaded(documents)
    with _server(folder, loaded, durable=False) as stage:
        print(f"Making {company.DAY:,} documents through the API", flush=True)
        with stage.serve(2, master_keys=loaded.master_key) as service:
            company.work_a_day(stage, service, company.papers(datetime.now(UTC).date()))
        with stage.work(None, master_keys=loaded.master_key):
            _await_positions(stage)
        copies.decrypt(stage, loaded.master_key)
        for name, value in _WHILE_LOADING.items():
            stage.sql(f"alter system set {name} = '{value}'")
    with _server(folder, loaded, durable=False) as stage:
        for name, size in (("small", SMALL), ("large", documents)):
            print(f"Copying them to {size:,}", flush=True)
            stage.sql(f"create database {name} template postgres")
            copies.multiply(make_conninfo(stage.postgres.url, dbname=name), size // company.DAY)
        stage.sql("alter system reset all")
    note_in(folder).write_text(json.dumps(asdict(loaded)))
    return loaded


@contextmanager
def opened(folder: Path, loaded: Loaded) -> Iterator[tuple[Production, Production]]:
    """Both at the newest revision. The small one is a new copy, since a run adds to it more than a trifle."""
    with _server(folder, loaded, durable=True) as stage:
        stage.sql("drop database if exists small_copy")
        stage.sql("create database small_copy template small strategy file_copy")
        yield _database(stage, "small_copy", loaded), _database(stage, "large", loaded)


@contextmanager
def _server(folder: Path, loaded: Loaded, *, durable: bool) -> Iterator[Production]:
    with embedded_postgres(folder, durable=durable) as postgres, KeyServer() as keys:
        yield Production(folder, postgres, prepare_database(postgres.url, Secrets(**loaded.secrets)), keys)


def _database(server: Production, name: str, loaded: Loaded) -> Production:
    url = make_conninfo(server.postgres.url, dbname=name)
    logins = prepare_database(url, Secrets(**loaded.secrets))
    stage = replace(server, postgres=replace(server.postgres, url=url), logins=logins)
    # The issuer has another port in each run.
    for table in ("principals", "tenants"):
        stage.sql(f"update {table} set issuer = %s", stage.keys.url)
    return stage


def _await_positions(stage: Production) -> None:
    waiting = (
        "select from audit_events where sequence_no is null union select from outbox_events where position is null"
    )
    deadline = time.monotonic() + _SEQUENCING_SECONDS
    while stage.sql(f"select exists ({waiting})")[0][0]:
        if time.monotonic() > deadline:
            raise RuntimeError("The worker did not give every event and audit entry its position.")
        time.sleep(0.5)
