"""The consumer's own database. Yours is whichever holds the effect, so that both commit together."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_SCHEMA = """
    -- The effect: what may be paid.
    create table if not exists payables (document_id text primary key, external_ref text not null,
                                         version_id text not null, approval_event_id text not null);

    create table if not exists applied (event_id text primary key, document_id text not null, sequence integer not null,
                                        unique (document_id, sequence));
    -- Events that came before their turn.
    create table if not exists waiting (event_id text primary key, document_id text not null, sequence integer not null,
                                        envelope text not null);
    -- For a person to look at.
    create table if not exists quarantine (event_id text primary key, reason text not null, envelope text not null);
    create table if not exists bookmarks (name text primary key, value integer not null);
    create table if not exists counts (name text primary key, value integer not null);
"""


class Books:
    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, isolation_level=None, timeout=30)
        self._connection.executescript(_SCHEMA)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._connection.execute("begin immediate")
        with self._connection:
            yield

    def run(self, statement: str, *values: object) -> list[Any]:
        return self._connection.execute(statement, values).fetchall()

    def count(self, name: str) -> None:
        self.run("insert into counts values (?, 1) on conflict do update set value = value + 1", name)

    def counts(self) -> Counter[str]:
        return Counter(dict(self.run("select name, value from counts order by name")))

    def bookmark(self, name: str) -> int | None:
        return next((value for (value,) in self.run("select value from bookmarks where name = ?", name)), None)

    def set_bookmark(self, name: str, value: int) -> None:
        self.run("insert or replace into bookmarks values (?, ?)", name, value)

    def forget_bookmarks(self) -> None:
        self.run("delete from bookmarks")
